// PX4's parameters. PX4 ignores a value of the wrong type, so the client reads a parameter before it sets it.
#include "peers/px4/client/client.h"

#include <float.h>
#include <math.h>

static const double RETRY = 0.5;
// PX4 says nothing of a name that it lacks. Its own heartbeats time the silence, since they stall when it does.
enum { HEARTBEATS_OF_PATIENCE = 10 };

static nx_px4_param_request *find(const nx_px4_client *self, const char *name) {
    for (size_t i = 0; i < self->params.count; i++)
        if (strcmp(self->params.requests[i].name, name) == 0)
            return (nx_px4_param_request *)&self->params.requests[i];
    return NULL;
}

static nx_status ask(nx_px4_client *self, const char *name, double wanted, nx_error *error) {
    size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (length == 0 || length > NX_PX4_NAME_LENGTH || name[length])
        return nx_fail(error, NX_INVALID,
                       "the parameter \"%.40s\": PX4 has no such name; give up to 16 capitals, digits and underscores",
                       name);
    nx_px4_param_request *request = find(self, name);
    if (!request && self->params.count == NX_PX4_MOST_PARAMS)
        return nx_fail(error, NX_INVALID, "the parameter %s: a client keeps at most %d; open another", name,
                       NX_PX4_MOST_PARAMS);
    if (request && request->known.result == NX_PX4_PENDING) {
        self->params.pending--;
        wanted = isnan(wanted) ? request->wanted : wanted; // a read does not cancel a set, whose answer serves it
    }
    if (!request)
        request = &self->params.requests[self->params.count++];
    *request = (nx_px4_param_request){.known = {NX_PX4_PENDING, .value = NAN}, .wanted = wanted};
    memcpy(request->name, name, length);
    self->params.pending++;
    return NX_OK;
}

nx_status nx_px4_param_get(nx_px4_client *self, const char *name, nx_error *error) {
    return ask(self, name, NAN, error);
}

nx_status nx_px4_param_set(nx_px4_client *self, const char *name, double value, nx_error *error) {
    if (!(fabs(value) <= FLT_MAX))
        return nx_fail(error, NX_INVALID, "the parameter %.40s: it cannot hold %g; give a finite number", name, value);
    return ask(self, name, value, error);
}

nx_px4_param nx_px4_param_result(const nx_px4_client *self, const char *name) {
    const nx_px4_param_request *request = find(self, name);
    return request ? request->known : (nx_px4_param){NX_PX4_NO_SUCH_PARAM, .value = NAN};
}

static void settle(nx_px4_client *self, nx_px4_param_request *request, nx_px4_result result) {
    request->known.result = result;
    self->params.pending--;
}

static bool is_int32(double value) { return value == floor(value) && value >= INT32_MIN && value <= INT32_MAX; }

static void hear_value(nx_px4_client *self, const mavlink_message_t *message) {
    NX_MAVLINK_DECODE(param_value, answer, message);
    char name[NX_PX4_NAME_LENGTH + 1] = {0};
    memcpy(name, answer.param_id, NX_PX4_NAME_LENGTH);
    nx_px4_param_request *request = find(self, name);
    if (!request || request->known.result != NX_PX4_PENDING)
        return;
    mavlink_param_union_t value = {.param_float = answer.param_value};
    bool integer = answer.param_type != MAV_PARAM_TYPE_REAL32;
    request->known.integer = integer;
    request->known.value = integer ? (double)value.param_int32 : (double)value.param_float;
    // A value that is right at first sight is set all the same: an earlier set may still be on its way.
    double expected = integer ? request->wanted : (double)(float)request->wanted;
    if (isnan(request->wanted) || (request->typed && request->known.value == expected)) {
        settle(self, request, NX_PX4_CONFIRMED);
    } else if (integer && !is_int32(request->wanted)) {
        settle(self, request, NX_PX4_REJECTED);
    } else if (!request->typed) {
        request->typed = true;
        request->heartbeats = 0;
        request->due = 0;
    }
}

static void count_heartbeat(nx_px4_client *self) {
    for (size_t i = 0; i < self->params.count; i++) {
        nx_px4_param_request *request = &self->params.requests[i];
        if (request->known.result == NX_PX4_PENDING && request->due > 0 &&
            ++request->heartbeats > HEARTBEATS_OF_PATIENCE)
            settle(self, request, request->typed ? NX_PX4_REJECTED : NX_PX4_NO_SUCH_PARAM);
    }
}

void nx_px4_hear_params(nx_px4_client *self, const mavlink_message_t *message) {
    if (message->msgid == MAVLINK_MSG_ID_PARAM_VALUE)
        hear_value(self, message);
    if (message->msgid == MAVLINK_MSG_ID_HEARTBEAT)
        count_heartbeat(self);
}

static void send_read(nx_px4_client *self, const nx_px4_param_request *request) {
    mavlink_param_request_read_t fields = {
        .target_system = (uint8_t)self->link->system_id, .target_component = MAV_COMP_ID_AUTOPILOT1, .param_index = -1};
    memcpy(fields.param_id, request->name, NX_PX4_NAME_LENGTH);
    nx_px4_send(self, NX_MAVLINK_ENCODE(&self->writer, param_request_read, &fields));
}

// An integer travels as its bits, in the float's place.
static void send_set(nx_px4_client *self, const nx_px4_param_request *request) {
    mavlink_param_union_t value = {.param_float = (float)request->wanted};
    if (request->known.integer)
        value.param_int32 = (int32_t)request->wanted;
    mavlink_param_set_t fields = {.target_system = (uint8_t)self->link->system_id,
                                  .target_component = MAV_COMP_ID_AUTOPILOT1,
                                  .param_value = value.param_float,
                                  .param_type = request->known.integer ? MAV_PARAM_TYPE_INT32 : MAV_PARAM_TYPE_REAL32};
    memcpy(fields.param_id, request->name, NX_PX4_NAME_LENGTH);
    nx_px4_send(self, NX_MAVLINK_ENCODE(&self->writer, param_set, &fields));
}

// One message a tick, so that a long list does not overrun the link.
void nx_px4_tick_params(nx_px4_client *self) {
    for (size_t i = 0; i < self->params.count && self->params.pending > 0; i++) {
        nx_px4_param_request *request = &self->params.requests[i];
        if (request->known.result == NX_PX4_PENDING && nx_px4_is_due(self, &request->due, RETRY)) {
            (request->typed ? send_set : send_read)(self, request);
            return;
        }
    }
}
