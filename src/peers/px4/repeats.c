#include "peers/px4/repeats.h"

#include <math.h>

typedef struct nx_repeat_kind {
    double period, life; // s
} kind;

static const kind heartbeat = {1, 2.5}, setpoint = {0.1, 1}, sticks = {0.05, 0.5};

static const kind *kind_of(uint32_t message) {
    switch (message) {
    case MAVLINK_MSG_ID_HEARTBEAT:
        return &heartbeat;
    case MAVLINK_MSG_ID_SET_POSITION_TARGET_LOCAL_NED:
    case MAVLINK_MSG_ID_SET_POSITION_TARGET_GLOBAL_INT:
    case MAVLINK_MSG_ID_SET_ATTITUDE_TARGET:
        return &setpoint;
    case MAVLINK_MSG_ID_MANUAL_CONTROL:
    case MAVLINK_MSG_ID_RC_CHANNELS_OVERRIDE:
        return &sticks;
    default:
        return NULL;
    }
}

void nx_remember_repeat(nx_repeats *repeats, const nx_mavlink_reader *reader, double sim, double wall) {
    const mavlink_message_t *message = &reader->message;
    const kind *its = kind_of(message->msgid);
    if (!its)
        return;
    nx_repeat *slot = repeats->all;
    for (nx_repeat *each = repeats->all; each < repeats->all + NX_REPEATS; each++) {
        bool same = each->kind == its && each->system_id == message->sysid && each->component_id == message->compid;
        if (same || each->heard < slot->heard)
            slot = each;
        if (same)
            break;
    }
    *slot = (nx_repeat){its, message->sysid, message->compid, wall, sim - wall, reader->frame};
}

const nx_mavlink_frame *nx_due_repeat(nx_repeats *repeats, double sim, double wall) {
    for (nx_repeat *each = repeats->all; each < repeats->all + NX_REPEATS && each->kind; each++) {
        each->lead = fmin(each->lead, sim - wall); // time that the run lost need not be made up first
        if (wall - each->heard < each->kind->life && sim - wall - each->lead >= each->kind->period) {
            each->lead = sim - wall;
            return &each->frame;
        }
    }
    return NULL;
}
