// An optical flow sensor: how far the surface along its own z has seemed to turn, with MAVLink's signs.
#include "beam.h"

enum { FLOW, GYROSCOPE };

// Over the ticks since the last sample, whether or not that got through.
typedef struct flow_sums {
    nx_real flow[2]; // rad/s
    nx_vec3 turn;    // rad/s
    nx_real ticks, blind_ticks;
} flow_sums;

typedef struct flow_state {
    flow_sums sums;
    nx_real distance; // now; negative where it sees nothing
} flow_state;

typedef struct flow_sensor {
    sensor common;
    flow_state *state;
    const nx_obstacles *obstacles;
} flow_sensor;

NX_KERNEL(gather_flow, flow_sensor) {
    const sensor *common = &self->common;
    const nx_motion *motion = common->motion;
    flow_state *state = self->state;
    nx_real distance = surface_distance(common, self->obstacles);
    nx_mask sees = is_in_reach(common, distance);
    nx_real nearness = nx_lit(1) / nx_max(distance, beam_of(common)->nearest);
    nx_vec3 velocity = nx_add_cross(motion->body_velocity, motion->rate, nx_mount_arm(&common->mount, common->mass));
    velocity = nx_to_mount_axes(&common->mount, velocity);
    nx_vec3 rate = nx_to_mount_axes(&common->mount, motion->rate);

    flow_sums *sums = &state->sums;
    sums->flow[0] = sums->flow[0] + nx_fma(-velocity.y, nearness, rate.x);
    sums->flow[1] = sums->flow[1] + nx_fma(velocity.x, nearness, rate.y);
    sums->turn = nx_add(sums->turn, rate);
    sums->ticks = sums->ticks + nx_lit(1);
    sums->blind_ticks = sums->blind_ticks + nx_select(sees, nx_lit(0), nx_lit(1));
    state->distance = nx_select(sees, distance, nx_lit(-1));
}

// Errors apply to the mean rates. No time has passed for the first sample.
NX_KERNEL(sample_flow, flow_sensor) {
    const sensor *common = &self->common;
    flow_state *state = self->state;
    const quantity_errors *errors = common->attributes->errors;
    flow_sums sums = state->sums;
    nx_int tick = common->world->tick;
    nx_real noise[6], zero = nx_lit(0), each = nx_lit(1) / nx_max(sums.ticks, nx_lit(1));
    nx_normals(*common->noise, tick, 6, noise);
    nx_vec3 true_flow = nx_vec(sums.flow[0] * each, sums.flow[1] * each, zero), true_turn = nx_scale(sums.turn, each);
    nx_vec3 flow = nx_add_scaled(true_flow, vec_of(noise), errors[FLOW].noise[0]);
    nx_vec3 turn = nx_add_scaled(true_turn, vec_of(noise + 3), errors[GYROSCOPE].noise[0]);
    nx_mask tracks = nx_and(nx_not(nx_is_zero(tick)), nx_equal(sums.blind_ticks, zero));
    if (common->limits) {
        flow = distorted(common, FLOW, true_flow, flow);
        turn = distorted(common, GYROSCOPE, true_turn, turn);
        tracks = nx_and(tracks, nx_less(nx_max(nx_abs(flow.x), nx_abs(flow.y)), common->limits[FLOW].largest));
    }
    nx_real interval = nx_select(nx_is_zero(tick), zero, sums.ticks * nx_lit(common->tick));
    nx_real quality = nx_select(tracks, nx_lit(1), zero), tracked = interval * quality;
    *(nx_flow_sample *)new_sample(common) = (nx_flow_sample){
        tick, interval, {flow.x * tracked, flow.y * tracked}, nx_scale(turn, interval), state->distance, quality};
    state->sums = (flow_sums){{zero, zero}, nx_vec_zero(), zero, zero};
    finish_sample(common);
}

SENSOR_KERNELS(flow_sensor)

#if NX_HOST
#include "declaration.h"

static nx_status build_flow(void *instance, const nx_build *build) {
    flow_sensor *self = instance;
    self->obstacles = build->scene->obstacles;
    quantity_shape flow = {.axes = 2, .range_unit = 1}, gyroscope = {.axes = 3, .bias_by_axis = true};
    return nx_build_sensor(&self->common, build, sizeof(nx_flow_sample), flow, gyroscope);
}

static const nx_attribute attributes[] = {
    BEAM_DISTANCES(0.02, 30),
    SENSOR_NOISE(PLAIN, FLOW, NX_FLOAT, "rad/s", 0.02),
    SENSOR_NOISE(GYRO, GYROSCOPE, NX_FLOAT, "rad/s", 0.002),
    SENSOR_DELIVERY(50),
    SENSOR_BIASES(PLAIN, FLOW, NX_FLOAT, NX_FLOAT, "rad/s"),
    SENSOR_SCALE_ERROR(PLAIN, FLOW, NX_FLOAT),
    {"nexus:range", NX_FLOAT, SENSOR_VALUE(errors[FLOW].range), .range = NX_NOT_NEGATIVE, .unit = "rad/s",
     .features = DISTORTS, .meaning = "It loses track of a flow this fast; 0 for no limit."},
    SENSOR_BIASES(GYRO, GYROSCOPE, NX_FLOAT3, NX_FLOAT, "rad/s"),
    SENSOR_SCALE_ERROR(GYRO, GYROSCOPE, NX_FLOAT3),
};
static const nx_port ports[] = {
    SENSOR_PORTS(beam_attributes),  {NX_INPUT(sensor, mass, nx_mass_properties_type)}, {NX_NOISE(sensor, noise)},
    {NX_STATE(flow_sensor, state)}, {SENSOR_OUTPUT("flow", nx_flow_sample)},
};
static const nx_stage stages[] = {{.name = "gather", .kernel = &gather_flow}, SENSOR_STAGES(flow_sensor, sample_flow)};
const nx_component nx_optical_flow = {
    .schema = "NexusOpticalFlowAPI",
    .name = "optical_flow",
    .meaning = "An optical flow sensor with a gyroscope. It looks along its z, which is down unless it is turned.",
    SENSOR_DESCRIPTOR(flow_sensor),
    .build = build_flow,
    .check = check_beam,
};
#endif
