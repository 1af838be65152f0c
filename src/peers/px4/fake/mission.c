// The fake's missions: it takes uploads by the rules that PX4 follows, and flies the items.
#include "peers/px4/fake/autopilot.h"
#include "peers/px4/items.h"

#include <math.h>

static const double ASK_AGAIN = 0.25, GIVE_UP = 5;

void nx_fake_report_mission(nx_fake_autopilot *self) {
    int count = self->lists[NX_PX4_MISSION_ITEMS].count;
    MISSION_STATE state = self->mode == NX_PX4_MISSION ? MISSION_STATE_ACTIVE : MISSION_STATE_NOT_STARTED;
    if (self->mission.finished || !count)
        state = count ? MISSION_STATE_COMPLETE : MISSION_STATE_NO_MISSION;
    NX_FAKE_SEND(self, mission_current, .seq = (uint16_t)self->mission.current,
                 .total = count ? (uint16_t)count : UINT16_MAX, .mission_state = state);
    if (self->mission.reached >= 0)
        NX_FAKE_SEND(self, mission_item_reached, .seq = (uint16_t)self->mission.reached);
}

static void restart_at(nx_fake_autopilot *self, int number) {
    memset(&self->mission, 0, sizeof self->mission);
    self->mission.current = number;
    self->mission.reached = -1;
}

// ---- Uploads ----

static void acknowledge(nx_fake_autopilot *self, MAV_MISSION_RESULT result) {
    NX_FAKE_SEND(self, mission_ack, .target_system = self->transfer.system,
                 .target_component = self->transfer.component, .type = result,
                 .mission_type = (uint8_t)self->transfer.list);
}

static void ask_or_finish(nx_fake_autopilot *self) {
    self->transfer.active = self->transfer.next < self->incoming.count;
    self->transfer.asked = self->now;
    if (self->transfer.active) {
        NX_FAKE_SEND(self, mission_request_int, .target_system = self->transfer.system,
                     .target_component = self->transfer.component, .seq = (uint16_t)self->transfer.next,
                     .mission_type = (uint8_t)self->transfer.list);
        return;
    }
    self->lists[self->transfer.list] = self->incoming;
    if (self->transfer.list == NX_PX4_MISSION_ITEMS)
        restart_at(self, 0);
    acknowledge(self, MAV_MISSION_ACCEPTED);
}

static void hear_count(nx_fake_autopilot *self, const mavlink_message_t *message) {
    NX_MAVLINK_DECODE(mission_count, count, message);
    self->transfer.heard = self->now;
    if (self->transfer.active) {
        self->transfer.next == 0 ? ask_or_finish(self) : acknowledge(self, MAV_MISSION_ERROR);
        return;
    }
    self->transfer.list = count.mission_type;
    self->transfer.system = message->sysid;
    self->transfer.component = message->compid;
    self->transfer.next = 0;
    if (count.mission_type >= NX_PX4_LISTS || count.count > NX_PX4_MOST_ITEMS) {
        acknowledge(self, count.mission_type >= NX_PX4_LISTS ? MAV_MISSION_INVALID : MAV_MISSION_NO_SPACE);
        return;
    }
    self->incoming.count = count.count;
    ask_or_finish(self);
}

static void hear_item(nx_fake_autopilot *self, const mavlink_message_t *message) {
    NX_MAVLINK_DECODE(mission_item_int, item, message);
    if (item.mission_type != self->transfer.list || !self->transfer.active) {
        bool repeats_last = item.mission_type == self->transfer.list && item.seq + 1 == self->transfer.next &&
                            self->transfer.next == self->incoming.count;
        acknowledge(self, repeats_last ? MAV_MISSION_ACCEPTED : MAV_MISSION_ERROR);
        return;
    }
    self->transfer.heard = self->now;
    if (item.seq != self->transfer.next)
        return;
    if (item.command == nx_fake_param_value(self, "FAKE_REJECT_CMD")) {
        self->transfer.active = false;
        acknowledge(self, MAV_MISSION_UNSUPPORTED);
        return;
    }
    self->incoming.items[self->transfer.next++] = (nx_px4_item){
        item.command, item.frame, item.autocontinue, {item.param1, item.param2, item.param3, item.param4}, item.x,
        item.y,       item.z};
    ask_or_finish(self);
}

void nx_fake_hear_mission(nx_fake_autopilot *self, const mavlink_message_t *message) {
    if (message->msgid == MAVLINK_MSG_ID_MISSION_COUNT)
        hear_count(self, message);
    if (message->msgid == MAVLINK_MSG_ID_MISSION_ITEM_INT)
        hear_item(self, message);
    if (message->msgid == MAVLINK_MSG_ID_MISSION_SET_CURRENT &&
        mavlink_msg_mission_set_current_get_seq(message) < self->lists[NX_PX4_MISSION_ITEMS].count) {
        restart_at(self, mavlink_msg_mission_set_current_get_seq(message));
        nx_fake_report_mission(self);
    }
}

void nx_fake_tick_transfer(nx_fake_autopilot *self) {
    self->transfer.active &= self->now < self->transfer.heard + GIVE_UP;
    if (self->transfer.active && self->now > self->transfer.asked + ASK_AGAIN)
        ask_or_finish(self);
}

// ---- Flying it ----

// True once the item is done.
static bool fly_item(nx_fake_autopilot *self, const nx_px4_item *item, double step) {
    double goal[3] = {0, 0, 0};
    if (nx_px4_flies_to_place(item)) {
        nx_px4_offset(self->home, nx_px4_place_of(item), goal);
        goal[2] = nx_px4_is_above_sea(item->frame) ? goal[2] : item->z;
    }
    if (nx_px4_lands(item))
        return nx_fake_land_at(self, goal, step);
    if (nx_px4_flies_to_place(item) && !nx_fake_move_to(self, goal, step))
        return false;
    self->mission.waited += step;
    return item->command != MAV_CMD_NAV_LOITER_UNLIM && self->mission.waited >= nx_px4_wait_of(item);
}

void nx_fake_fly_mission(nx_fake_autopilot *self, double step) {
    const nx_fake_list *list = &self->lists[NX_PX4_MISSION_ITEMS];
    int number = self->mission.current, next = number + 1;
    const nx_px4_item *item = &list->items[number];
    if (self->mission.finished || !list->count || !fly_item(self, item, step))
        return;
    if (item->command != MAV_CMD_DO_JUMP) {
        self->mission.reached = number;
    } else if (self->mission.jumps[number] < item->params[1] && item->params[0] >= 0 &&
               item->params[0] < (float)list->count) {
        self->mission.jumps[number]++;
        next = (int)item->params[0];
    }
    self->mission.waited = 0;
    self->mission.finished = next == list->count;
    self->mission.current = self->mission.finished ? number : next;
    nx_fake_report_mission(self);
}
