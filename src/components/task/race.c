// The task of flying through gates in turn, lap after lap. A gate is a disc that faces from the gate before it to the
// gate after it.
#include "chase.h"

enum { MAX_GATES = 32 };

typedef struct race_attributes {
    nx_task_attributes task;
    nx_chase_attributes chase;
    nx_real gate_radius, progress_weight, gate_reward, miss_weight;
} race_attributes;

typedef struct race_state {
    nx_int gate;                    // the one to pass next
    nx_vec3 axis, onward, position; // that gate's, the next gate's centre, and the vehicle's a step ago
} race_state;

typedef struct race_task {
    const race_attributes *attributes;
    nx_task task;
    nx_chase chase;
    race_state *state;
    nx_int *passed;
    nx_points gates;
    float centres[MAX_GATES][3], axes[MAX_GATES][3];
} race_task;

NX_INLINE void aim_at(const race_task *self, nx_int gate) {
    nx_vec3 centre = nx_vec_zero(), axis = centre, onward = centre;
    for (size_t i = 0; i < self->gates.count; i++) {
        nx_mask chosen = nx_int_equal(gate, nx_int_lit((int32_t)i));
        centre = nx_vec_select(chosen, nx_vec_lit(self->centres[i]), centre);
        axis = nx_vec_select(chosen, nx_vec_lit(self->axes[i]), axis);
        onward = nx_vec_select(chosen, nx_vec_lit(self->centres[(i + 1) % self->gates.count]), onward);
    }
    *self->chase.setpoint = centre;
    *self->state = (race_state){gate, axis, onward, self->state->position};
}

// It starts 2 m before any gate.
NX_KERNEL(begin_race, race_task) {
    nx_real drawn = nx_uniform(*self->chase.noise, nx_int_lit(NX_START_DRAWS));
    aim_at(self, nx_to_int(drawn * nx_lit((float)self->gates.count)));
    nx_draw_start(&self->chase, &self->attributes->chase,
                  nx_add_scaled(*self->chase.setpoint, self->state->axis, nx_lit(-2)));
    self->state->position = self->chase.start->position;
}

// Ends a world that crossed the gate's plane outside the gate. Gives where it went through, and in `miss` the square
// of how far from the centre it crossed, in radii.
NX_INLINE nx_mask cross_gate(const race_task *self, nx_vec3 before, nx_vec3 now, nx_real *miss) {
    nx_real behind = -nx_dot(before, self->state->axis), beyond = nx_dot(now, self->state->axis);
    nx_mask crossed = nx_and(nx_less(nx_lit(0), behind), nx_at_most(nx_lit(0), beyond));
    nx_vec3 where = nx_add_scaled(before, nx_sub(now, before), behind / nx_max(behind + beyond, nx_lit(1e-9f)));
    nx_real square = nx_dot(where, where), most = self->attributes->gate_radius * self->attributes->gate_radius;
    nx_mask inside = nx_less(square, most);
    *miss = nx_select(crossed, square / most, nx_lit(0));
    nx_end_world(self->task.world, nx_and(crossed, nx_not(inside)), NX_ESCAPED);
    return nx_and(crossed, inside);
}

NX_KERNEL(step_race, race_task) {
    const race_attributes *values = self->attributes;
    race_state *state = self->state;
    nx_vec3 before = nx_sub(state->position, *self->chase.setpoint);
    nx_vec3 now = nx_sub(self->chase.pose->position, *self->chase.setpoint);
    nx_real miss;
    nx_mask through = cross_gate(self, before, now, &miss);
    nx_real reward = nx_fma(nx_soft_distance(before) - nx_soft_distance(now), values->progress_weight,
                            nx_select(through, values->gate_reward, nx_lit(0)));
    reward = nx_fma(-nx_min(miss, nx_lit(4)), values->miss_weight, reward);
    nx_int count = nx_int_lit((int32_t)self->gates.count), gate = nx_int_add(state->gate, nx_flag(through));
    *self->passed = nx_int_add(*self->passed, nx_flag(through));
    state->position = self->chase.pose->position;
    aim_at(self, nx_int_select(nx_int_equal(gate, count), nx_int_lit(0), gate));
    nx_observe_more(&self->chase, state->axis, nx_shorten_gap(nx_sub(state->onward, self->chase.estimate->position)));
    reward = reward + nx_chase_step(&self->task, &self->chase, &values->chase, values->task.rate);
    nx_score_step(&self->task, values->task.duration, reward, nx_not(nx_int_less(*self->passed, count)));
}

#if NX_HOST
#include <math.h>

static const double USUAL_GATES[][3] = {{4, 0, 2}, {2, 3, 3}, {-2, 3, 2}, {-4, 0, 3}, {-2, -3, 2}, {2, -3, 3}};

static double distance(const double *a, const double *b) { return hypot(hypot(a[0] - b[0], a[1] - b[1]), a[2] - b[2]); }

static nx_status place_gate(race_task *self, size_t index, const nx_build *build) {
    size_t count = self->gates.count;
    const double *gate = self->gates.points[index], *before = self->gates.points[(index + count - 1) % count],
                 *after = self->gates.points[(index + 1) % count];
    double span = distance(before, after), reach = ((const race_attributes *)build->attributes)->chase.escape_distance;
    if (span < 1e-3)
        return nx_fail(build->error, NX_INVALID,
                       "%s.nexus:gates: gate %zu faces no way, as the gates on either side of it coincide; move one",
                       build->prim, index + 1);
    if (distance(gate, after) >= reach)
        return nx_fail(build->error, NX_INVALID,
                       "%s.nexus:gates: the gate after gate %zu lies %g m on; raise nexus:escapeDistance past that",
                       build->prim, index + 1, distance(gate, after));
    for (int axis = 0; axis < 3; axis++) {
        self->centres[index][axis] = (float)gate[axis];
        self->axes[index][axis] = (float)((after[axis] - before[axis]) / span);
    }
    return NX_OK;
}

static nx_status build_race(void *instance, const nx_build *build) {
    race_task *self = instance;
    nx_build_task(&self->task, build);
    self->chase.observations = NX_GOAL_OBSERVATIONS + 6 + self->task.actions;
    if (!self->gates.count)
        self->gates = (nx_points){USUAL_GATES, NX_COUNT(USUAL_GATES)};
    if (self->gates.count < 3 || self->gates.count > MAX_GATES)
        return nx_fail(build->error, NX_INVALID, "%s.nexus:gates: a lap of %zu is out of range; give from 3 to %d",
                       build->prim, self->gates.count, MAX_GATES);
    for (size_t i = 0; i < self->gates.count; i++)
        NX_TRY(place_gate(self, i, build));
    return NX_OK;
}

static const nx_attribute attributes[] = {
    NX_CHASE_ATTRIBUTES(race_task, race_attributes, 1, 0.2),
    {"nexus:gates", NX_DOUBLE3_ARRAY, offsetof(race_task, gates), .unit = "m",
     .meaning = "The centres of a lap's 3 to 32 gates. With none, six round a circle of 4 m."},
    {"nexus:gateRadius", NX_FLOAT, offsetof(race_attributes, gate_radius), NX_DEFAULT(0.75), NX_POSITIVE, .unit = "m",
     .meaning = "A vehicle that passes a gate outside this has escaped."},
    NX_WEIGHT("nexus:progressWeight", race_attributes, progress_weight, 10, "Earned for each metre toward the gate."),
    NX_WEIGHT("nexus:gateReward", race_attributes, gate_reward, 10, "Earned at each gate."),
    NX_WEIGHT("nexus:missWeight", race_attributes, miss_weight, 20,
              "Lost at a gate's rim, and by the square of the way from its centre, up to two radii."),
};
static const nx_port ports[] = {
    NX_CHASE_PORTS(race_task), {NX_STATE(race_task, state)}, {NX_OUTPUT(race_task, passed, nx_count_type)}};
static const nx_stage stages[] = {{.name = "begin", .kernel = &begin_race, .phase = NX_RESET},
                                  {.name = "step", .kernel = &step_race, .rate = "nexus:rate"}};
const nx_component nx_race_task = {
    .schema = "NexusRaceTaskAPI",
    .name = "race",
    .meaning = "The task of flying through gates in turn. An episode that lasts, with a whole lap, is a success.",
    NX_CHASE_COMPONENT(race_task, build_race),
};
#endif
