// Uploading with MAVLink's mission protocol, one list at a time. PX4 asks for each item, and asks again by itself.
#include "peers/px4/client/client.h"
#include "peers/px4/items.h"

#include <stdlib.h>

static const double RETRY = 1;
static const double RESTART = 6; // longer than PX4 takes to give a transfer up
enum { MOST_ERRORS = 8 };        // a plain error can also mean that PX4 is busy, or that it heard something twice
enum { NO_LIST = -1 };

// The mission goes last, so that PX4 checks it against the new fence.
static int list_under_way(const nx_px4_transfer *transfer) {
    for (int list = NX_PX4_LISTS - 1; list >= 0; list--)
        if (transfer->waiting[list])
            return list;
    return NO_LIST;
}

bool nx_px4_is_uploading(const nx_px4_client *self) {
    return self->transfer.rejected || list_under_way(&self->transfer) != NO_LIST;
}

static void begin_next_list(nx_px4_transfer *transfer) {
    transfer->announced = false;
    transfer->requested = -1;
    transfer->errors = 0;
    transfer->due = 0;
}

nx_status nx_px4_upload(nx_px4_client *self, nx_px4_list list, nx_px4_items items, nx_error *error) {
    if ((unsigned)list >= NX_PX4_LISTS || items.count > NX_PX4_MOST_ITEMS)
        return nx_fail(error, NX_INVALID, "upload: list %d cannot take %zu items; give an nx_px4_list at most %d",
                       (int)list, items.count, NX_PX4_MOST_ITEMS);
    nx_px4_transfer *transfer = &self->transfer;
    void *old = (void *)transfer->lists[list].items;
    if (!nx_px4_copy_items(items, &transfer->lists[list]))
        return nx_out_of_memory(error);
    free(old);
    // PX4 may hold the first items of an upload that this one interrupts, so wait until it has given that up.
    bool interrupts = transfer->announced && (int)list >= list_under_way(transfer);
    transfer->waiting[list] = true;
    transfer->rejected = false;
    if (list_under_way(transfer) == (int)list)
        begin_next_list(transfer);
    if (interrupts)
        transfer->silent_until = self->now + RESTART;
    self->state.mission_uploaded = false;
    self->state.mission_ack = -1;
    self->state.refusal[0] = '\0';
    if (list == NX_PX4_MISSION_ITEMS) {
        self->state.mission_count = (int)items.count;
        self->reasons.mission_fault[0] = '\0';
        nx_px4_reset_progress(self);
    }
    return NX_OK;
}

nx_status nx_px4_upload_plan(nx_px4_client *self, const nx_px4_plan *plan, nx_error *error) {
    for (nx_px4_list list = 0; list < NX_PX4_LISTS; list++)
        NX_TRY(nx_px4_upload(self, list, plan->lists[list], error));
    return NX_OK;
}

static void send_item(nx_px4_client *self, int list, int number) {
    const nx_px4_item *item = &self->transfer.lists[list].items[number];
    NX_PX4_SEND(self, mission_item_int, .mission_type = (uint8_t)list, .seq = (uint16_t)number,
                .current = list == NX_PX4_MISSION_ITEMS && number == 0, .command = item->command, .frame = item->frame,
                .autocontinue = item->autocontinue, .param1 = item->params[0], .param2 = item->params[1],
                .param3 = item->params[2], .param4 = item->params[3], .x = item->x, .y = item->y, .z = item->z);
}

static bool has_sent_all(const nx_px4_transfer *transfer, int list) {
    return transfer->requested + 1 == (int)transfer->lists[list].count;
}

// Any list is served, since an announcement that was repeated can start a finished one again.
static void hear_request(nx_px4_client *self, int list, int number) {
    nx_px4_transfer *transfer = &self->transfer;
    if (list >= NX_PX4_LISTS || number >= (int)transfer->lists[list].count || self->now < transfer->silent_until)
        return;
    send_item(self, list, number);
    if (list != list_under_way(transfer) || !transfer->announced)
        return;
    transfer->requested = number;
    transfer->due = self->now + (has_sent_all(transfer, list) ? RETRY : RESTART);
}

static const char *cause_of(int result) {
    switch (result) {
    case MAV_MISSION_UNSUPPORTED_FRAME:
        return "it does not support that frame";
    case MAV_MISSION_UNSUPPORTED:
        return "it does not support that command";
    case MAV_MISSION_NO_SPACE:
        return "it has no room for so many items";
    default:
        return result >= MAV_MISSION_INVALID && result <= MAV_MISSION_INVALID_PARAM7 ? "a parameter is invalid"
                                                                                     : "the transfer failed";
    }
}

static void give_up(nx_px4_client *self, int list, int result) {
    static const char *const NAMES[NX_PX4_LISTS] = {"mission", "fence", "rally points"};
    nx_px4_transfer *transfer = &self->transfer;
    char at[64] = "";
    if (transfer->requested >= 0) {
        const nx_px4_item *item = &transfer->lists[list].items[transfer->requested];
        snprintf(at, sizeof at, " at item %d (command %d, frame %d)", transfer->requested, item->command, item->frame);
    }
    snprintf(self->state.refusal, sizeof self->state.refusal, "PX4 rejected the %s%s: %s (result %d)", NAMES[list], at,
             cause_of(result), result);
    memset(transfer->waiting, 0, sizeof transfer->waiting);
    begin_next_list(transfer);
    transfer->rejected = true;
    self->state.mission_ack = result;
}

static void hear_ack(nx_px4_client *self, int list, int result) {
    nx_px4_transfer *transfer = &self->transfer;
    if (list < 0 || list >= NX_PX4_LISTS || list != list_under_way(transfer) || !transfer->announced)
        return;
    if (result == MAV_MISSION_ACCEPTED && has_sent_all(transfer, list)) {
        transfer->waiting[list] = false;
        begin_next_list(transfer);
        self->state.mission_uploaded = !nx_px4_is_uploading(self);
        self->state.mission_ack = self->state.mission_uploaded ? result : -1;
    } else if (result != MAV_MISSION_ACCEPTED && (result != MAV_MISSION_ERROR || ++transfer->errors > MOST_ERRORS)) {
        give_up(self, list, result);
    } else if (result == MAV_MISSION_ERROR) {
        transfer->start_over = true;
    }
}

void nx_px4_hear_transfer(nx_px4_client *self, const mavlink_message_t *message) {
    if (message->msgid == MAVLINK_MSG_ID_MISSION_ACK) {
        NX_MAVLINK_DECODE(mission_ack, ack, message);
        if (nx_px4_is_for_us(self, ack.target_system, ack.target_component))
            hear_ack(self, ack.mission_type, ack.type);
    }
    // The two requests have the same fields.
    if (message->msgid == MAVLINK_MSG_ID_MISSION_REQUEST_INT || message->msgid == MAVLINK_MSG_ID_MISSION_REQUEST) {
        NX_MAVLINK_DECODE(mission_request_int, request, message);
        if (nx_px4_is_for_us(self, request.target_system, request.target_component))
            hear_request(self, request.mission_type, request.seq);
    }
}

void nx_px4_tick_transfer(nx_px4_client *self) {
    nx_px4_transfer *transfer = &self->transfer;
    int list = list_under_way(transfer);
    if (list == NO_LIST || self->now < transfer->silent_until || !nx_px4_is_due(self, &transfer->due, RETRY))
        return;
    if (transfer->requested >= 0 && has_sent_all(transfer, list) && !transfer->start_over) {
        send_item(self, list, transfer->requested); // PX4 answers it with its ack again
        return;
    }
    transfer->announced = true;
    transfer->start_over = false;
    transfer->requested = -1;
    NX_PX4_SEND(self, mission_count, .mission_type = (uint8_t)list, .count = (uint16_t)transfer->lists[list].count);
}
