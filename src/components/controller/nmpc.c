// Nonlinear model-predictive control by real-time iteration: a host stage that solves one quadratic program a tick.
#include "nmpc.h"

#include <math.h>

// ---- A tick ----

static nx_landing landing_at(nx_landing all, size_t index) {
    all.world += index;
    all.deviation = all.deviation ? all.deviation + index : NULL;
    all.held_up = all.by_feel ? all.held_up + index : NULL;
    all.ground = all.over_terrain ? all.ground + index : NULL;
    return all;
}

static nx_nmpc_world world_at(const nx_nmpc *self, size_t index) {
    const nx_vehicle *vehicle = &self->vehicle;
    size_t nodes = (size_t)self->steps + 1;
    float *now = self->memory + index * self->memory_count, *plan = now + nx_nmpc_nodes_size(vehicle, 1);
    return (nx_nmpc_world){self->estimate + index,
                           landing_at(self->landing, index),
                           self->reference ? self->reference + index : NULL,
                           self->setpoint[index],
                           self->state + index,
                           nx_nmpc_nodes_in(now, vehicle, 1),
                           nx_nmpc_nodes_in(plan, vehicle, nodes),
                           plan + nx_nmpc_nodes_size(vehicle, nodes)};
}

// A motor quicker than the model's substep would run ahead of the plan, so it gets a share of the planned lead.
static void follow_plan(const nx_nmpc *self, const nx_nmpc_world *world) {
    for (size_t i = 0; i < self->vehicle.rotor_count; i++) {
        const nx_rotor *rotor = &self->vehicle.rotors[i];
        float holding = (float)nx_rotor_command(rotor, world->now.speeds[i]);
        float command = holding + self->limits[i].share * (world->plan.controls[rotor->channel] - holding);
        world->now.controls[rotor->channel] = nx_clamp(command, 0, 1);
    }
}

// With no plan it levels itself and stops, by a plain cascade that needs no setpoint. With no estimate either, all that
// is left is a hover's commands.
static void brake(const nx_nmpc *self, const nx_nmpc_world *world) {
    const nx_disturbance *known = &world->state->disturbance;
    float gain = self->braking_gain, gravity = nx_length(self->gravity);
    nx_vec3 pull = nx_add(self->gravity, nx_push_of(&self->observer, known));
    nx_vec3 wanted = nx_sub(nx_at_most_long(nx_scale(*world->now.velocity, -gain / 9), gravity / 3), pull);
    nx_vec3 in_body = nx_transposed_times(nx_rotation(*world->now.attitude), wanted), rate = *world->now.rate;
    nx_vec3 tilt = nx_scale(nx_tilt_error(in_body), gain / 3 / nx_length(wanted));
    nx_vec3 turn = nx_scale(nx_sub(tilt, rate), gain);
    turn.z = nx_clamp_size(turn.z / 10, 0.3f * self->mixer.authority[2]);
    turn = nx_sub(turn, nx_turn_of(&self->observer, known));
    bool sound = isfinite(nx_length(turn));
    nx_mix(&self->mixer, sound ? nx_max(-in_body.z, gravity / 4) : gravity, sound ? turn : nx_vec_zero(),
           world->now.controls);
}

static nx_status solve(nx_nmpc *self, const nx_nmpc_world *world, nx_int *failed_solves, nx_error *error) {
    nx_qp_outcome outcome;
    nx_nmpc_choose_targets(self, world);
    NX_TRY(nx_nmpc_iterate(self, world, &outcome, error));
    self->last_solved = *world;
    self->solves++;
    self->passes += self->qp.passes;
    self->failures += outcome != NX_QP_SOLVED;
    *failed_solves += outcome != NX_QP_SOLVED;
    (outcome == NX_QP_BROKEN ? brake : follow_plan)(self, world);
    return NX_OK;
}

static nx_status fly_world(nx_nmpc *self, const nx_nmpc_world *world, nx_int *failed_solves, nx_error *error) {
    nx_nmpc_state *state = world->state;
    NX_TRY(nx_nmpc_observe(self, world, error));
    bool up_to_speed = nx_nmpc_spool(self, world);
    state->begun = true;
    if (up_to_speed)
        return solve(self, world, failed_solves, error);
    state->planned = false;
    nx_mix(&self->mixer, nx_length(self->gravity) * state->spool * state->spool, nx_vec_zero(), world->now.controls);
    return NX_OK;
}

static void log_horizon(const nx_nmpc *self, const nx_nmpc_world *world, const nx_logger *logger) {
    nx_vec3 points[NX_NMPC_MOST_NODES + 1], here = nx_vec(world->estimate->position.x, world->estimate->position.y, 0);
    size_t count = world->state->planned ? (size_t)self->steps + 1 : 0;
    for (size_t i = 0; i < count; i++)
        points[i] = nx_add(world->plan.position[i], here);
    nx_log_line_strip(logger, "horizon", (const float *)points, count);
}

static nx_status fly(void *instance, nx_tick *tick, nx_error *error) {
    nx_nmpc *self = instance;
    size_t channels = self->mixer.channels;
    for (size_t index = 0; index < tick->worlds; index++) {
        nx_nmpc_world world = world_at(self, index);
        if (world.landing.world->frozen)
            continue;
        NX_TRY(fly_world(self, &world, &self->failed_solves[index], error));
        for (size_t i = 0; i < channels; i++)
            self->controls[index * channels + i] = world.now.controls[i];
        if (index == self->shown && tick->logger && tick->number % self->ticks_a_drawing == 0)
            log_horizon(self, &world, tick->logger);
    }
    return NX_OK;
}

// ---- Before and after ----

static nx_status build_nmpc(void *instance, const nx_build *build) {
    nx_nmpc *self = instance;
    const nx_vehicle *vehicle = build->vehicle;
    NX_TRY(nx_check_controller(build, ((const nx_nmpc_attributes *)build->attributes)->heading));
    NX_TRY(nx_build_mixer(&self->mixer, build));
    nx_build_landing(&self->landing, build);
    self->ramp = nx_ramp_of(&self->mixer, build);
    self->shown = nx_recorded_world(build);
    self->trajectory = nx_find_trajectory(build);
    self->vehicle = *vehicle;
    self->gravity = nx_narrowed(build->scene->gravity);
    self->centre = nx_narrowed(vehicle->centre);
    self->tick = (float)build->tick;
    self->ticks_a_drawing = (int64_t)ceil(0.02 / build->tick - 1e-6);
    NX_TRY(nx_choose_nmpc_defaults(self, build));
    double step = self->horizon / self->steps;
    if (step < build->tick * (1 - 1e-9) || step > 0.25)
        return nx_fail(build->error, NX_INVALID,
                       "%s.nexus:horizon: %g s over %d nodes is a step of %g s; give one from a tick to 0.25 s",
                       build->prim, self->horizon, self->steps, step);
    self->step = (float)step;
    size_t nodes = (size_t)self->steps + 1;
    self->memory_count = nx_nmpc_nodes_size(vehicle, 1 + nodes) + nodes * vehicle->rotor_count;
    return nx_nmpc_build_models(self, build);
}

static nx_status open_solver(void *instance, nx_context *context, nx_error *error) {
    nx_nmpc *self = instance;
    int rotors = (int)self->vehicle.rotor_count;
    nx_qp_close(&self->qp);
    self->qp = (nx_qp){.steps = self->steps, .inputs = rotors, .states = NX_X_SPEEDS + rotors};
    return nx_qp_open(&self->qp, context->package_dir, context->prim, error);
}

static nx_status report(const nx_nmpc *self, const nx_context *context, nx_error *error) {
    NX_TRY(nx_set_figure(context, "nmpc_solves", self->solves, error));
    NX_TRY(nx_set_figure(context, "nmpc_passes", self->passes, error));
    NX_TRY(nx_set_figure(context, "nmpc_failed_solves", self->failures, error));
    if (self->failures)
        nx_note(context, "%s: %lld of %lld solves failed, and fell back", context->prim, (long long)self->failures,
                (long long)self->solves);
    return self->keeps_problem && self->solves ? nx_nmpc_write_problem(self, context, error) : NX_OK;
}

static nx_status close_solver(void *instance, nx_context *context, nx_error *error) {
    nx_nmpc *self = instance;
    nx_status status = self->qp.nodes ? report(self, context, error) : NX_OK;
    nx_qp_close(&self->qp);
    return status;
}

#define REAL(usd_name, member, value, value_range, value_unit, text)                                                   \
    {usd_name,          NX_FLOAT,    offsetof(nx_nmpc_attributes, member),                                             \
     NX_DEFAULT(value), value_range, .unit = (value_unit),                                                             \
     .meaning = (text)}

static const nx_attribute attributes[] = {
    {"nexus:horizon", NX_DOUBLE, offsetof(nx_nmpc, horizon), NX_DEFAULT(NX_AUTO), NX_BETWEEN, 0.2, 10, .unit = "s",
     .meaning = "How far ahead it plans. By default 1, or more for a sluggish vehicle."},
    {"nexus:nodes", NX_INT, offsetof(nx_nmpc, steps), NX_DEFAULT(20), NX_BETWEEN, 5, NX_NMPC_MOST_NODES,
     .meaning = "Steps of equal length over the horizon."},
    REAL("nexus:positionWeight", position_weight, 1, NX_POSITIVE, "1/m^2",
         "Of the level position's squared error. The other weights' defaults scale with it."),
    REAL("nexus:heightWeight", height_weight, NX_AUTO, NX_POSITIVE, "1/m^2", "Of the height's."),
    REAL("nexus:velocityWeight", velocity_weight, NX_AUTO, NX_NOT_NEGATIVE, "s^2/m^2", "Of the level velocity's."),
    REAL("nexus:climbWeight", climb_weight, NX_AUTO, NX_NOT_NEGATIVE, "s^2/m^2", "Of the vertical velocity's."),
    REAL("nexus:tiltWeight", tilt_weight, NX_AUTO, NX_NOT_NEGATIVE, "1/rad^2", "Of the roll's and the pitch's."),
    REAL("nexus:headingWeight", heading_weight, NX_AUTO, NX_NOT_NEGATIVE, "1/rad^2", "Of the heading's."),
    REAL("nexus:rateWeight", rate_weight, NX_AUTO, NX_NOT_NEGATIVE, "s^2/rad^2", "Of the roll and pitch rates'."),
    REAL("nexus:yawRateWeight", yaw_rate_weight, NX_AUTO, NX_NOT_NEGATIVE, "s^2/rad^2", "Of the yaw rate's."),
    REAL("nexus:changeWeight", change_weight, NX_AUTO, NX_NOT_NEGATIVE, NULL,
         "Of a command's lead over the one that would hold its rotor's speed."),
    REAL("nexus:commandWeight", command_weight, NX_AUTO, NX_POSITIVE, NULL,
         "Of a command's distance from the one that would fly the reference."),
    REAL("nexus:finalFactor", final_factor, 3, NX_NOT_NEGATIVE, NULL, "The last node's errors weigh this many times."),
    REAL("nexus:forceGain", force_gain, NX_AUTO, NX_NOT_NEGATIVE, "1/s",
         "How fast it learns a force that its model lacks, such as the wind's or a wrong mass's."),
    REAL("nexus:torqueGain", torque_gain, NX_AUTO, NX_NOT_NEGATIVE, "1/s", "How fast it learns such a torque."),
    REAL("nexus:maxError", max_error, NX_AUTO, NX_POSITIVE, "m", "A larger error of position counts as this much."),
    REAL("nexus:maxSpeedError", max_speed_error, NX_AUTO, NX_POSITIVE, "m/s", "Likewise of velocity."),
    REAL("nexus:setpointGain", setpoint_gain, NX_AUTO, NX_POSITIVE, "1/s", "A plain setpoint's distance to speed."),
    REAL("nexus:maxSpeed", max_speed, 5, NX_POSITIVE, "m/s", "Level speed toward a plain setpoint."),
    REAL("nexus:maxClimb", max_climb, 3, NX_POSITIVE, "m/s", "Toward a plain setpoint."),
    REAL("nexus:maxDescent", max_descent, 1.5, NX_POSITIVE, "m/s", "Toward a plain setpoint."),
    REAL("nexus:maxAcceleration", max_acceleration, NX_AUTO, NX_POSITIVE, "m/s^2",
         "Toward a plain setpoint: the level and the vertical, each."),
    {"nexus:heading", NX_FLOAT, offsetof(nx_nmpc_attributes, heading), NX_DEFAULT(NX_AUTO), NX_BETWEEN, -2 * NX_PI,
     2 * NX_PI, .unit = "rad",
     .meaning = "World yaw to hold at a plain setpoint, from north toward west. By default, that of the start."},
    {"nexus:maxPasses", NX_INT, offsetof(nx_nmpc, most_passes), NX_DEFAULT(50), NX_BETWEEN, 1, 1000,
     .meaning = "A solve that has not found which limits hold after this many tries has failed."},
    {"nexus:keepProblem", NX_BOOL, offsetof(nx_nmpc, keeps_problem),
     .meaning = "Leaves the last quadratic program and its solution in the run's folder, as nmpc_problem.json."},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(nx_nmpc, attributes)},
    NX_LANDING_PORTS(nx_nmpc),
    {NX_INPUT(nx_nmpc, estimate, nx_pose_twist_type)},
    {NX_INPUT(nx_nmpc, setpoint, nx_position_type)},
    {NX_INPUT(nx_nmpc, reference, nx_reference_type), .optional = true},
    {NX_STATE(nx_nmpc, state)},
    {NX_STATE(nx_nmpc, memory), .count = NX_MEMBER(nx_nmpc, memory_count)},
    {NX_OUTPUT(nx_nmpc, controls, nx_real_type), .count = NX_MEMBER(nx_nmpc, mixer.channels)},
    {NX_OUTPUT(nx_nmpc, failed_solves, nx_count_type)},
};
static const nx_stage stages[] = {{.name = "solve", .host = fly}};
static const nx_lifecycle lifecycle = {.reserve = open_solver, .close = close_solver};
const nx_component nx_nmpc_controller = {
    .schema = "NexusNmpcAPI",
    .name = "nmpc",
    .applies_to = "Scope",
    .meaning = "A nonlinear model-predictive controller over the plant's own kernels. Its defaults come from the "
               "authored vehicle, and the receipt lists them.",
    .role = NX_ROLE_CONTROLLER,
    .size = sizeof(nx_nmpc),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_nmpc,
    .guidance = "NexusMissionAPI",
    .lifecycle = &lifecycle,
};
