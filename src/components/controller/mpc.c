// Model-predictive control by sampling. In each tick it sums up its situation and follows its plan; the host then
// forecasts the next tick, and finds a new plan when one is due. A world holds all that lasts.
#include "mpc_search.h"

#include <nexus/landing.h>
#include <nexus/trajectory.h>

#define TOUCHDOWN_SPEED 0.3f // m/s

enum work { NOTHING, FORECAST, REPLAN }; // for the host; the last is both

typedef struct mpc_state {
    nx_plan plan;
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
    size_t rotors, shown; // the second is the world whose horizon is logged
    float tick, mass, centre[3], inertia[3][3], first_spool, spool_step;
    const char *prim;
    nx_mpc_law law;
    nx_mpc_sizes sizes;
    struct nx_mpc_search *search;
} mpc;

NX_KERNEL(begin_mpc, mpc) { self->state->spool = nx_lit(self->first_spool); }

// What the last forecast missed is the work of a force and a torque that the model lacks. On the ground that would be
// the ground's own push, so it forgets both until the rotors are up to speed.
NX_INLINE void learn(const mpc *self, nx_mask landing) {
    nx_situation *now = self->situation;
    nx_brief *brief = &now->brief;
    const nx_forecast *forecast = &self->state->forecast;
    nx_real gain = self->attributes->learning_gain;
    nx_vec3 push = nx_add(
        brief->push, nx_each_times(nx_sub(now->velocity, forecast->velocity), nx_vec(gain, gain, gain * nx_lit(2))));
    nx_vec3 twist = nx_add_scaled(brief->twist, nx_sub(now->rate, forecast->rate), nx_select(landing, nx_lit(0), gain));
    nx_mask spooling = nx_less(self->state->spool, nx_lit(1));
    brief->push = nx_vec_select(spooling, nx_vec_zero(), push);
    brief->twist = nx_vec_select(spooling, nx_vec_zero(), twist);
    now->disturbance =
        (nx_disturbance){nx_scale(brief->push, nx_lit(self->mass)), nx_times(nx_mat_lit(self->inertia), brief->twist)};
}

NX_INLINE void spool_rotors(const mpc *self) {
    nx_real spool = self->state->spool;
    nx_mask landed = nx_has_landed(&self->landing, self->estimate, *self->setpoint, nx_lit(-TOUCHDOWN_SPEED),
                                   self->attributes->velocity_gain, nx_equal(spool, nx_lit(0)));
    self->state->spool = nx_select(landed, nx_lit(0), nx_min(spool + nx_lit(self->spool_step), nx_lit(1)));
}

// A quartic that is the reference to the second order now, and has its position and velocity at the horizon.
NX_INLINE void fit_course(const mpc *self, nx_brief *brief) {
    const nx_reference *now = self->reference;
    float horizon = (float)self->sizes.horizon, cube = horizon * horizon * horizon;
    nx_real time = nx_lit(horizon);
    nx_reference then = nx_reference_ahead(self->trajectory, now, time);
    brief->course[0] = now->velocity;
    brief->course[1] = now->acceleration;
    brief->course[2] = brief->course[3] = nx_vec_zero();
    nx_vec3 short_by = nx_sub(nx_sub(then.position, now->position), nx_course_at(brief, 0, time));
    nx_vec3 slow_by = nx_scale(nx_sub(then.velocity, nx_course_at(brief, 1, time)), time);
    brief->course[2] = nx_scale(nx_add_scaled(slow_by, short_by, nx_lit(-4)), nx_lit(-6 / cube));
    brief->course[3] = nx_scale(nx_add_scaled(slow_by, short_by, nx_lit(-3)), nx_lit(24 / (cube * horizon)));
    brief->turning = now->heading_rate;
}

NX_INLINE void write_brief(const mpc *self, nx_vec3 centre, nx_mask landing) {
    const nx_mpc_tuning *tuning = self->attributes;
    nx_brief *brief = &self->situation->brief;
    nx_sine_cosine heading = nx_sin_cos(self->law.tracks ? self->reference->heading : tuning->heading);
    nx_sine_cosine tilt = nx_sin_cos(tuning->max_tilt);
    nx_real clear = nx_lit(self->law.reach) + tuning->margin;
    nx_real sinking = self->situation->position.z - nx_lit(TOUCHDOWN_SPEED) / tuning->position_gain;
    brief->tuning = *tuning;
    brief->target = nx_add(*self->setpoint, centre);
    brief->target.z = nx_select(landing, nx_min(brief->target.z, sinking), brief->target.z);
    brief->lowest = nx_select(landing, nx_landed_below(&self->landing) + clear, nx_lit(-1e9f));
    if (self->law.tracks)
        fit_course(self, brief);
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
    now->position = nx_add(estimate->position, centre);
    now->attitude = estimate->orientation;
    now->velocity = estimate->linear_velocity;
    now->rate = nx_transposed_times(rotation, estimate->angular_velocity);
    now->setpoint = *self->setpoint;
    now->draw = (nx_noise){nx_random_bits(*self->noise, tick), self->noise->second};
    nx_watch_ground(&self->landing, estimate, *self->setpoint);
    nx_mask landing = nx_wants_to_land(&self->landing, *self->setpoint);
    learn(self, landing);
    spool_rotors(self);
    write_brief(self, centre, landing);

    nx_real age = nx_to_real(nx_int_sub(tick, state->planned)) * nx_lit(self->tick);
    nx_vec3 wanted = nx_add(nx_straight_velocity(&self->law, &now->brief, now->position, nx_lit(0)),
                            nx_swerve_at(&self->law, &state->plan, age));
    nx_vec3 thrust = nx_thrust_for(&self->law, &now->brief, nx_sub(wanted, now->velocity), nx_lit(0));
    nx_steer(&self->law, &now->brief, thrust, rotation, now->rate, state->spool * state->spool, self->controls);
    nx_mask stale = nx_at_most(nx_lit(1), (age + nx_lit(self->tick / 2)) * self->attributes->rate);
    state->due = nx_int_select(nx_or(stale, nx_is_zero(tick)), nx_int_lit(REPLAN), nx_int_lit(FORECAST));
}

#if NX_HOST
#include <math.h>

static nx_status replan(const mpc *self, size_t world, const nx_logger *logger, nx_error *error) {
    mpc_state *state = &self->state[world];
    float age = (float)(self->landing.world[world].tick - state->planned) * self->tick;
    nx_plan last = state->plan;
    for (int i = 0; i < NX_KNOTS; i++)
        state->plan.knots[i] = nx_swerve_at(&self->law, &last, age + (float)i / self->law.knot_rate);
    state->planned = self->landing.world[world].tick;
    NX_TRY(nx_find_plan(self->search, &self->situation[world], self->rotor_speeds + world * self->rotors, logger,
                        &state->plan, &self->planned_cost[world], error));
    if (*self->sizes.cost && !isfinite(self->planned_cost[world]))
        return nx_fail(error, NX_INVALID,
                       "%s.nexus:cost: %s is not finite for any plan at t = %g; keep it finite wherever the vehicle "
                       "may go",
                       self->prim, self->sizes.cost, (double)state->planned * self->tick);
    return NX_OK;
}

// A world that has ended, or that another's reset passes by, has nothing due.
static nx_status think(void *instance, nx_tick *tick, nx_error *error) {
    const mpc *self = instance;
    for (size_t world = 0; world < tick->worlds; world++) {
        mpc_state *state = &self->state[world];
        if (self->landing.world[world].ending != NX_FLYING)
            state->due = NOTHING;
        if (state->due == REPLAN)
            NX_TRY(replan(self, world, world == self->shown ? tick->logger : NULL, error));
        if (state->due != NOTHING)
            NX_TRY(nx_forecast_tick(self->search, &self->situation[world],
                                    self->controls + world * self->law.mixer.channels,
                                    self->rotor_speeds + world * self->rotors, &state->forecast, error));
        state->due = NOTHING;
    }
    return NX_OK;
}

static void fill_in(nx_real *attribute, double value) { *attribute = isnan(*attribute) ? (float)value : *attribute; }

// A rotor with no radius is taken to fill half the way to the centre.
static double reach_of(const nx_vehicle *vehicle) {
    double reach = 0;
    for (const nx_rotor *rotor = vehicle->rotors; rotor < vehicle->rotors + vehicle->rotor_count; rotor++) {
        double arm = sqrt(rotor->position[0] * rotor->position[0] + rotor->position[1] * rotor->position[1]);
        reach = fmax(reach, arm + (rotor->radius > 0 ? rotor->radius : arm / 2));
    }
    return reach;
}

// A model's substep is about as long as the rotors' lag, and at least 12.5 ms. The rate loop must be calm there too.
static void choose_tuning(nx_mpc_tuning *tuning, const mpc *self, const nx_build *build) {
    const nx_mpc_law *law = &self->law;
    const nx_mixer *mixer = &law->mixer;
    double gravity = nx_gravity_size(build->scene), authority = fminf(mixer->authority[0], mixer->authority[1]);
    fill_in(&tuning->rate_gain, fmin(0.5 / (fmax(mixer->hover.lag, 0.015) + build->tick), 3 * sqrt(authority)));
    fill_in(&tuning->attitude_gain, tuning->rate_gain / 2.5);
    fill_in(&tuning->velocity_gain, tuning->attitude_gain / 2.4);
    fill_in(&tuning->position_gain, tuning->velocity_gain / 2.2);
    fill_in(&tuning->learning_gain, tuning->velocity_gain * 0.7);
    // A change of the rotors' speeds yaws it at once. That kick comes a substep late in a model, and must not ring.
    double kick = mixer->hover.yaw_kick;
    fill_in(&tuning->yaw_rate_gain, fmin(tuning->rate_gain / 3, (kick < 0 ? 0.3 : 0.8) / fabs(kick)));
    fill_in(&tuning->yaw_gain, fmin(tuning->yaw_rate_gain * 0.6, sqrt((double)law->most_yaw)));
    double braking = fmin(gravity / 2, sqrt(law->most_lift * law->most_lift - gravity * gravity));
    fill_in(&tuning->max_speed, fmin(fmax(braking / tuning->velocity_gain * 1.5, 0.3), 2));
    fill_in(&tuning->max_descent, fmin(fmax((law->most_lift - gravity) / tuning->velocity_gain, 0.3), 1.5));
    fill_in(&tuning->spread, tuning->max_speed * 0.75);
    fill_in(&tuning->margin, 0.06 + 0.15 * law->reach);
    fill_in(&tuning->obstacle_weight, 4 * pow(tuning->max_speed / fmax(tuning->margin, 0.02), 2));
    fill_in(&tuning->max_tilt, self->trajectory ? fmin(fmax(self->trajectory->top_tilt + 0.3, 0.7), 1.5) : 0.7);
    fill_in(&tuning->heading, nx_start_heading(build->vehicle));
}

static nx_status describe_vehicle(mpc *self, const nx_build *build) {
    const nx_vehicle *vehicle = build->vehicle;
    nx_mpc_law *law = &self->law;
    NX_TRY(nx_build_mixer(&law->mixer, build));
    double gravity = nx_gravity_size(build->scene);
    for (int axis = 0; axis < 3; axis++) {
        law->gravity[axis] = (float)build->scene->gravity[axis];
        self->centre[axis] = (float)vehicle->centre[axis];
        for (int other = 0; other < 3; other++)
            self->inertia[axis][other] = (float)vehicle->inertia[axis][other];
    }
    law->obstacles = build->scene->obstacles;
    law->least_lift = (float)fmax(0.2 * gravity, 0.01);
    law->most_lift = (float)(0.1 * gravity + 0.9 * law->mixer.most_lift);
    law->most_yaw = 0.3f * law->mixer.authority[2];
    law->reach = (float)reach_of(vehicle);
    law->standing = (float)(vehicle->standing_height - vehicle->centre[2]);
    self->rotors = vehicle->rotor_count;
    self->tick = (float)build->tick;
    self->mass = (float)vehicle->mass;
    nx_build_landing(&self->landing, build);
    self->trajectory = nx_find_trajectory(build);
    law->tracks = self->trajectory != NULL;
    self->spool_step = (float)fmin(build->tick / law->mixer.hover.spool_time, 1);
    self->first_spool = vehicle->in_the_air ? 1 - self->spool_step / 2 : 0;
    return NX_OK;
}

static nx_status check_sizes(const nx_mpc_sizes *sizes, const nx_build *build) {
    const double coarsest_tick = 0.02, longest_step = 0.25; // s
    if (build->tick > coarsest_tick * 1.000001)
        return nx_fail(build->error, NX_INVALID, "--dt %g: that is too coarse for %s to keep upright; give at most %g",
                       build->tick, build->prim, coarsest_tick);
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
    NX_TRY(describe_vehicle(self, build));
    if (self->trajectory && !isnan(tuning->heading))
        return nx_fail(build->error, NX_INVALID,
                       "%s.nexus:heading: it follows the heading of the reference; give the guidance this attribute",
                       build->prim);
    choose_tuning(tuning, self, build);
    if (isnan(sizes->horizon))
        sizes->horizon = fmin(fmax(2.5 / tuning->velocity_gain, 0.8), 4);
    NX_TRY(check_sizes(sizes, build));
    self->law.step = (float)(sizes->horizon / sizes->steps);
    self->law.knot_rate = (float)((NX_KNOTS - 1) / sizes->horizon);
    self->prim = build->prim;
    self->shown = nx_recorded_world(build);
    return nx_new_mpc_search(build, &self->law, *sizes, &self->search);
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
         .meaning = "At which it heads for a setpoint; at most 2 by default."),
    REAL("nexus:maxDescent", max_descent, NX_AUTO, NX_POSITIVE, .unit = "m/s", .meaning = "At most 1.5 by default."),
    REAL("nexus:maxTilt", max_tilt, NX_AUTO, NX_BETWEEN, 0.01, 1.5, .unit = "rad",
         .meaning = "Of its thrust: 0.7 by default, or more where a reference needs it."),
    REAL("nexus:heading", heading, NX_AUTO, NX_BETWEEN, -2 * NX_PI, 2 * NX_PI, .unit = "rad",
         .meaning = "That it holds, from north toward west. By default, the one that it starts with."),
    REAL("nexus:learningGain", learning_gain, NX_AUTO, NX_NOT_NEGATIVE, .unit = "1/s",
         .meaning = "How fast it learns a force or a torque that its model lacks; a vertical force, twice as fast."),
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
    {NX_STATE(mpc, rotor_speeds), .count = NX_MEMBER(mpc, rotors)},
    {NX_OUTPUT(mpc, controls, nx_real_type), .count = NX_MEMBER(mpc, law.mixer.channels)},
    {NX_OUTPUT(mpc, planned_cost, nx_real_type)},
};
static const nx_stage stages[] = {{.name = "begin", .kernel = &begin_mpc, .phase = NX_RESET},
                                  {.name = "fly", .kernel = &fly_mpc},
                                  {.name = "think", .host = think}};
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
};
#endif
