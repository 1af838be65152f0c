// The fake's parameters.
#include "peers/px4/fake/autopilot.h"

#include <math.h>

#define OWN_PREFIX "FAKE_"

static const nx_fake_param DEFAULTS[] = {
    {"MIS_TAKEOFF_ALT", false, 2.5}, {"MPC_XY_CRUISE", false, 5},  {"NAV_DLL_ACT", true, 0},
    {"FAKE_NO_CONNECT", true, 0},    {"FAKE_REFUSE_ARM", true, 0}, {"FAKE_REJECT_CMD", true, 0},
    {"FAKE_SILENT_AT", false, -1},   {"FAKE_EXIT_AT", false, -1},  {"FAKE_FAILSAFE_AT", false, -1},
    {"FAKE_STUCK_AT", false, -1},    {"FAKE_LAND_AT", false, -1},  {"SYS_HAS_GPS", true, 1},
    {"SYS_HAS_MAG", true, 1},        {"SYS_HAS_BARO", true, 1},
};

void nx_fake_default_params(nx_fake_autopilot *self) {
    memcpy(self->params, DEFAULTS, sizeof DEFAULTS);
    self->param_count = NX_COUNT(DEFAULTS);
}

static size_t index_of(const nx_fake_autopilot *self, const char *name) {
    size_t index = 0;
    while (index < self->param_count && strcmp(self->params[index].name, name) != 0)
        index++;
    return index;
}

static nx_fake_param *find_or_add(nx_fake_autopilot *self, const char *name) {
    size_t index = index_of(self, name), length = strlen(name);
    if (index < self->param_count)
        return &self->params[index];
    if (index == NX_FAKE_MOST_PARAMS || length == 0 || length >= sizeof self->params->name ||
        strncmp(name, OWN_PREFIX, strlen(OWN_PREFIX)) == 0)
        return NULL;
    memcpy(self->params[index].name, name, length);
    return &self->params[self->param_count++];
}

bool nx_fake_set_param(nx_fake_autopilot *self, const char *name, double value) {
    nx_fake_param *param = find_or_add(self, name);
    if (param)
        param->value = value;
    return param != NULL;
}

double nx_fake_param_value(const nx_fake_autopilot *self, const char *name) {
    size_t index = index_of(self, name);
    return index < self->param_count ? self->params[index].value : 0;
}

bool nx_fake_has_come(const nx_fake_autopilot *self, const char *name) {
    double time = nx_fake_param_value(self, name);
    return time >= 0 && self->now >= time;
}

static nx_fake_param *named_in(nx_fake_autopilot *self, const char id[16]) {
    char name[sizeof self->params->name] = {0};
    memcpy(name, id, sizeof name - 1);
    return find_or_add(self, name);
}

static void send_value(nx_fake_autopilot *self, const nx_fake_param *param) {
    mavlink_param_union_t value = {.param_float = (float)param->value};
    if (param->integer)
        value.param_int32 = (int32_t)lrint(param->value);
    mavlink_param_value_t fields = {.param_value = value.param_float,
                                    .param_type = param->integer ? MAV_PARAM_TYPE_INT32 : MAV_PARAM_TYPE_REAL32,
                                    .param_count = (uint16_t)self->param_count,
                                    .param_index = (uint16_t)(param - self->params)};
    memcpy(fields.param_id, param->name, sizeof fields.param_id);
    self->send(self->self, NX_MAVLINK_ENCODE(&self->writer, param_value, &fields));
}

void nx_fake_hear_params(nx_fake_autopilot *self, const mavlink_message_t *message) {
    nx_fake_param *param = NULL;
    if (message->msgid == MAVLINK_MSG_ID_PARAM_REQUEST_READ) {
        NX_MAVLINK_DECODE(param_request_read, request, message);
        param = named_in(self, request.param_id);
    }
    if (message->msgid == MAVLINK_MSG_ID_PARAM_SET) {
        NX_MAVLINK_DECODE(param_set, set, message);
        mavlink_param_union_t value = {.param_float = set.param_value};
        if ((param = named_in(self, set.param_id))) {
            param->integer = set.param_type != MAV_PARAM_TYPE_REAL32;
            param->value = param->integer ? (double)value.param_int32 : (double)value.param_float;
        }
    }
    if (param)
        send_value(self, param);
    for (size_t i = 0; message->msgid == MAVLINK_MSG_ID_PARAM_REQUEST_LIST && i < self->param_count; i++)
        send_value(self, &self->params[i]);
}
