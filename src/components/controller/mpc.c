// Model-predictive control by sampling. In each tick it sums up its situation and follows its plan; the host then
// forecasts the next tick, and finds a new plan when one is due. A world holds all that lasts.
#include "mpc_search.h"

#include <nexus/trajectory.h>

enum work { NOTHING, FORECAST, REPLAN }; // for the host; the last is both

typedef struct mpc_state {
    nx_mpc_plan plan;
    nx_int planned, due; // the tick at which the plan begins; and the work that waits
    nx_forecast forecast;
    nx_real spool; // the share of their speed that the rotors are asked for
} mpc_state;

typedef struct mpc {
    const nx_mpc_tuning *attributes;
    const nx_noise *noise;
    const nx_pose_twist *estimate;
    const nx_vec3 *setpoint;
    const nx_reference *reference; // null where the guidance gives a setpoint alone
    const nx_trajectory *trajectory;
    nx_landing landing;
    nx_situation *situation;
    mpc_state *state;
    nx_real *rotor_speeds; // as the model has them
    nx_real *controls, *planned_cost;
    nx_int *failed_solves;
    size_t shown; // the world whose horizon is logged
    float tick, centre[3];
    nx_ramp ramp;
    nx_observer observer;
    const char *prim;
    nx_mpc_law law;
    nx_mpc_sizes sizes;
    struct nx_mpc_search *search;
    int64_t solves, failures; // of all worlds and episodes
} mpc;

NX_KERNEL(begin_mpc, mpc) { self->state->spool = nx_lit(self->ramp.first); }

// On the ground it would learn the ground's own push, so it forgets all until the rotors are up to speed.
NX_INLINE void learn(const mpc *self, nx_mask landing) {
    const nx_mpc_tuning *tuning = self->attributes;
    nx_situation *now = self->situation;
    nx_disturbance *known = &now->disturbance;
    nx_learn_disturbance(&self->observer, &now->body, &self->state->forecast, tuning->force_gain,
                         tuning->force_gain * nx_lit(2), nx_select(landing, nx_lit(0), tuning->torque_gain), known);
    nx_mask spooling = nx_less(self->state->spool, nx_lit(1));
    known->force = nx_vec_select(spooling, nx_vec_zero(), known->force);
    known->torque = nx_vec_select(spooling, nx_vec_zero(), known->torque);
    now->brief.push = nx_push_of(&self->observer, known);
    now->brief.turn = nx_turn_of(&self->observer, known);
}

// A quartic that is the reference to the second order now, and has its position and velocity at the horizon. With no
// trajectory to look along, the reference is taken to keep its acceleration.
NX_INLINE void fit_course(const mpc *self, nx_brief *brief) {
    const nx_reference *now = self->reference;
    float horizon = (float)self->sizes.horizon, cube = horizon * horizon * horizon;
    nx_real time = nx_lit(horizon);
    brief->course[0] = now->velocity;
    brief->course[1] = now->acceleration;
    brief->course[2] = brief->course[3] = nx_vec_zero();
    brief->turning = now->heading_rate;
    if (!self->trajectory)
        return;
    nx_reference then = nx_reference_ahead(self->trajectory, now, time);
    nx_vec3 short_by = nx_sub(nx_sub(then.position, now->position), nx_course_at(brief, 0, time));
    nx_vec3 slow_by = nx_scale(nx_sub(then.velocity, nx_course_at(brief, 1, time)), time);
    brief->course[2] = nx_scale(nx_add_scaled(slow_by, short_by, nx_lit(-4)), nx_lit(-6 / cube));
    brief->course[3] = nx_scale(nx_add_scaled(slow_by, short_by, nx_lit(-3)), nx_lit(24 / (cube * horizon)));
}

NX_INLINE void write_brief(const mpc *self, nx_vec3 centre, nx_mask landing) {
    const nx_mpc_tuning *tuning = self->attributes;
    nx_brief *brief = &self->situation->brief;
    nx_sine_cosine heading = nx_sin_cos(self->law.tracks ? self->reference->heading : tuning->heading);
    nx_sine_cosine tilt = nx_sin_cos(tuning->max_tilt);
    nx_real clear = nx_lit(self->law.reach) + tuning->margin;
    nx_real sinking =
        self->situation->body.position.z + nx_touchdown_velocity(tuning->max_descent) / tuning->position_gain;
    brief->tuning = *tuning;
    brief->target = nx_add(*self->setpoint, centre);
    brief->target.z = nx_select(landing, nx_min(brief->target.z, sinking), brief->target.z);
    brief->lowest = nx_select(landing, nx_landed_below(&self->landing) + clear, nx_lit(-1e9f));
    if (self->law.tracks)
        fit_course(self, brief);
    brief->landed_below = nx_landed_below(&self->landing) + centre.z;
    brief->paces = nx_paces_of(tuning->max_speed, tuning->max_climb, tuning->max_descent);
    brief->north = heading.cosine;
    brief->west = heading.sine;
    brief->tilt_tangent = tilt.sine / tilt.cosine;
    brief->room = self->law.obstacles ? nx_nearest_collider(&self->law, brief->target, clear).distance : clear;
}

NX_KERNEL(fly_mpc, mpc) {
    const nx_pose_twist *estimate = self->estimate;
    nx_situation *now = self->situation;
    mpc_state *state = self->state;
    nx_mat3 rotation = nx_rotation(estimate->orientation);
    nx_vec3 centre = nx_times(rotation, nx_vec_lit(self->centre));
    nx_int tick = self->landing.world->tick;
    now->body.position = nx_add(estimate->position, centre);
    now->body.attitude = estimate->orientation;
    now->body.velocity = estimate->linear_velocity;
    now->body.rate = nx_transposed_times(rotation, estimate->angular_velocity);
    now->setpoint = *self->setpoint;
    now->draw = (nx_noise){nx_random_bits(*self->noise, tick), self->noise->second};
    nx_watch_ground(&self->landing, estimate, *self->setpoint);
    nx_mask landing = nx_wants_to_land(&self->landing, *self->setpoint);
    learn(self, landing);
    state->spool = nx_spool_rotors(&self->ramp, &self->landing, estimate, *self->setpoint,
                                   self->attributes->max_descent, self->attributes->velocity_gain, state->spool);
    write_brief(self, centre, landing);

    nx_real age = nx_to_real(nx_int_sub(tick, state->planned)) * nx_lit(self->tick);
    nx_vec3 wanted = nx_add(nx_straight_velocity(&self->law, &now->brief, now->body.position, nx_lit(0)),
                            nx_swerve_at(&self->law, &state->plan, age));
    nx_vec3 thrust = nx_thrust_for(&self->law, &now->brief, nx_sub(wanted, now->body.velocity), nx_lit(0));
    nx_steer(&self->law, &now->brief, thrust, rotation, now->body.rate, state->spool * state->spool, self->controls);
    nx_mask stale = nx_at_most(nx_lit(1), (age + nx_lit(self->tick / 2)) * self->attributes->rate);
    state->due = nx_int_select(nx_or(stale, nx_is_zero(tick)), nx_int_lit(REPLAN), nx_int_lit(FORECAST));
}

#if NX_HOST
#include <math.h>
#include <nexus/peer.h>

static nx_status replan(mpc *self, size_t world, const nx_logger *logger, nx_error *error) {
    mpc_state *state = &self->state[world];
    float age = (float)(self->landing.world[world].tick - state->planned) * self->tick;
    nx_mpc_plan last = state->plan;
    for (int i = 0; i < NX_KNOTS; i++)
        state->plan.knots[i] = nx_swerve_at(&self->law, &last, age + (float)i / self->law.knot_rate);
    state->planned = self->landing.world[world].tick;
    NX_TRY(nx_find_plan(self->search, &self->situation[world], self->rotor_speeds + world * self->observer.rotors,
                        logger, &state->plan, &self->planned_cost[world], error));
    bool failed = !isfinite(self->planned_cost[world]);
    self->failed_solves[world] += failed;
    self->failures += failed;
    self->solves++;
    return NX_OK;
}

// A world that has ended, or that another's reset passes by, has nothing due.
static nx_status think(void *instance, nx_tick *tick, nx_error *error) {
    mpc *self = instance;
    for (size_t world = 0; world < tick->worlds; world++) {
        mpc_state *state = &self->state[world];
        const nx_situation *now = &self->situation[world];
        if (self->landing.world[world].ending != NX_FLYING)
            state->due = NOTHING;
        if (state->due == REPLAN)
            NX_TRY(replan(self, world, world == self->shown ? tick->logger : NULL, error));
        if (state->due != NOTHING)
            NX_TRY(nx_forecast_tick(&self->observer, &now->body, &now->disturbance,
                                    self->controls + world * self->law.mixer.channels,
                                    self->rotor_speeds + world * self->observer.rotors, &state->forecast, error));
        state->due = NOTHING;
    }
    if (*self->sizes.cost && self->failures && self->failures == self->solves)
        return nx_fail(error, NX_INVALID,
                       "%s.nexus:cost: %s is not finite for any plan from the start; keep it finite wherever the "
                       "vehicle may go",
                       self->prim, self->sizes.cost);
    return NX_OK;
}

static nx_status report(void *instance, nx_context *context, nx_error *error) {
    const mpc *self = instance;
    if (self->failures && self->failures < self->solves)
        nx_note(context, "%s: %lld of %lld solves found no plan of finite cost, and flew straight on", context->prim,
                (long long)self->failures, (long long)self->solves);
    return self->solves ? nx_set_figure(context, "mpc_failed_solves", self->failures, error) : NX_OK;
}

static nx_status check_sizes(const nx_mpc_sizes *sizes, const nx_build *build) {
    const double longest_step = 0.25; // s
    if (sizes->refined > sizes->samples)
        return nx_fail(build->error, NX_INVALID,
                       "%s.nexus:refined: it refines the best of nexus:samples, which is %d; give at most that many",
                       build->prim, sizes->samples);
    if (sizes->horizon / sizes->steps > longest_step)
        return nx_fail(build->error, NX_INVALID,
                       "%s.nexus:steps: %d are too few for a horizon of %g s; give at least %.0f", build->prim,
                       sizes->steps, sizes->horizon, ceil(sizes->horizon / longest_step));
    return NX_OK;
}

static nx_status build_mpc(void *instance, const nx_build *build) {
    mpc *self = instance;
    nx_mpc_tuning *tuning = build->attributes;
    nx_mpc_sizes *sizes = &self->sizes;
    NX_TRY(nx_check_controller(build, tuning->heading));
    NX_TRY(nx_build_mpc_law(&self->law, build));
    nx_choose_mpc_tuning(tuning, &self->law, build);
    if (isnan(sizes->horizon))
        sizes->horizon = fmin(fmax(2.5 / tuning->velocity_gain, 0.8), 4);
    NX_TRY(check_sizes(sizes, build));
    self->law.step = (float)(sizes->horizon / sizes->steps);
    self->law.knot_rate = (float)((NX_KNOTS - 1) / sizes->horizon);
    self->prim = build->prim;
    self->shown = nx_recorded_world(build);
    self->tick = (float)build->tick;
    for (int axis = 0; axis < 3; axis++)
        self->centre[axis] = (float)build->vehicle->centre[axis];
    self->trajectory = nx_find_trajectory(build);
    self->ramp = nx_ramp_of(&self->law.mixer, build);
    nx_build_landing(&self->landing, build);
    NX_TRY(nx_build_observer(&self->observer, &self->law.mixer, build));
    return nx_new_mpc_search(build, self->observer.model, &self->law, *sizes, &self->search);
}

#define COUNT(usd_name, member, usual, least, most, text)                                                              \
    {usd_name, NX_INT, offsetof(mpc, sizes.member), NX_DEFAULT(usual), NX_BETWEEN, least, most, .meaning = (text)}
#define REAL(usd_name, member, usual, ...)                                                                             \
    {usd_name, NX_FLOAT, offsetof(nx_mpc_tuning, member), NX_DEFAULT(usual), __VA_ARGS__}
#define GAIN(usd_name, member, text) REAL(usd_name, member, NX_AUTO, NX_POSITIVE, .unit = "1/s", .meaning = (text))

static const nx_attribute attributes[] = {
    COUNT("nexus:samples", samples, 64, 2, 1 << 24, "Plans that it rolls out each time."),
    COUNT("nexus:refined", refined, 16, 1, 1024, "The best of those, which it refines."),
    COUNT("nexus:iterations", iterations, 2, 0, 100, "Steps down the gradient for each of them."),
    COUNT("nexus:steps", steps, 20, 4, 500, "Of a rollout."),
    {"nexus:horizon", NX_DOUBLE, offsetof(mpc, sizes.horizon), NX_DEFAULT(NX_AUTO), NX_BETWEEN, 0.1, 20, .unit = "s",
     .meaning = "Of a rollout. By default 0.8, or more for a vehicle that is slow to respond."},
    {"nexus:cost", NX_STRING, offsetof(mpc, sizes.cost),
     .meaning = "The name or the path of a prim whose cost takes the place of the shipped one."},
    REAL("nexus:rate", rate, 50, NX_POSITIVE, .unit = "Hz", .meaning = "Of replanning, to the nearest whole tick."),
    REAL("nexus:spread", spread, NX_AUTO, NX_POSITIVE, .unit = "m/s",
         .meaning = "Standard deviation of the boldest samples' swerves."),
    REAL("nexus:margin", margin, NX_AUTO, NX_NOT_NEGATIVE, .unit = "m",
         .meaning = "What it tries to leave between its rotors' tips and a collider."),
    REAL("nexus:obstacleWeight", obstacle_weight, NX_AUTO, NX_NOT_NEGATIVE, .unit = "1/s^2",
         .meaning = "On the square of the margin that is lost, where that of the velocity's error has 1."),
    REAL("nexus:swerveWeight", swerve_weight, 0.02, NX_NOT_NEGATIVE, .meaning = "On the square of the swerve."),
    REAL("nexus:maxSpeed", max_speed, NX_AUTO, NX_POSITIVE, .unit = "m/s",
         .meaning = "Level speed toward a setpoint; at most 2 by default."),
    REAL("nexus:maxClimb", max_climb, NX_AUTO, NX_POSITIVE, .unit = "m/s", .meaning = "By default, nexus:maxSpeed."),
    REAL("nexus:maxDescent", max_descent, NX_AUTO, NX_POSITIVE, .unit = "m/s", .meaning = "At most 1.5 by default."),
    REAL("nexus:maxTilt", max_tilt, NX_AUTO, NX_BETWEEN, 0.01, 1.5, .unit = "rad",
         .meaning = "Of its thrust: 0.7 by default, or more where a reference needs it."),
    REAL("nexus:heading", heading, NX_AUTO, NX_BETWEEN, -2 * NX_PI, 2 * NX_PI, .unit = "rad",
         .meaning = "That it holds, from north toward west. By default, the one that it starts with."),
    REAL("nexus:forceGain", force_gain, NX_AUTO, NX_NOT_NEGATIVE, .unit = "1/s",
         .meaning = "How fast it learns a level force that its model lacks; a vertical one, twice as fast."),
    REAL("nexus:torqueGain", torque_gain, NX_AUTO, NX_NOT_NEGATIVE, .unit = "1/s",
         .meaning = "How fast it learns such a torque."),
    GAIN("nexus:positionGain", position_gain, "From the distance to its target to a velocity."),
    GAIN("nexus:velocityGain", velocity_gain, "From the velocity's error to an acceleration."),
    GAIN("nexus:attitudeGain", attitude_gain, "From the tilt's error to a rate."),
    GAIN("nexus:rateGain", rate_gain, "From that rate's error to an angular acceleration."),
    REAL("nexus:yawGain", yaw_gain, NX_AUTO, NX_NOT_NEGATIVE, .unit = "1/s",
         .meaning = "From the heading's error to a yaw rate."),
    REAL("nexus:yawRateGain", yaw_rate_gain, NX_AUTO, NX_NOT_NEGATIVE, .unit = "1/s",
         .meaning = "From that rate's error to an angular acceleration."),
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(mpc, attributes)},
    NX_LANDING_PORTS(mpc),
    {NX_NOISE(mpc, noise)},
    {NX_INPUT(mpc, estimate, nx_pose_twist_type)},
    {NX_INPUT(mpc, setpoint, nx_position_type)},
    {NX_INPUT(mpc, reference, nx_reference_type), .optional = true},
    {NX_STATE(mpc, situation)},
    {NX_STATE(mpc, state)},
    {NX_STATE(mpc, rotor_speeds), .count = NX_MEMBER(mpc, observer.rotors)},
    {NX_OUTPUT(mpc, controls, nx_real_type), .count = NX_MEMBER(mpc, law.mixer.channels)},
    {NX_OUTPUT(mpc, planned_cost, nx_real_type)},
    {NX_OUTPUT(mpc, failed_solves, nx_count_type)},
};
static const nx_stage stages[] = {{.name = "begin", .kernel = &begin_mpc, .phase = NX_RESET},
                                  {.name = "fly", .kernel = &fly_mpc},
                                  {.name = "think", .host = think}};
static const nx_lifecycle lifecycle = {.close = report};
const nx_component nx_mpc = {
    .schema = "NexusMpcAPI",
    .name = "mpc",
    .applies_to = "Scope",
    .meaning = "Flies round the scene's colliders, by sampling plans and refining the best. Its defaults come from the "
               "authored vehicle, and the receipt lists them.",
    .role = NX_ROLE_CONTROLLER,
    .size = sizeof(mpc),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_mpc,
    .guidance = "NexusMissionAPI",
    .lifecycle = &lifecycle,
};
#endif
