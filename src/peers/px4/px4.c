// PX4 as the controller: each tick its sensors go out on the HIL link, and its controls come back.
#include "peers/px4/battery_report.h"
#include "peers/px4/controls_log.h"
#include "peers/px4/equipment.h"
#include "peers/px4/hil.h"
#include "peers/px4/router.h"
#include "peers/px4/sockets.h"

#include <nexus/vehicle.h>

typedef struct px4 {
    const nx_imu_sample *imu;
    const nx_mag_sample *mag;
    const nx_baro_sample *baro;
    const nx_gps_sample *gps;
    const nx_range_sample *range[NX_PX4_RANGEFINDERS];
    size_t rangefinders;
    const nx_gps_accuracy *gps_accuracy;
    const nx_flow_sample *flow;
    const nx_battery_sample *battery;
    const nx_pose_twist *pose;
    nx_real *controls;
    size_t channels;
    nx_hil hil;
    nx_px4_router router;
    nx_battery_report report;
    nx_controls_log log;
} px4;

static nx_status exchange(void *instance, nx_tick *tick, nx_error *error) {
    px4 *self = instance;
    if (self->hil.booting && !self->imu)
        return nx_fail(error, NX_INVALID, "%s: PX4 cannot boot without an IMU; add a prim with NexusImuAPI",
                       self->hil.context->prim);
    if (self->battery && !self->hil.booting)
        nx_report_battery(&self->report, self->battery, &self->router, tick->time_ns);
    nx_router_deliver(&self->router);
    nx_hil_inputs inputs = {self->imu,  self->mag,   self->baro,         self->gps,         self->pose,
                            self->flow, self->range, self->rangefinders, self->gps_accuracy};
    NX_TRY(nx_hil_step(&self->hil, &inputs, tick->time_ns, error));
    memcpy(self->controls, self->hil.controls, sizeof self->hil.controls);
    nx_router_collect(&self->router, tick->time_ns);
    return nx_log_controls(&self->log, tick->time_ns, self->hil.controls, error);
}

static nx_status build_px4(void *instance, const nx_build *build) {
    px4 *self = instance;
    self->channels = NX_PX4_CONTROLS;
    self->log.scene = *build->scene;
    nx_hil_init(&self->hil, build->tick_ns, build->scene->origin);
    nx_router_init(&self->router);
    const nx_vehicle *vehicle = build->vehicle;
    for (const nx_rotor *rotor = vehicle->rotors; rotor < vehicle->rotors + vehicle->rotor_count; rotor++)
        if (rotor->channel >= NX_PX4_CONTROLS)
            return nx_fail(build->error, NX_INVALID, "%s.nexus:channel: PX4 has no output %d; use 0 to %d", rotor->prim,
                           rotor->channel, NX_PX4_CONTROLS - 1);
    NX_TRY(nx_find_turns(build, &self->hil.frames.turns));
    return nx_describe_sensors(build, &self->hil.sensor_parameters);
}

static nx_status reserve(void *instance, nx_context *context, nx_error *error) {
    px4 *self = instance;
    NX_TRY(nx_router_reserve(&self->router, context, error));
    NX_TRY(nx_offer_link(context, NX_PX4_HIL_LINK, &self->hil, error));
    return nx_hil_listen(&self->hil, context, self->router.elsewhere ? context->address : NX_LOOPBACK, error);
}

static nx_status connect_px4(void *instance, nx_context *context, nx_error *error) {
    px4 *self = instance;
    int port = NX_PX4_HIL_PORT + context->instance;
    if (self->router.elsewhere)
        nx_note(context, "%s: the vehicle starts no PX4, so the run waits %g s for one to connect to TCP %s:%d",
                context->prim, self->hil.start_timeout, context->address, port);
    NX_TRY(nx_add_port(context, "hil", "tcp", port, self->router.link.system_id, error));
    NX_TRY(nx_set_figure(context, NX_PX4_MISSED_TICKS, 0, error));
    NX_TRY(nx_router_name_ports(&self->router, error));
    return nx_open_controls_log(&self->log, context, error);
}

static nx_status is_attached(void *instance, nx_context *context, bool *attached, nx_error *error) {
    (void)context;
    return nx_hil_accept(&((px4 *)instance)->hil, attached, error);
}

static nx_status close_px4(void *instance, nx_context *context, nx_error *error) {
    (void)context;
    px4 *self = instance;
    nx_router_close(&self->router);
    nx_hil_close(&self->hil);
    return nx_close_controls_log(&self->log, error);
}

static const nx_attribute attributes[] = {
    {"nexus:startTimeout",
     NX_DOUBLE,
     offsetof(px4, hil.start_timeout),
     {30},
     NX_POSITIVE,
     .unit = "s",
     .meaning = "Wall time that PX4 may take to connect, and again to boot."},
    {"nexus:silenceTimeout",
     NX_DOUBLE,
     offsetof(px4, hil.silence_timeout),
     {2},
     NX_POSITIVE,
     .unit = "s",
     .meaning = "Wall time without controls from PX4 that fails the run."},
};
static const nx_port ports[] = {
    {NX_INPUT(px4, imu, nx_imu_sample_type), .optional = true},
    {NX_INPUT(px4, mag, nx_mag_sample_type), .optional = true},
    {NX_INPUT(px4, baro, nx_baro_sample_type), .optional = true},
    {NX_INPUT(px4, gps, nx_gps_sample_type), .optional = true},
    {NX_INPUT(px4, gps_accuracy, nx_gps_accuracy_type), .optional = true},
    {NX_LIST(px4, range, nx_range_sample_type, rangefinders)},
    {NX_INPUT(px4, flow, nx_flow_sample_type), .optional = true},
    {NX_INPUT(px4, battery, nx_battery_sample_type), .optional = true},
    {NX_INPUT(px4, pose, nx_pose_twist_type)},
    {NX_OUTPUT(px4, controls, nx_real_type), .count = NX_MEMBER(px4, channels)},
};
static const nx_stage stages[] = {{.name = "exchange", .host = exchange}};
static const nx_lifecycle lifecycle = {
    .reserve = reserve, .connect = connect_px4, .attached = is_attached, .close = close_px4};
const nx_component nx_px4 = {
    .schema = "NexusPx4API_1",
    .name = "px4",
    .applies_to = "Scope",
    .meaning = "PX4 as the controller, in lockstep: it gets each tick's sensors, and answers with 16 controls.",
    .role = NX_ROLE_CONTROLLER,
    .size = sizeof(px4),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_px4,
    .guidance = "NexusPx4MissionAPI",
    .talks_to = "px4_sitl",
    .lifecycle = &lifecycle,
};
