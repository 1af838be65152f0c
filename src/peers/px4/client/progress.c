// Starting the mission that PX4 holds, and following it.
#include "peers/px4/client/client.h"
#include "peers/px4/items.h"

static const double RETRY = 1;

void nx_px4_reset_progress(nx_px4_client *self) {
    nx_px4_progress *progress = &self->progress;
    nx_px4_items mission = self->transfer.lists[NX_PX4_MISSION_ITEMS];
    progress->running = false;
    progress->furthest = -1;
    progress->last_waypoint = nx_px4_last_of(mission, MAV_CMD_NAV_WAYPOINT);
    progress->jumps = nx_px4_last_of(mission, MAV_CMD_DO_JUMP) >= 0;
    self->state.mission_current = self->state.mission_reached = -1;
    self->state.mission_complete = self->state.mission_finished = false;
}

void nx_px4_start_mission(nx_px4_client *self) {
    nx_px4_want_mode(self, NX_PX4_OTHER_MODE);
    nx_px4_reset_progress(self);
    self->progress.start = NX_WAITING_TO_REWIND;
    self->progress.due = 0;
    nx_px4_arm(self, false);
}

static void hear_current(nx_px4_client *self, const mavlink_message_t *message) {
    NX_MAVLINK_DECODE(mission_current, current, message);
    nx_px4_progress *progress = &self->progress;
    bool flying_it = self->state.armed && self->state.mode == NX_PX4_MISSION;
    // In flight, item 0 can be over before PX4 reports it.
    if (progress->start == NX_REWINDING &&
        (current.seq == 0 || (flying_it && current.mission_state == MISSION_STATE_ACTIVE)))
        nx_px4_want_mode(self, NX_PX4_MISSION);
    if (progress->start)
        return;
    self->state.mission_current = current.seq;
    progress->furthest = current.seq > progress->furthest ? current.seq : progress->furthest;
    progress->running |= current.mission_state == MISSION_STATE_ACTIVE;
    self->state.mission_finished |= progress->running && current.mission_state == MISSION_STATE_COMPLETE;
}

void nx_px4_hear_progress(nx_px4_client *self, const mavlink_message_t *message) {
    const nx_px4_progress *progress = &self->progress;
    nx_px4_state *state = &self->state;
    if (nx_px4_is_uploading(self))
        return;
    if (message->msgid == MAVLINK_MSG_ID_MISSION_CURRENT)
        hear_current(self, message);
    // PX4 repeats an earlier flight's last arrival for a while.
    if (message->msgid == MAVLINK_MSG_ID_MISSION_ITEM_REACHED && progress->running &&
        mavlink_msg_mission_item_reached_get_seq(message) <= progress->furthest)
        state->mission_reached = mavlink_msg_mission_item_reached_get_seq(message);
    bool past_waypoints = progress->last_waypoint >= 0 && state->mission_reached >= progress->last_waypoint;
    state->mission_complete |= state->mission_finished || (past_waypoints && !progress->jumps);
}

// PX4 checks a mission only once it knows where it is.
void nx_px4_tick_progress(nx_px4_client *self) {
    nx_px4_progress *progress = &self->progress;
    if (!progress->start || nx_px4_is_uploading(self) || !self->state.located ||
        !nx_px4_is_due(self, &progress->due, RETRY))
        return;
    progress->start = NX_REWINDING;
    NX_PX4_SEND(self, mission_set_current, .seq = 0);
}
