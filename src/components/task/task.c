// What all tasks share: their signals' types, and their conventions.
#include <nexus/authored.h>
#include <nexus/task.h>
#include <nexus/train.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

static const nx_field start_fields[] = {NX_REALS(nx_start, position), NX_REALS(nx_start, attitude),
                                        NX_REALS(nx_start, velocity)};
const nx_type nx_start_type = {"start", sizeof(nx_start), NX_TABLE(field, start_fields)};

static const nx_field score_fields[] = {
    NX_ONE(nx_score, reward, NX_FIELD_REAL), NX_ONE(nx_score, earned, NX_FIELD_REAL),
    NX_ONE(nx_score, success, NX_FIELD_INT), NX_ONE(nx_score, truncated, NX_FIELD_INT)};
const nx_type nx_score_type = {"score", sizeof(nx_score), NX_TABLE(field, score_fields)};

const char *const nx_action_kinds[] = {"rates", "motors", NULL};

size_t nx_action_count(nx_action_kind kind, const nx_vehicle *vehicle) {
    return kind == NX_ACTION_MOTORS ? vehicle->rotor_count : 4;
}

void nx_build_task(nx_task *task, const nx_build *build) {
    task->actions = nx_action_count((nx_action_kind)task->action_kind, build->vehicle);
    task->tick = (float)build->tick;
}

#define USUAL_LEARNING_RATE 0.008

// What each shipped task observes before the last action, and the rate that it learns best at. The smaller leaves
// fewer seeds short of their goals, but is too slow for a race.
static const struct {
    const char *task, *parts;
    size_t count;
    double learning_rate;
} shipped[] = {
    {"goto", NX_GOAL_OBSERVATION, NX_GOAL_OBSERVATIONS, 0.005},
    {"track", NX_GOAL_OBSERVATION " goal_velocity[3]/2 goal_acceleration[3]/4", NX_GOAL_OBSERVATIONS + 6,
     USUAL_LEARNING_RATE},
    {"race", NX_GOAL_OBSERVATION " gate_axis[3] next_gap[3]<2", NX_GOAL_OBSERVATIONS + 6, USUAL_LEARNING_RATE},
};

double nx_task_learning_rate(const char *task) {
    for (size_t i = 0; i < NX_COUNT(shipped); i++)
        if (strcmp(shipped[i].task, task) == 0)
            return shipped[i].learning_rate;
    return USUAL_LEARNING_RATE;
}

// Each in turn, by its bearing from their middle and its spin from above. A payload changes neither.
static void describe_motors(const nx_vehicle *vehicle, char *text, size_t size) {
    static const char *const points[] = {"N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE",
                                         "S", "SSW", "SW", "WSW", "W", "WNW", "NW", "NNW"};
    const nx_rotor *rotors = vehicle->rotors;
    size_t count = vehicle->rotor_count;
    double middle[2] = {0};
    for (size_t i = 0; i < count; i++)
        for (int axis = 0; axis < 2; axis++)
            middle[axis] += rotors[i].position[axis] / (double)count;
    size_t used = (size_t)snprintf(text, size, "motors: command[%zu] about hover, clipped to 1, nose N:", count);
    for (size_t i = 0; i < count && used < size; i++) {
        double forward = rotors[i].position[0] - middle[0], right = rotors[i].position[1] - middle[1];
        const char *point = points[(lround(atan2(right, forward) * 8 / NX_PI) + 16) % 16];
        used += (size_t)snprintf(text + used, size - used, " %s/%s", hypot(forward, right) < 1e-3 ? "mid" : point,
                                 rotors[i].axis[2] > 0 ? "cw" : "ccw");
    }
}

nx_conventions nx_conventions_of(const char *task, size_t observations, nx_action_kind kind, const nx_vehicle *vehicle,
                                 float rate) {
    size_t actions = nx_action_count(kind, vehicle);
    nx_conventions made = {.observations = observations, .actions = actions, .action_kind = kind, .rate = rate};
    (void)snprintf(made.task, sizeof made.task, "%s", task);
    (void)snprintf(made.observation, sizeof made.observation, "%s[%zu]", made.task, observations);
    for (size_t i = 0; i < NX_COUNT(shipped); i++) {
        size_t count = shipped[i].count + actions;
        if (strcmp(shipped[i].task, task) != 0 || (observations && observations != count))
            continue;
        (void)snprintf(made.observation, sizeof made.observation, "%s action[%zu]", shipped[i].parts, actions);
        made.observations = count;
    }
    if (kind == NX_ACTION_MOTORS)
        describe_motors(vehicle, made.action, sizeof made.action);
    else
        (void)snprintf(made.action, sizeof made.action,
                       "rates: thrust[1] about weight, tilt_rate[2]*%d yaw_rate[1]*%d, each clipped to 1",
                       (int)NX_TOP_TILT_RATE, (int)NX_TOP_YAW_RATE);
    return made;
}
