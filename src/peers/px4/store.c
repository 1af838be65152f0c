#include "peers/px4/store.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { OWN_SYSTEM = 254 };
enum { MOST_ERRORS = 1000 }; // one a tick, for as long as PX4 is busy with a ground station's transfer

// ---- Watching ----

// PX4 sends an integer as its bit pattern. False for what the store can't hold.
static bool read_parameter(const char *id, float bits, int type, nx_px4_parameter *parameter) {
    char text[NX_PARAMETER_NAME_LENGTH + 3];
    (void)snprintf(text, sizeof text, "%.16s=0", id);
    if (nx_parse_parameter(text, parameter))
        return false;
    mavlink_param_union_t value = {.param_float = bits};
    parameter->value = type == MAV_PARAM_TYPE_REAL32 ? (double)bits : (double)value.param_int32;
    return isfinite(parameter->value) && strcmp(parameter->name, "MAV_SYS_ID") != 0;
}

static void expect_upload(nx_px4_store *store, int kind, size_t count) {
    free(store->arriving.items);
    store->arriving = (nx_kept_items){calloc(count + 1, sizeof *store->arriving.items), count};
    store->arriving_kind = store->arriving.items ? kind : -1;
}

// The padding stays zero, so that equal uploads have equal hashes.
static void take_item(nx_px4_store *store, mavlink_mission_item_int_t item) {
    if (item.mission_type == store->arriving_kind && item.seq < store->arriving.count)
        memcpy(&store->arriving.items[item.seq], &item, MAVLINK_MSG_ID_MISSION_ITEM_INT_LEN);
}

// The older message has the same layout, with degrees in floats.
static mavlink_mission_item_int_t from_float_item(const mavlink_message_t *message) {
    NX_MAVLINK_DECODE(mission_item, old, message);
    mavlink_mission_item_int_t item;
    memcpy(&item, &old, sizeof item);
    double scale = old.frame == MAV_FRAME_MISSION ? 1 : 1e7;
    item.x = (int32_t)lrint(old.x * scale);
    item.y = (int32_t)lrint(old.y * scale);
    return item;
}

static void watch_outside(nx_px4_store *store, const mavlink_message_t *message) {
    nx_px4_parameter parameter;
    if (message->msgid == MAVLINK_MSG_ID_PARAM_SET) {
        NX_MAVLINK_DECODE(param_set, set, message);
        if (read_parameter(set.param_id, set.param_value, set.param_type, &parameter))
            nx_put_parameter(&store->asked, parameter.name, parameter.value);
    } else if (message->msgid == MAVLINK_MSG_ID_MISSION_COUNT) {
        NX_MAVLINK_DECODE(mission_count, count, message);
        expect_upload(store, count.mission_type, count.count);
    } else if (message->msgid == MAVLINK_MSG_ID_MISSION_CLEAR_ALL) {
        expect_upload(store, mavlink_msg_mission_clear_all_get_mission_type(message), 0);
    } else if (message->msgid == MAVLINK_MSG_ID_MISSION_ITEM_INT) {
        NX_MAVLINK_DECODE(mission_item_int, item, message);
        take_item(store, item);
    } else if (message->msgid == MAVLINK_MSG_ID_MISSION_ITEM) {
        take_item(store, from_float_item(message));
    }
}

static void send_frame(nx_px4_store *store, const nx_mavlink_frame *frame) {
    store->router->link.send(&store->router->link, frame->bytes, frame->size);
}

static void send_item(nx_px4_store *store, size_t index) {
    const nx_kept_items *upload = &store->kept.uploads[store->restored];
    if (index >= upload->count)
        return;
    mavlink_mission_item_int_t item = upload->items[index];
    item.target_system = (uint8_t)store->router->link.system_id;
    send_frame(store, NX_MAVLINK_ENCODE(&store->writer, mission_item_int, &item));
}

static void take_ack(nx_px4_store *store, mavlink_mission_ack_t ack) {
    if (store->restoring && ack.target_system == OWN_SYSTEM) {
        store->restoring = false;
        if (ack.type == MAV_MISSION_ERROR && ++store->errors < MOST_ERRORS)
            return;
        if (ack.type != MAV_MISSION_ACCEPTED)
            nx_fail(&store->failure, NX_PEER,
                    "%s: PX4 refused the %s that an earlier run stored; add --clean to drop it", store->context->prim,
                    nx_upload_names[store->restored]);
        store->restored++;
        return;
    }
    for (int kind = 0; kind < NX_UPLOAD_KINDS && ack.type == MAV_MISSION_ACCEPTED; kind++)
        if (store->arriving_kind == kind || (store->arriving_kind == MAV_MISSION_TYPE_ALL && !store->arriving.count))
            nx_keep_upload(&store->kept, kind, store->arriving, &store->failure);
    store->arriving_kind = -1;
}

static void take_value(nx_px4_store *store, mavlink_param_value_t value) {
    nx_px4_parameter parameter;
    if (!read_parameter(value.param_id, value.param_value, value.param_type, &parameter))
        return;
    nx_px4_parameter *asked = nx_find_parameter(&store->asked, parameter.name);
    if (!asked || asked->value != parameter.value)
        return;
    *asked = store->asked.all[--store->asked.count];
    nx_keep_parameter(&store->kept, parameter, &store->failure);
}

static void watch_autopilot(nx_px4_store *store, const mavlink_message_t *message) {
    if (message->msgid == MAVLINK_MSG_ID_PARAM_VALUE) {
        NX_MAVLINK_DECODE(param_value, value, message);
        take_value(store, value);
    } else if (message->msgid == MAVLINK_MSG_ID_MISSION_ACK) {
        NX_MAVLINK_DECODE(mission_ack, ack, message);
        take_ack(store, ack);
    } else if (store->restoring && message->msgid == MAVLINK_MSG_ID_MISSION_REQUEST_INT) {
        send_item(store, mavlink_msg_mission_request_int_get_seq(message));
    } else if (store->restoring && message->msgid == MAVLINK_MSG_ID_MISSION_REQUEST) {
        send_item(store, mavlink_msg_mission_request_get_seq(message));
    }
}

static void watch(void *watcher, nx_px4_sender sender, const nx_mavlink_reader *reader) {
    nx_px4_store *store = watcher;
    if (sender == NX_FROM_OUTSIDE)
        watch_outside(store, &reader->message);
    else if (sender == NX_FROM_AUTOPILOT)
        watch_autopilot(store, &reader->message);
    else if (reader->message.msgid == MAVLINK_MSG_ID_MISSION_COUNT)
        store->arriving_kind = -1;
}

// ---- Its life ----

nx_status nx_open_px4_store(nx_px4_store *store, const nx_context *context, const char *variant, nx_px4_router *router,
                            nx_error *error) {
    store->context = context;
    store->router = router;
    store->arriving_kind = -1;
    store->writer = (nx_mavlink_writer){.system_id = OWN_SYSTEM, .component_id = MAV_COMP_ID_MISSIONPLANNER};
    NX_TRY(nx_read_kept(&store->kept, context, variant, error));
    router->watch = watch;
    router->watcher = store;
    return NX_OK;
}

bool nx_restore_uploads(nx_px4_store *store) {
    while (store->restored < NX_UPLOAD_KINDS && !store->kept.uploads[store->restored].count)
        store->restored++;
    if (store->restored >= NX_UPLOAD_KINDS || store->restoring)
        return !store->restoring;
    store->restoring = true;
    send_frame(store, NX_MAVLINK_PACK(
                          &store->writer, mission_count, .count = (uint16_t)store->kept.uploads[store->restored].count,
                          .target_system = (uint8_t)store->router->link.system_id,
                          .target_component = MAV_COMP_ID_AUTOPILOT1, .mission_type = (uint8_t)store->restored));
    return false;
}

nx_status nx_check_px4_store(const nx_px4_store *store, nx_error *error) {
    return store->failure.status == NX_OK ? NX_OK : nx_fail(error, store->failure.status, "%s", store->failure.message);
}

nx_status nx_close_px4_store(nx_px4_store *store, nx_error *error) {
    if (store->router)
        store->router->watch = NULL;
    free(store->arriving.items);
    nx_free_kept(&store->kept);
    return nx_check_px4_store(store, error);
}
