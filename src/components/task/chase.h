// What the shipped tasks share: each has the vehicle chase a goal, from a start that is drawn at random.
#ifndef NX_COMPONENTS_TASK_CHASE_H
#define NX_COMPONENTS_TASK_CHASE_H

#include <nexus/task.h>

typedef struct nx_chase_attributes {
    nx_vec3 start_size;
    nx_real start_tilt, start_speed, floor, escape_distance;
    nx_real alive_reward, rate_weight, effort_weight, change_weight;
} nx_chase_attributes;

typedef struct nx_chase {
    const nx_noise *noise;
    const nx_pose_twist *pose, *estimate;
    nx_start *start;
    nx_vec3 *setpoint, *integral;
    nx_real *observation; // which ends with the last action
    size_t observations;
} nx_chase;

enum { NX_START_DRAWS = 16 }; // a task's own draws follow

// Uniform in a box about `centre`, from three draws.
NX_INLINE nx_vec3 nx_draw_in_box(nx_noise key, int first, nx_vec3 centre, nx_vec3 size) {
    nx_real share[3];
    for (int i = 0; i < 3; i++)
        share[i] = nx_uniform(key, nx_int_lit(first + i)) - nx_lit(0.5f);
    return nx_add(centre, nx_each_times(nx_vec(share[0], share[1], share[2]), size));
}

// Any heading, tilted any way, and moving in any direction.
NX_INLINE void nx_draw_start(const nx_chase *chase, const nx_chase_attributes *values, nx_vec3 centre) {
    enum { HEADING, TILT_AXIS, COURSE, TILT, ANGLES, CLIMB = ANGLES, SPEED, PLACE };
    nx_noise key = *chase->noise;
    nx_sine_cosine angles[ANGLES];
    for (int i = 0; i < ANGLES; i++) {
        nx_real most = i == TILT ? values->start_tilt * nx_lit(0.5f) : nx_lit((float)(2 * NX_PI));
        angles[i] = nx_sin_cos(nx_uniform(key, nx_int_lit(i)) * most);
    }
    nx_quat level = {angles[HEADING].cosine, angles[HEADING].sine, nx_lit(0), nx_lit(0)};
    nx_quat tilt = {angles[TILT_AXIS].cosine * angles[TILT].sine, angles[TILT_AXIS].sine * angles[TILT].sine, nx_lit(0),
                    angles[TILT].cosine};
    nx_real up = nx_fma(nx_uniform(key, nx_int_lit(CLIMB)), nx_lit(2), nx_lit(-1));
    nx_real across = nx_sqrt(nx_max(nx_fma(-up, up, nx_lit(1)), nx_lit(1e-12f)));
    nx_vec3 direction = nx_vec(across * angles[COURSE].cosine, across * angles[COURSE].sine, up);
    *chase->start = (nx_start){nx_draw_in_box(key, PLACE, centre, values->start_size), nx_quat_times(level, tilt),
                               nx_scale(direction, nx_uniform(key, nx_int_lit(SPEED)) * values->start_speed)};
}

// m: the gap's length, rounded off within a centimetre so that it has a slope everywhere.
NX_INLINE nx_real nx_soft_distance(nx_vec3 gap) { return nx_sqrt(nx_add_dot(nx_lit(1e-4f), gap, gap)); }

// The reward for being `distance` from the goal.
NX_INLINE nx_real nx_nearness(nx_real distance, nx_real distance_weight, nx_real near_weight) {
    return nx_fma(-distance, distance_weight, near_weight / nx_fma(distance, nx_lit(5), nx_lit(1)));
}

// Observes the setpoint and the action, and ends a world that is too low or too far. Gives the reward for flying
// calmly.
NX_INLINE nx_real nx_chase_step(const nx_task *task, const nx_chase *chase, const nx_chase_attributes *values,
                                nx_real rate) {
    nx_real *last = chase->observation + chase->observations - task->actions, reward = values->alive_reward;
    for (size_t i = 0; i < task->actions && task->action; i++) {
        nx_real action = nx_clip_action(task->action[i]), change = action - last[i];
        reward =
            nx_fma(-action * action, values->effort_weight, nx_fma(-change * change, values->change_weight, reward));
    }
    nx_observe_action(task->action, task->actions, last);
    nx_observe_goal(chase->estimate, *chase->setpoint, nx_lit(1) / rate, chase->integral, chase->observation);
    const nx_pose_twist *pose = chase->pose;
    nx_vec3 gap = nx_sub(*chase->setpoint, pose->position);
    nx_end_world(task->world, nx_less(pose->position.z, values->floor), NX_CRASHED);
    nx_end_world(task->world, nx_less(values->escape_distance * values->escape_distance, nx_dot(gap, gap)), NX_ESCAPED);
    return nx_fma(-nx_dot(pose->angular_velocity, pose->angular_velocity), values->rate_weight, reward);
}

// Two more vectors of the world's axes, observed in the body's after those of the goal.
NX_INLINE void nx_observe_more(const nx_chase *chase, nx_vec3 first, nx_vec3 second) {
    nx_mat3 rotation = nx_rotation(chase->estimate->orientation);
    nx_put_vector(chase->observation + NX_GOAL_OBSERVATIONS, nx_transposed_times(rotation, first));
    nx_put_vector(chase->observation + NX_GOAL_OBSERVATIONS + 3, nx_transposed_times(rotation, second));
}

// clang-format off
#define NX_WEIGHT(usd_name, values, member, fallback, text)                                                            \
    {usd_name, NX_FLOAT, offsetof(values, member), NX_DEFAULT(fallback), NX_NOT_NEGATIVE, .meaning = (text)}

// For a struct of attributes, and an instance, whose members `task` and `chase` are those above.
#define NX_CHASE_ATTRIBUTES(instance, values, box, alive)                                                              \
    NX_TASK_ATTRIBUTES(instance, values, 10),                                                                          \
    {"nexus:startSize", NX_FLOAT3, offsetof(values, chase.start_size), NX_DEFAULT(box, box, box), NX_NOT_NEGATIVE,     \
     .unit = "m", .meaning = "Of the box that it starts in."},                                                         \
    {"nexus:startTilt", NX_FLOAT, offsetof(values, chase.start_tilt), NX_DEFAULT(0.5236), NX_BETWEEN, 0, NX_PI,        \
     .unit = "rad", .meaning = "The most that it starts with."},                                                       \
    {"nexus:startSpeed", NX_FLOAT, offsetof(values, chase.start_speed), NX_DEFAULT(1), NX_NOT_NEGATIVE,                \
     .unit = "m/s", .meaning = "Likewise."},                                                                           \
    {"nexus:floor", NX_FLOAT, offsetof(values, chase.floor), NX_DEFAULT(0.6), .unit = "m",                             \
     .meaning = "Below this height it has crashed."},                                                                  \
    {"nexus:escapeDistance", NX_FLOAT, offsetof(values, chase.escape_distance), NX_DEFAULT(8), NX_POSITIVE,            \
     .unit = "m", .meaning = "This far from its goal it has escaped."},                                                \
    NX_WEIGHT("nexus:aliveReward", values, chase.alive_reward, alive, "Earned in each step."),                         \
    NX_WEIGHT("nexus:rateWeight", values, chase.rate_weight, 0.01, "Lost for each (rad/s)^2."),                        \
    NX_WEIGHT("nexus:effortWeight", values, chase.effort_weight, 0.01, "Lost for the action's square."),               \
    NX_WEIGHT("nexus:changeWeight", values, chase.change_weight, 0.05, "Lost for the square of its change.")

#define NX_NEARNESS_ATTRIBUTES(values, within)                                                                         \
    NX_WEIGHT("nexus:distanceWeight", values, distance_weight, 0.25, "Lost for each metre from the goal."),            \
    NX_WEIGHT("nexus:nearWeight", values, near_weight, 1, "Earned at the goal, and half of it at 0.2 m."),             \
    NX_WEIGHT("nexus:speedWeight", values, speed_weight, 0.01, "Lost for each (m/s)^2 against the goal."),             \
    {"nexus:tolerance", NX_FLOAT, offsetof(values, tolerance), NX_DEFAULT(within), NX_POSITIVE, .unit = "m",           \
     .meaning = "An episode that finishes this near its goal is a success."}

#define NX_CHASE_PORT(port_kind, instance, member)                                                                     \
    .kind = (port_kind), .name = #member, .pointer = offsetof(instance, chase.member),                                 \
    .size = sizeof *((nx_chase *)0)->member

#define NX_CHASE_PORTS(instance)                                                                                       \
    {NX_ATTRIBUTES(instance, attributes)},                                                                             \
    NX_TASK_PORTS(instance),                                                                                           \
    {NX_CHASE_PORT(NX_PORT_NOISE, instance, noise)},                                                                   \
    {NX_CHASE_PORT(NX_PORT_INPUT, instance, pose), .type = &nx_pose_twist_type},                                       \
    {NX_CHASE_PORT(NX_PORT_INPUT, instance, estimate), .type = &nx_pose_twist_type},                                   \
    {NX_CHASE_PORT(NX_PORT_OUTPUT, instance, start), .type = &nx_start_type},                                          \
    {NX_CHASE_PORT(NX_PORT_OUTPUT, instance, setpoint), .type = &nx_position_type},                                    \
    {NX_CHASE_PORT(NX_PORT_OWN, instance, integral)},                                                                  \
    {NX_CHASE_PORT(NX_PORT_OUTPUT, instance, observation), .type = &nx_real_type,                                      \
     .count = NX_MEMBER(instance, chase.observations)}

#define NX_CHASE_COMPONENT(instance, its_build)                                                                        \
    .applies_to = "Scope", .role = NX_ROLE_TASK, .size = sizeof(instance), NX_TABLE(attribute, attributes),            \
    NX_TABLE(port, ports), NX_TABLE(stage, stages), .build = (its_build)
// clang-format on

#endif
