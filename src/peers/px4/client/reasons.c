// What PX4 says in words. Most failed checks come as status texts. What a mode lacks, and a failsafe's cause, come
// only as events: a number, whose wording the receiver must supply.
#include "peers/px4/client/client.h"
#include "peers/px4/modes.h"

// EVENT is newer than the generated dialect. An event's number is the low 24 bits of its name's FNV-1a hash.
enum { EVENT = 410, EVENT_CRC_EXTRA = 160, EVENT_SIZE = 53, EVENT_ARGUMENTS = 13, EVENT_NAME_MASK = 0xffffff };
static const double CHUNK_WAIT = 0.2; // s: a text that fills its last chunk has nothing to mark its end

static const struct {
    const char *event, *text;
} MODE_NEEDS[] = {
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

// In the order of PX4's failsafe_cause_t, from 1.
static const char *const FAILSAFE_CAUSES[] = {"manual control lost", "ground station lost", "battery low",
                                              "battery critical",    "battery empty",       "flight time low"};

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

// Adds to a list of distinct reasons, and drops the oldest to make room.
static void add_reason(char list[NX_PX4_REASON_SIZE], const char *reason) {
    if (strstr(list, reason))
        return;
    while (*list && strlen(list) + strlen(reason) + 3 > NX_PX4_REASON_SIZE) {
        const char *second = strstr(list, ". ");
        second = second ? second + 2 : strchr(list, '\0');
        memmove(list, second, strlen(second) + 1);
    }
    size_t used = strlen(list);
    snprintf(list + used, NX_PX4_REASON_SIZE - used, "%s%s", used ? ". " : "", reason);
}

static void note_refusal(nx_px4_client *self, const char *reason) {
    self->reasons.latest_failure = self->now;
    if (self->transfer.rejected)
        return;
    if (self->reasons.outdated)
        self->state.refusal[0] = '\0';
    self->reasons.outdated = false;
    add_reason(self->state.refusal, reason);
}

// ---- Status texts ----

static void note_warning(nx_px4_client *self, const char *text) {
    if (self->state.armed)
        add_reason(self->state.warning, text);
    else if (starts_with(text, "Preflight Fail") || starts_with(text, "Arming denied"))
        note_refusal(self, text);
    // These come once, when PX4 checks the mission, and count only while it says that it has no valid one.
    if (starts_with(text, "Mission rejected") || starts_with(text, "Geofence"))
        snprintf(self->reasons.mission_fault, sizeof self->reasons.mission_fault, "%s", text);
}

static void finish_text(nx_px4_client *self) {
    nx_px4_reasons *reasons = &self->reasons;
    char *text = reasons->partial.text;
    for (size_t length = strlen(text); length > 0 && (unsigned char)text[length - 1] <= ' ';)
        text[--length] = '\0';
    if (!*text)
        return;
    reasons->texts[reasons->written++ % NX_PX4_KEPT_TEXTS] = reasons->partial;
    if (reasons->written - reasons->taken > NX_PX4_KEPT_TEXTS)
        reasons->taken++;
    if (reasons->partial.severity <= MAV_SEVERITY_WARNING)
        note_warning(self, text);
    *text = '\0';
}

static void hear_text(nx_px4_client *self, const mavlink_message_t *message) {
    NX_MAVLINK_DECODE(statustext, chunk, message);
    nx_px4_text *partial = &self->reasons.partial;
    if (chunk.chunk_seq == 0 || chunk.id != self->reasons.partial_id)
        finish_text(self);
    self->reasons.partial_id = chunk.id;
    size_t used = strlen(partial->text), length = strnlen(chunk.text, sizeof chunk.text);
    if (used != chunk.chunk_seq * sizeof chunk.text) // an earlier chunk was lost, or this one came twice
        return;
    partial->time = self->now;
    partial->severity = chunk.severity;
    snprintf(partial->text + used, sizeof partial->text - used, "%.*s", (int)length, chunk.text);
    if (length < sizeof chunk.text)
        finish_text(self);
}

bool nx_px4_next_text(nx_px4_client *self, nx_px4_text *text) {
    if (self->reasons.taken == self->reasons.written)
        return false;
    *text = self->reasons.texts[self->reasons.taken++ % NX_PX4_KEPT_TEXTS];
    return true;
}

// ---- Events ----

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

// `modes` has a bit for each mode that the need holds back.
static void hear_need(nx_px4_client *self, uint32_t id, uint32_t modes) {
    nx_px4_mode mode = self->progress.start ? NX_PX4_MISSION : self->commands.mode.wanted;
    mode = mode ? mode : self->state.mode;
    if (!mode || !(modes >> nx_px4_modes[mode].navigation_state & 1))
        return;
    for (size_t i = 0; i < NX_COUNT(MODE_NEEDS); i++) {
        if (!is_named(id, MODE_NEEDS[i].event))
            continue;
        bool explained = is_named(id, "check_modes_mission") && *self->reasons.mission_fault;
        const char *reason = explained ? self->reasons.mission_fault : MODE_NEEDS[i].text;
        if (self->state.armed)
            add_reason(self->state.warning, reason);
        else
            note_refusal(self, reason);
    }
}

static void hear_failsafe(nx_px4_client *self, size_t cause) {
    if (cause >= 1 && cause <= NX_COUNT(FAILSAFE_CAUSES))
        add_reason(self->state.warning, FAILSAFE_CAUSES[cause - 1]);
}

static void hear_event(nx_px4_client *self, const mavlink_message_t *message) {
    uint8_t payload[EVENT_SIZE] = {0};
    memcpy(payload, _MAV_PAYLOAD(message), message->len < EVENT_SIZE ? message->len : EVENT_SIZE);
    const uint8_t *arguments = payload + EVENT_ARGUMENTS;
    uint32_t id, modes;
    memcpy(&id, payload, sizeof id);
    memcpy(&modes, arguments, sizeof modes);
    if (is_named(id, "commander_failsafe_enter")) // mode (4 bytes), action, cause
        hear_failsafe(self, arguments[5]);
    else if (is_named(id, "commander_failsafe_enter_hold")) // mode, action, delay (2 bytes), cause
        hear_failsafe(self, arguments[7]);
    else
        hear_need(self, id, modes);
}

// It hears a heartbeat before the state does.
void nx_px4_hear_reasons(nx_px4_client *self, const mavlink_message_t *message) {
    if (message->msgid == MAVLINK_MSG_ID_STATUSTEXT)
        hear_text(self, message);
    if (message->msgid == EVENT && is_sound_event(&self->reader.frame))
        hear_event(self, message);
    if (message->msgid == MAVLINK_MSG_ID_HEARTBEAT && !self->state.armed &&
        (mavlink_msg_heartbeat_get_base_mode(message) & MAV_MODE_FLAG_SAFETY_ARMED))
        self->state.refusal[0] = self->state.warning[0] = '\0';
}

void nx_px4_tick_reasons(nx_px4_client *self) {
    if (self->now > self->reasons.partial.time + CHUNK_WAIT)
        finish_text(self);
}
