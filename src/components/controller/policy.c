// Flies a policy. In each of its steps it observes and runs the network, and in each tick it acts.
#include "policy.h"

#include "action.h"
#include "cascade.h"

#include <nexus/trajectory.h>

typedef struct policy_attributes {
    nx_real rate, reach;
} policy_attributes;

typedef struct policy_state {
    nx_vec3 integral;
    nx_real spool;
} policy_state;

typedef struct pilot {
    const policy_attributes *attributes;
    const char *path;
    nx_world *world;
    const nx_pose_twist *estimate;
    const nx_vec3 *setpoint;
    const nx_reference *reference; // or null
    const nx_real *observation;    // the task's, or null
    nx_real *seen;                 // what a host stage's network takes
    nx_real *action, *controls;
    policy_state *state;
    nx_landing landing;
    nx_ramp ramp;
    nx_actor actor;
    size_t task_observations, seen_count, layer_count;
    const nx_dense *layers[NX_MAX_LAYERS];
    nx_activation activations[NX_MAX_LAYERS];
    nx_network network;
} pilot;

// ---- With the conventions of a task ----

// A policy knows the gaps that it was trained on, in free air. So it aims at a point within reach, which leads it
// clear of the ground first, and down to it gently.
NX_INLINE nx_vec3 aim(const pilot *self) {
    nx_vec3 position = self->estimate->position, gap = nx_sub(*self->setpoint, position);
    nx_real reach = self->attributes->reach, over_ground = position.z - nx_landed_below(&self->landing);
    nx_real share = reach / nx_sqrt(nx_max(nx_dot(gap, gap), reach * reach));
    nx_real level = share * nx_level_share(over_ground, gap.z);
    nx_real rise = nx_max(gap.z * share, nx_min(gap.z, reach * nx_lit(0.5f)));
    nx_real gentle = nx_fma(nx_max(over_ground, nx_lit(0)), nx_lit(-0.3f), nx_lit(-0.08f));
    rise = nx_select(nx_wants_to_land(&self->landing, *self->setpoint), nx_max(gentle, -reach), rise);
    return nx_add(position, nx_vec(gap.x * level, gap.y * level, rise));
}

NX_INLINE void observe(const pilot *self, nx_real *seen) {
    for (size_t i = 0; i < self->task_observations; i++)
        seen[i] = self->observation[i];
    if (self->task_observations)
        return;
    nx_vec3 *integral = &self->state->integral;
    *integral = nx_vec_select(nx_less(self->state->spool, nx_lit(1)), nx_vec_zero(), *integral);
    nx_pose_twist relative = *self->estimate; // a goal that moves steadily is at rest in its own frame
    if (self->reference)
        relative.linear_velocity = nx_sub(relative.linear_velocity, self->reference->velocity);
    nx_observe_goal(&relative, aim(self), nx_lit(1) / self->attributes->rate, integral, seen);
    nx_observe_action(self->action, self->actor.actions, seen + NX_GOAL_OBSERVATIONS);
}

NX_KERNEL(begin_policy, pilot) { self->state->spool = nx_lit(self->ramp.first); }

NX_KERNEL(think_policy, pilot) {
    nx_real values[NX_MAX_DENSE_WIDTH], sums[NX_MAX_DENSE_WIDTH];
    observe(self, values);
    for (size_t layer = 0; layer < self->layer_count; layer++) {
        nx_run_dense(self->layers[layer], values, sums);
        for (int i = 0; i < self->layers[layer]->search.found_count; i++)
            values[i] = nx_activate(self->activations[layer], sums[i]);
    }
    for (size_t i = 0; i < self->actor.actions; i++)
        self->action[i] = values[i];
}

NX_KERNEL(observe_for_host, pilot) { observe(self, self->seen); }

NX_KERNEL(act_on_policy, pilot) {
    nx_check_action(&self->actor, self->action, self->world);
    nx_act(&self->actor, self->action, self->estimate, self->controls);
    if (self->task_observations)
        return;
    nx_watch_ground(&self->landing, self->estimate, *self->setpoint);
    self->state->spool = nx_spool_rotors(&self->ramp, &self->landing, self->estimate, *self->setpoint, nx_lit(1),
                                         nx_lit(3), self->state->spool);
    for (size_t i = 0; i < self->actor.mixer.rotors; i++) {
        nx_real *command = &self->controls[self->actor.mixer.rows[i].channel];
        *command = *command * self->state->spool;
    }
}

// ---- With those of nexus-rl ----

NX_KERNEL(observe_for_rl, pilot) {
    const nx_pose_twist *estimate = self->estimate;
    nx_mat3 rotation = nx_rotation(estimate->orientation);
    nx_put_vector(self->seen, nx_transposed_times(rotation, estimate->linear_velocity));
    nx_put_vector(self->seen + 3, nx_transposed_times(rotation, estimate->angular_velocity));
    nx_put_vector(self->seen + 6, nx_scale(rotation.z, nx_lit(-1)));
    nx_put_vector(self->seen + 9, nx_transposed_times(rotation, nx_sub(*self->setpoint, estimate->position)));
    nx_observe_action(self->action, self->actor.actions, self->seen + 12);
}

NX_KERNEL(act_for_rl, pilot) {
    nx_check_action(&self->actor, self->action, self->world);
    nx_real action[4], half_thrust = nx_lit(1.9f / 2 * self->actor.gravity);
    nx_observe_action(self->action, NX_COUNT(action), action);
    nx_vec3 rate = nx_transposed_times(nx_rotation(self->estimate->orientation), self->estimate->angular_velocity);
    nx_vec3 wanted = nx_scale(nx_vec(action[1], action[2], action[3]), nx_lit(6));
    nx_mix(&self->actor.mixer, nx_fma(action[0], half_thrust, half_thrust), nx_scale(nx_sub(wanted, rate), nx_lit(3)),
           self->controls);
}

#if NX_HOST
#include <math.h>
#include <nexus/authored.h>
#include <string.h>

static nx_status run_network(void *instance, nx_tick *tick, nx_error *error) {
    const pilot *self = instance;
    return self->network.run(self->network.self, self->seen, self->action, tick->worlds, error);
}

static nx_status check_text(const nx_build *build, const char *what, const char *its, const char *ours) {
    const nx_policy_choice *choice = build->context;
    if (strcmp(its, ours) == 0)
        return NX_OK;
    return nx_fail(
        build->error, NX_INVALID,
        "%s: its %s is \"%s\", and this flight's is \"%s\"; fly it as it was trained, or train one for this flight",
        choice->path, what, its, ours);
}

// Against the run's task; with none, against goto, which any guidance can stand in for.
static nx_status check_conventions(pilot *self, const nx_build *build) {
    const nx_policy_choice *choice = build->context;
    const nx_conventions *its = &choice->policy.conventions;
    nx_conventions ours;
    if (nx_task_conventions(build, &ours))
        self->task_observations = ours.observations;
    else if (strcmp(its->task, "goto") != 0)
        return nx_fail(build->error, NX_INVALID, "%s: it observes the task %s; add --task %s", choice->path, its->task,
                       its->task);
    else
        ours = nx_conventions_of("goto", 0, its->action_kind, build->vehicle, its->rate);
    NX_TRY(check_text(build, "task", its->task, ours.task));
    if (its->action_kind != ours.action_kind)
        return nx_fail(build->error, NX_INVALID,
                       "%s: its actions are %s, and the task's are %s; add --set %s.nexus:action=%s", choice->path,
                       nx_action_kinds[its->action_kind], nx_action_kinds[ours.action_kind], ours.task,
                       nx_action_kinds[its->action_kind]);
    if (its->actions != ours.actions || its->observations != ours.observations)
        return nx_fail(
            build->error, NX_INVALID,
            "%s: it takes %zu observations to %zu actions, and %s needs %zu and %zu; train one for this vehicle",
            choice->path, its->observations, its->actions, build->vehicle->prim, ours.observations, ours.actions);
    if (its->rate != ours.rate)
        return nx_fail(build->error, NX_INVALID,
                       "%s: its rate is %g Hz, and the task's is %g; add --set %s.nexus:rate=%g", choice->path,
                       its->rate, ours.rate, ours.task, its->rate);
    NX_TRY(check_text(build, "observation", its->observation, ours.observation));
    return check_text(build, "action", its->action, ours.action);
}

static nx_status take_choice(pilot *self, const nx_build *build) {
    const nx_policy_choice *choice = build->context;
    float *rate = &((policy_attributes *)build->attributes)->rate, wanted = choice->policy.conventions.rate;
    double ticks = 1 / (wanted * build->tick);
    nx_fall_back(rate, wanted);
    if (*rate != wanted)
        return nx_fail(build->error, NX_INVALID, "%s.nexus:rate: %s runs at %g Hz; leave it out", build->prim,
                       choice->path, wanted);
    if (fabs(ticks - round(ticks)) > 1e-4 * ticks)
        return nx_fail(build->error, NX_INVALID, "--dt %g: %s takes a step every %g s; give a tick that divides that",
                       build->tick, choice->path, 1 / wanted);
    if (!self->task_observations && !nx_authored_writer(build, "setpoint").prim)
        return nx_fail(build->error, NX_INVALID, "%s: it flies to a setpoint, and nothing writes one; give a guidance",
                       build->prim);
    self->network = choice->network;
    self->seen_count = choice->policy.conventions.observations;
    return NX_OK;
}

static nx_status build_policy(void *instance, const nx_build *build) {
    pilot *self = instance;
    const nx_policy *policy = &((const nx_policy_choice *)build->context)->policy;
    NX_TRY(check_conventions(self, build));
    NX_TRY(take_choice(self, build));
    NX_TRY(nx_build_actor(&self->actor, policy->conventions.action_kind, build));
    if (!self->task_observations)
        nx_build_landing(&self->landing, build);
    self->ramp = nx_ramp_of(&self->actor.mixer, build);
    self->layer_count = policy->layer_count;
    for (size_t i = 0; i < policy->layer_count; i++) {
        self->activations[i] = policy->layers[i].activation;
        NX_TRY(nx_add_dense(build, &policy->layers[i], &self->layers[i]));
    }
    return NX_OK;
}

static nx_status build_for_rl(void *instance, const nx_build *build) {
    pilot *self = instance;
    NX_TRY(take_choice(self, build));
    self->actor.actions = nx_rl_conventions.actions;
    self->actor.gravity = (float)nx_gravity_size(build->scene);
    return nx_build_rl_mixer(&self->actor.mixer, ((const nx_policy_choice *)build->context)->airframe_inertia, build);
}

static const nx_attribute attributes[] = {
    {NX_POLICY_ATTRIBUTE, NX_STRING, offsetof(pilot, path),
     .meaning = "The path of its file, unless --policy gives one. By default, the vehicle's bundled policy."},
    {"nexus:rate", NX_FLOAT, offsetof(policy_attributes, rate), NX_DEFAULT(NX_AUTO), NX_POSITIVE, .unit = "Hz",
     .meaning = "Steps a second, which the policy fixes."},
    {"nexus:reach", NX_FLOAT, offsetof(policy_attributes, reach), NX_DEFAULT(2), NX_POSITIVE, .unit = "m",
     .meaning = "It observes a farther setpoint as this far, which sets its cruising speed. A task, or a policy of "
                "nexus-rl, ignores it."},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(pilot, attributes)},
    {NX_WORLD(pilot, world)},
    {NX_INPUT(pilot, estimate, nx_pose_twist_type)},
    {NX_INPUT(pilot, setpoint, nx_position_type), .optional = true},
    {NX_INPUT(pilot, reference, nx_reference_type), .optional = true},
    {NX_INPUT(pilot, observation, nx_real_type), .optional = true, .count = NX_MEMBER(pilot, task_observations)},
    {NX_STATE(pilot, state)},
    NX_LANDING_PORTS(pilot),
    {NX_OUTPUT(pilot, action, nx_real_type), .count = NX_MEMBER(pilot, actor.actions)},
    {NX_OUTPUT(pilot, controls, nx_real_type), .count = NX_MEMBER(pilot, actor.mixer.channels)},
    {NX_STATE(pilot, seen), .count = NX_MEMBER(pilot, seen_count)}, // last, as a host stage alone needs it
};

#define BEGIN {.name = "begin", .kernel = &begin_policy, .phase = NX_RESET}
#define EACH_STEP(stage, ...) {.name = (stage), __VA_ARGS__, .rate = "nexus:rate"}
static const nx_stage device_stages[] = {
    BEGIN, EACH_STEP("think", .kernel = &think_policy), {.name = "act", .kernel = &act_on_policy}};
static const nx_stage hosted_stages[] = {BEGIN,
                                         EACH_STEP("observe", .kernel = &observe_for_host),
                                         EACH_STEP("think", .host = run_network),
                                         {.name = "act", .kernel = &act_on_policy}};
static const nx_stage rl_stages[] = {EACH_STEP("observe", .kernel = &observe_for_rl),
                                     EACH_STEP("think", .host = run_network),
                                     {.name = "act", .kernel = &act_for_rl}};

#define POLICY(its_stages, its_ports, its_build)                                                                       \
    {.schema = "NexusPolicyAPI",                                                                                       \
     .name = "policy",                                                                                                 \
     .applies_to = "Scope",                                                                                            \
     .meaning = "Flies a trained network; see policies.md.",                                                           \
     .role = NX_ROLE_CONTROLLER,                                                                                       \
     .size = sizeof(pilot),                                                                                            \
     NX_TABLE(attribute, attributes),                                                                                  \
     .ports = ports,                                                                                                   \
     .port_count = (its_ports),                                                                                        \
     NX_TABLE(stage, its_stages),                                                                                      \
     .build = (its_build),                                                                                             \
     .guidance = "NexusMissionAPI"}
const nx_component nx_policy_controller = POLICY(device_stages, NX_COUNT(ports) - 1, build_policy);
const nx_component nx_hosted_policy = POLICY(hosted_stages, NX_COUNT(ports), build_policy);
const nx_component nx_rl_policy = POLICY(rl_stages, NX_COUNT(ports), build_for_rl);
#endif
