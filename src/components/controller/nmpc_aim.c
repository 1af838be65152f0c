// Where nmpc wants the vehicle at each node: along a reference or toward a setpoint, and never far from where it is.
#include "nmpc.h"

#include <math.h>

#define LURE_QUICKNESS 4 // the bandwidth of the lure's velocity, over that of its position
#define TURN_ERROR 0.5f  // rad by which the heading that it aims for may lead its own

static nx_vec3 level_part(nx_vec3 v) { return nx_vec(v.x, v.y, 0); }

// Level and vertical apart, so that a large level one leaves the height its share.
static nx_vec3 each_at_most(nx_vec3 v, float length) {
    nx_vec3 level = nx_at_most_long(level_part(v), length);
    return nx_vec(level.x, level.y, nx_clamp_size(v.z, length));
}

// ---- Taking off and landing ----

// The model knows no ground, so on it the rotors follow a ramp, or rest.
bool nx_nmpc_spool(const nx_nmpc *self, const nx_nmpc_world *world) {
    const nx_nmpc_attributes *values = self->attributes;
    const nx_landing *landing = &world->landing;
    nx_nmpc_state *state = world->state;
    bool falling = !state->begun && self->vehicle.in_the_air;
    nx_watch_ground(landing, world->estimate, world->setpoint);
    if (landing->by_feel && state->lure_velocity.z > 0.9f * nx_touchdown_velocity(values->max_descent))
        *landing->held_up = 0; // it has not yet tried to sink
    state->spool =
        nx_spool_rotors(&self->ramp, landing, world->estimate, world->setpoint, values->max_descent,
                        LURE_QUICKNESS * values->setpoint_gain, state->begun ? state->spool : self->ramp.first);
    float height = world->estimate->position.z;
    state->rest_height = state->spool < 1 ? height : state->rest_height;
    state->lifted = state->spool == 1 && (state->lifted || falling || fabsf(height - state->rest_height) > 0.005f);
    return state->spool == 1;
}

// ---- Toward a setpoint ----

// Straight there, and no faster than it can stop from. A climb never waits for the level part.
static nx_vec3 lure_acceleration(const nx_nmpc *self, const nx_nmpc_world *world, nx_vec3 place, nx_vec3 velocity) {
    const nx_nmpc_attributes *values = self->attributes;
    nx_vec3 gap = nx_sub(nx_sub(world->setpoint, level_part(world->estimate->position)), place);
    float gain = values->setpoint_gain, braking = 0.7f * values->max_acceleration, knee = braking / gain;
    float level = nx_length(level_part(gap)), distance = nx_length(gap);
    if (gain * distance > knee)
        gain = sqrtf(2 * braking * distance - knee * knee) / distance;
    float vertical = nx_max(gap.z / values->max_climb, -gap.z / values->max_descent);
    float scale = gain / nx_max(gain * nx_max(level / values->max_speed, vertical), 1);
    float clear = nx_level_share(place.z - nx_landed_below(&world->landing), gap.z);
    float climb = nx_min(nx_min(gap.z * values->setpoint_gain, sqrtf(2 * braking * fabsf(gap.z))), values->max_climb);
    float rise = gap.z > 0 ? climb : gap.z * scale;
    if (world->landing.by_feel && nx_wants_to_land(&world->landing, world->setpoint))
        rise = nx_min(rise, nx_touchdown_velocity(values->max_descent));
    nx_vec3 wanted = nx_vec(gap.x * clear * scale, gap.y * clear * scale, rise);
    float quickness = nx_min(LURE_QUICKNESS * values->setpoint_gain, 1 / self->step);
    return each_at_most(nx_scale(nx_sub(wanted, velocity), quickness), values->max_acceleration);
}

static nx_reference later(nx_reference aim, float time) {
    aim.position = nx_add_scaled(aim.position, nx_add_scaled(aim.velocity, aim.acceleration, time / 2), time);
    aim.velocity = nx_add_scaled(aim.velocity, aim.acceleration, time);
    aim.heading += aim.heading_rate * time;
    return aim;
}

static void aim_at_setpoint(nx_nmpc *self, const nx_nmpc_world *world) {
    const nx_nmpc_state *state = world->state;
    const nx_pose_twist *estimate = world->estimate;
    nx_reference aim = {nx_vec(0, 0, estimate->position.z), estimate->linear_velocity,
                        .heading = world->reference ? world->reference->heading : self->attributes->heading};
    if (state->planned) {
        aim.position = nx_add(state->lure, nx_sub(state->last_place, level_part(estimate->position)));
        aim.velocity = state->lure_velocity;
    }
    for (int node = 0; node <= self->steps; node++) {
        aim.acceleration = lure_acceleration(self, world, aim.position, aim.velocity);
        self->aims[node] = aim;
        aim = later(aim, self->step);
    }
}

// ---- Along a reference ----

// With no trajectory to look along, the reference is taken to keep its acceleration.
static void aim_along_reference(nx_nmpc *self, const nx_nmpc_world *world) {
    for (int node = 0; node <= self->steps; node++) {
        nx_reference *aim = &self->aims[node];
        float time = (float)node * self->step;
        *aim = node && self->trajectory ? nx_reference_ahead(self->trajectory, world->reference, time)
                                        : later(*world->reference, time);
        aim->position = nx_sub(aim->position, level_part(world->estimate->position));
    }
}

// ---- From aims to targets ----

// The slopes hold near the plan alone, so the aims move toward a vehicle that is far from them, or far off their speed.
static void keep_within_reach(nx_nmpc *self, const nx_pose_twist *estimate) {
    const nx_reference *first = self->aims;
    nx_vec3 gap = nx_sub(nx_vec(0, 0, estimate->position.z), first->position);
    nx_vec3 slip = nx_sub(estimate->linear_velocity, first->velocity);
    gap = nx_sub(gap, each_at_most(gap, self->attributes->max_error));
    slip = nx_sub(slip, each_at_most(slip, self->attributes->max_speed_error));
    nx_quat q = estimate->orientation; // the heading's half angle is that of x + i y, however the vehicle is tilted
    float turn = remainderf(2 * nx_atan2(q.y, q.x) - first->heading, (float)(2 * NX_PI));
    turn -= nx_clamp_size(turn, TURN_ERROR);
    for (int node = 0; node <= self->steps; node++) {
        nx_reference *aim = &self->aims[node];
        aim->position = nx_add_scaled(nx_add(aim->position, gap), slip, (float)node * self->step);
        aim->velocity = nx_add(aim->velocity, slip);
        aim->heading += turn;
    }
}

// The attitude, rate and commands that would fly the aim against gravity and the disturbance, were there no drag.
static void choose_target(const nx_nmpc *self, const nx_reference *aim, nx_vec3 pull, nx_vec3 turn,
                          nx_nmpc_node_target *target) {
    nx_vec3 thrust = nx_sub(aim->acceleration, pull);
    thrust.z = nx_max(thrust.z, 0.1f * nx_length(self->gravity) + 0.01f);
    float lift = nx_length(thrust);
    nx_vec3 up = nx_scale(thrust, 1 / lift);
    float scale = 1 / sqrtf(2 + 2 * up.z);
    nx_sine_cosine half = nx_sin_cos(aim->heading / 2);
    nx_quat tilt = {-up.y * scale, up.x * scale, 0, (1 + up.z) * scale}, level = {half.cosine, half.sine, 0, 0};
    target->attitude = nx_quat_times(tilt, level);
    nx_mat3 rotation = nx_rotation(target->attitude);
    nx_vec3 tilting = nx_scale(nx_cross(up, aim->jerk), 1 / lift);
    target->rate =
        nx_transposed_times(rotation, nx_add_scaled(tilting, up, aim->heading_rate - tilting.z / (1 + up.z)));
    target->position = nx_add_times(aim->position, rotation, self->centre);
    target->velocity = nx_add_times(aim->velocity, rotation, nx_cross(target->rate, self->centre));
    nx_mix(&self->mixer, lift, turn, target->controls);
}

void nx_nmpc_choose_targets(nx_nmpc *self, const nx_nmpc_world *world) {
    nx_nmpc_state *state = world->state;
    bool under_way = world->reference && world->reference->passage;
    (under_way ? aim_along_reference : aim_at_setpoint)(self, world);
    keep_within_reach(self, world->estimate);
    nx_reference lure = later(self->aims[0], self->tick);
    state->lure = lure.position;
    state->lure_velocity = lure.velocity;
    state->last_place = level_part(world->estimate->position);
    nx_vec3 pull = nx_add(self->gravity, nx_push_of(&self->observer, &state->disturbance));
    nx_vec3 turn = nx_scale(nx_turn_of(&self->observer, &state->disturbance), -1);
    for (int node = 0; node <= self->steps; node++)
        choose_target(self, &self->aims[node], pull, turn, &self->targets[node]);
}
