// Writing a task: what an agent observes, what it earns, and how its episodes start and end. docs/tasks.md tells more.
//
// A task is a component of NX_ROLE_TASK. It takes the guidance's place, and acts once a *step*: at its nexus:rate,
// and in the start pass. Its signals are:
//   `observation`  an array of reals, from the `estimate`;
//   `score`        see nx_score;
//   `start`        optional, from an NX_RESET stage; see nx_start;
//   `setpoint`     optional, so that a position controller can fly it too;
//   `action`       an optional input: the array of reals that the controller flew in this step.
// The controller `agent` flies whatever a script or an environment (<nexus/environment.h>) writes to its `action`.
#ifndef NEXUS_TASK_H
#define NEXUS_TASK_H

#include <nexus/obstacles.h>
#include <nexus/signals.h>
#include <nexus/vehicle.h>

// ---- Actions ----

// Each number is clipped to -1..1, and all zeros hover the authored vehicle.
typedef enum nx_action_kind {
    NX_ACTION_RATES,  // thrust from 0 to twice the weight; then body rates, as shares of the two below
    NX_ACTION_MOTORS, // one for each rotor: its command, from a hover's to as far either side as 0..1 allows
} nx_action_kind;

#define NX_TOP_TILT_RATE 6.f // rad/s
#define NX_TOP_YAW_RATE 2.f

// A NaN gives 0.
NX_INLINE nx_real nx_clip_action(nx_real value) {
    return nx_select(nx_equal(value, value), nx_clamp_size(value, nx_lit(1)), nx_lit(0));
}

// ---- Episodes ----

// Where an episode begins. The rotors then turn as in a hover of the authored vehicle.
typedef struct nx_start {
    nx_vec3 position; // of the base limb's centre of mass, world axes
    nx_quat attitude; // vehicle frame to world
    nx_vec3 velocity; // world axes
} nx_start;

typedef struct nx_score {
    nx_real reward;   // of the last step
    nx_real earned;   // in this episode
    nx_int success;   // 1 where it has finished at its aim; never after a crash or an escape
    nx_int truncated; // 1 where it ended for want of time, and for no other reason
} nx_score;

// The attributes that every task has. They lead the struct behind its NX_ATTRIBUTES port, as its member `task`.
typedef struct nx_task_attributes {
    nx_real rate, duration;
} nx_task_attributes;

// What a task's instance holds as its member `task`. nx_build_task fills it in.
typedef struct nx_task {
    nx_world *world;
    nx_score *score;
    const nx_real *action; // null under a controller that has none
    size_t actions;
    int action_kind;
    float tick; // s
} nx_task;

// s since the episode began.
NX_INLINE nx_real nx_episode_time(const nx_task *task) { return nx_to_real(task->world->tick) * nx_lit(task->tick); }

// Call it last in each step, after any nx_end_world. `at_aim` is a success if the episode finishes in this step. The
// start pass earns nothing.
NX_INLINE void nx_score_step(const nx_task *task, nx_real duration, nx_real reward, nx_mask at_aim) {
    nx_mask flying = nx_is_zero(task->world->ending);
    nx_mask late = nx_less(duration, nx_episode_time(task) + nx_lit(task->tick / 2));
    nx_real paid = nx_select(nx_is_zero(task->world->tick), nx_lit(0), reward);
    nx_end_world(task->world, late, NX_FINISHED);
    nx_mask success = nx_and(at_aim, nx_int_equal(task->world->ending, nx_int_lit(NX_FINISHED)));
    *task->score = (nx_score){paid, task->score->earned + paid, nx_flag(success), nx_flag(nx_and(flying, late))};
}

// ---- Observing a goal ----

// All in body axes, and followed by the last clipped action:
//   0..2    velocity, in 2 m/s
//   3..5    body rates, in 4 rad/s
//   6..8    down: (0, 0, 1) when level
//   9..11   the gap to the goal, in m, shortened smoothly to under NX_GAP_LIMIT
//   12..14  the gap's integral, which gathers near the goal alone and stays within 1 along each of the world's axes
enum { NX_GOAL_OBSERVATIONS = 15 };
#define NX_GAP_LIMIT 2.f
#define NX_GOAL_OBSERVATION "velocity[3]/2 rate[3]/4 down[3] gap[3]<2 integral[3]"

// Smoothly, to under NX_GAP_LIMIT.
NX_INLINE nx_vec3 nx_shorten_gap(nx_vec3 gap) {
    nx_real square = nx_fma(nx_dot(gap, gap), nx_lit(1 / (NX_GAP_LIMIT * NX_GAP_LIMIT)), nx_lit(1));
    return nx_scale(gap, nx_lit(1) / nx_sqrt(square));
}

// Once a step of `interval` s. `integral` is the caller's state, in world axes.
NX_INLINE void nx_observe_goal(const nx_pose_twist *estimate, nx_vec3 goal, nx_real interval, nx_vec3 *integral,
                               nx_real observation[NX_GOAL_OBSERVATIONS]) {
    nx_mat3 rotation = nx_rotation(estimate->orientation);
    nx_vec3 gap = nx_sub(goal, estimate->position);
    nx_real one = nx_lit(1), weight = interval * nx_lit(2) / nx_fma(nx_dot(gap, gap), nx_lit(8), one);
    nx_vec3 sum = nx_add_scaled(*integral, gap, weight);
    *integral = nx_vec(nx_clamp_size(sum.x, one), nx_clamp_size(sum.y, one), nx_clamp_size(sum.z, one));
    nx_put_vector(observation, nx_scale(nx_transposed_times(rotation, estimate->linear_velocity), nx_lit(0.5f)));
    nx_put_vector(observation + 3, nx_scale(nx_transposed_times(rotation, estimate->angular_velocity), nx_lit(0.25f)));
    nx_put_vector(observation + 6, nx_scale(rotation.z, -one));
    nx_put_vector(observation + 9, nx_transposed_times(rotation, nx_shorten_gap(gap)));
    nx_put_vector(observation + 12, nx_transposed_times(rotation, *integral));
}

// `action` may be null, for zeros.
NX_INLINE void nx_observe_action(const nx_real *action, size_t count, nx_real *observation) {
    for (size_t i = 0; i < count; i++)
        observation[i] = action ? nx_clip_action(action[i]) : nx_lit(0);
}

// ---- Declaring one ----

NX_API const nx_type nx_start_type, nx_score_type;
NX_API const char *const nx_action_kinds[]; // "rates", "motors", null

// The numbers in one action.
NX_API size_t nx_action_count(nx_action_kind kind, const nx_vehicle *vehicle);
// Call it first in the task's build.
NX_API void nx_build_task(nx_task *task, const nx_build *build);

// What a policy must agree with to fly a task. A policy file carries it.
typedef struct nx_conventions {
    char task[64];         // "goto"
    char observation[256]; // its parts in order, each with its length and scale; of a plugin's task, the length alone
    char action[384];      // likewise, after its kind: "rates: ...". Motors have their bearings and spins
    size_t observations, actions;
    nx_action_kind action_kind;
    float rate; // Hz
} nx_conventions;

// For a task by its name. A task that is not shipped gives its `observations`, and any other 0.
NX_API nx_conventions nx_conventions_of(const char *task, size_t observations, nx_action_kind kind,
                                        const nx_vehicle *vehicle, float rate);
// Those of the run's task, for a controller's build. False if it has none.
NX_API bool nx_task_conventions(const nx_build *build, nx_conventions *conventions);

// Rows of a task's two tables. Its step's stage has `.rate = "nexus:rate"`.
// clang-format off
#define NX_TASK_ATTRIBUTES(instance, values, seconds)                                                                  \
    {"nexus:action", NX_TOKEN, offsetof(instance, task.action_kind), .choices = nx_action_kinds,                       \
     .meaning = "Thrust and body rates, or a command for each motor."},                                                \
    {"nexus:rate", NX_FLOAT, offsetof(values, task.rate), NX_DEFAULT(50), NX_POSITIVE, .unit = "Hz",                   \
     .meaning = "Steps a second. Each must be a whole number of ticks."},                                              \
    {"nexus:duration", NX_FLOAT, offsetof(values, task.duration), NX_DEFAULT(seconds), NX_POSITIVE, .unit = "s",       \
     .meaning = "After this, an episode is truncated."}

#define NX_TASK_PORTS(instance)                                                                                        \
    {NX_PORT_UPDATE, "world", offsetof(instance, task.world), sizeof(nx_world), .type = &nx_world_type},               \
    {NX_PORT_OUTPUT, "score", offsetof(instance, task.score), sizeof(nx_score), .type = &nx_score_type},               \
    {NX_PORT_INPUT, "action", offsetof(instance, task.action), sizeof(nx_real), &nx_real_type, .optional = true,       \
     .count = NX_MEMBER(instance, task.actions)}
// clang-format on

#endif
