// PX4's events: numbers, whose wording the receiver must supply. Most failed checks also come as status texts, but
// what a mode lacks, why a mission is infeasible and a failsafe's cause do not.
#include "peers/px4/client/client.h"
#include "peers/px4/modes.h"

// EVENT is newer than the generated dialect. An event's number is the low 24 bits of its name's FNV-1a hash.
enum { EVENT = 410, EVENT_CRC_EXTRA = 160, EVENT_SIZE = 53, EVENT_ARGUMENTS = 13, EVENT_NAME_MASK = 0xffffff };

typedef struct wording {
    const char *event, *text;
} wording;

static const wording MODE_NEEDS[] = {
    {"check_modes_angular_velocity", "no valid angular velocity"},
    {"check_modes_attitude", "no valid attitude estimate"},
    {"check_modes_local_alt", "no valid altitude estimate"},
    {"check_modes_local_pos", "no valid position estimate"},
    {"check_modes_global_pos", "no valid global position estimate"},
    {"check_modes_home_position", "no home position"},
    {"check_modes_mission", "no valid mission"},
    {"check_modes_manual_control", "no manual control input"},
    {"check_modes_offboard_signal", "no offboard signal"},
    {"check_modes_offboard_signal_lost", "no offboard signal"},
    {"check_modes_offboard_no_attitude", "no valid attitude estimate"},
    {"check_modes_offboard_no_local_position", "no valid position estimate"},
    {"check_modes_offboard_no_local_velocity", "no valid velocity estimate"},
    {"check_modes_cannot_takeoff", "this mode cannot arm"},
};

// Those that a multicopter's mission can have, of what follows "Mission rejected".
static const wording MISSION_FAULTS[] = {
    {"navigator_mis_starts_w_landing", "starts with landing"},
    {"navigator_mis_starts_w_landing2", "starts with landing"},
    {"navigator_mis_takeoff_not_first", "the take-off is not its first flown item"},
    {"navigator_mis_takeoff_too_low", "the take-off altitude is below home"},
    {"navigator_mis_takeoff_missing", "MIS_TKO_LAND_REQ asks for a take-off"},
    {"navigator_mis_land_missing", "MIS_TKO_LAND_REQ asks for a landing"},
    {"navigator_mis_takeoff_or_land_missing", "MIS_TKO_LAND_REQ asks for a take-off and a landing"},
    {"navigator_mis_add_land_or_rm_to", "it has a take-off and no landing"},
    {"navigator_mis_add_to_or_rm_land", "it has a landing and no take-off"},
    {"navigator_mis_multiple_land", "it has more than one land start"},
    {"navigator_mis_invalid_land", "its land start is invalid"},
    {"navigator_mis_land_before_rtl", "a land start comes before a return"},
    {"navigator_mis_unsup_cmd", "it has an unsupported command"},
    {"navigator_mis_vtol_items", "it has VTOL items"},
    {"navigator_mis_wp_gate_too_close", "a gate is too near a waypoint"},
    {"navigator_mis_no_home_rel_alt", "it has relative altitudes, and there is no home position"},
};

// In the order of PX4's failsafe_cause_t, from 1.
static const char *const FAILSAFE_CAUSES[] = {"manual control lost", "ground station lost", "battery low",
                                              "battery critical",    "battery empty",       "flight time low"};

static bool is_named(uint32_t id, const char *name) {
    uint32_t hash = 0x811c9dc5;
    while (*name)
        hash = (hash ^ (uint8_t)*name++) * 0x01000193;
    return ((id ^ hash) & EVENT_NAME_MASK) == 0;
}

static bool is_sound_event(const nx_mavlink_frame *frame) {
    uint16_t checksum = crc_calculate(frame->bytes + 1, (uint16_t)(frame->size - 3));
    crc_accumulate(EVENT_CRC_EXTRA, &checksum);
    return memcmp(&checksum, frame->bytes + frame->size - 2, 2) == 0;
}

static const char *text_of(uint32_t id, const wording *table, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (is_named(id, table[i].event))
            return table[i].text;
    return NULL;
}

// `modes` has a bit for each mode that the need holds back, though PX4 sets them all for a lack of sticks.
static void hear_need(nx_px4_client *self, uint32_t id, uint32_t modes) {
    nx_px4_mode mode = self->progress.start ? NX_PX4_MISSION : self->commands.mode.wanted;
    mode = mode ? mode : self->state.mode;
    const char *need = text_of(id, MODE_NEEDS, NX_COUNT(MODE_NEEDS));
    if (!need || !mode || !(modes >> nx_px4_modes[mode].navigation_state & 1) ||
        (is_named(id, "check_modes_manual_control") && !nx_px4_modes[mode].by_hand))
        return;
    bool explained = is_named(id, "check_modes_mission") && *self->reasons.mission_fault;
    nx_px4_note_reason(self, explained ? self->reasons.mission_fault : need);
}

static void hear_failsafe(nx_px4_client *self, size_t cause) {
    if (cause >= 1 && cause <= NX_COUNT(FAILSAFE_CAUSES))
        nx_px4_note_reason(self, FAILSAFE_CAUSES[cause - 1]);
}

void nx_px4_hear_events(nx_px4_client *self, const mavlink_message_t *message) {
    if (message->msgid != EVENT || !is_sound_event(&self->reader.frame))
        return;
    uint8_t payload[EVENT_SIZE] = {0};
    memcpy(payload, _MAV_PAYLOAD(message), message->len < EVENT_SIZE ? message->len : EVENT_SIZE);
    const uint8_t *arguments = payload + EVENT_ARGUMENTS;
    uint32_t id, modes;
    memcpy(&id, payload, sizeof id);
    memcpy(&modes, arguments, sizeof modes);
    const char *fault = text_of(id, MISSION_FAULTS, NX_COUNT(MISSION_FAULTS));
    if (fault)
        snprintf(self->reasons.mission_fault, sizeof self->reasons.mission_fault, "Mission rejected: %s", fault);
    else if (is_named(id, "commander_failsafe_enter")) // mode (4 bytes), action, cause
        hear_failsafe(self, arguments[5]);
    else if (is_named(id, "commander_failsafe_enter_hold")) // mode, action, delay (2 bytes), cause
        hear_failsafe(self, arguments[7]);
    else
        hear_need(self, id, modes);
}
