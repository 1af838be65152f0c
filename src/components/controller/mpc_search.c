#include "mpc_search.h"

#include <math.h>
#include <string.h>

typedef union plan_values {
    nx_mpc_plan plan;
    float of[NX_PLAN_VALUES];
} plan_values;

// One refined rollout: the best plan that it has tried, and how far down that one's gradient the next try lies.
typedef struct candidate {
    plan_values best, slope;
    float cost, stride; // the second in m/s
    nx_int sample;
} candidate;

struct nx_mpc_search {
    nx_mpc_sizes sizes;
    size_t rotors;
    nx_rollout *sampler, *refiner;
    nx_array sample_costs, tries, try_costs, slopes, paths;
    candidate *candidates;
    nx_vec3 *path;
};

// The inputs of both rollouts, of which the sampler alone has DRAW.
enum { POSITION, ATTITUDE, VELOCITY, RATE, ROTOR_SPEEDS, DISTURBANCE, SETPOINT, BRIEF, PLAN, DRAW, INPUTS };

#define ARRAY(value) ((nx_array){(void *)&(value), sizeof(value), NX_DEVICE_CPU})
#define FLOATS(values, count) ((nx_array){(void *)(values), (count) * sizeof(float), NX_DEVICE_CPU})

static void list_inputs(const nx_mpc_search *self, const nx_situation *now, const float *rotor_speeds,
                        nx_array inputs[INPUTS]) {
    const nx_array all[INPUTS] = {
        ARRAY(now->body.position),          ARRAY(now->body.attitude), ARRAY(now->body.velocity), ARRAY(now->body.rate),
        FLOATS(rotor_speeds, self->rotors), ARRAY(now->disturbance),   ARRAY(now->setpoint),      ARRAY(now->brief),
        [DRAW] = ARRAY(now->draw)};
    memcpy(inputs, all, sizeof all);
}

// ---- Sampling ----

// The candidates start from the cheapest samples, in that order. A tie goes to the earlier, and NaN comes last.
static void choose_samples(nx_mpc_search *self) {
    const float *costs = self->sample_costs.values;
    candidate *chosen = self->candidates;
    int last = self->sizes.refined - 1;
    for (int i = 0; i <= last; i++)
        chosen[i] = (candidate){.cost = INFINITY, .sample = 1};
    float to_beat = INFINITY;
    for (int sample = 0; sample < self->sizes.samples; sample++) {
        if (!(costs[sample] < to_beat))
            continue;
        int place = last;
        for (; place > 0 && costs[sample] < chosen[place - 1].cost; place--)
            chosen[place].cost = chosen[place - 1].cost, chosen[place].sample = chosen[place - 1].sample;
        chosen[place].cost = costs[sample], chosen[place].sample = sample;
        to_beat = chosen[last].cost;
    }
}

// Only costs come back from the samples' device: the chosen plans are drawn again, by their numbers.
static nx_status sample(nx_mpc_search *self, const nx_situation *now, const nx_mpc_plan *last, nx_array *inputs,
                        nx_error *error) {
    inputs[PLAN] = ARRAY(*last);
    NX_TRY(nx_rollout_forward(self->sampler, inputs, &self->sample_costs, error));
    choose_samples(self);
    plan_values *tries = self->tries.values;
    float spread = now->brief.tuning.spread;
    for (int i = 0; i < self->sizes.refined; i++) {
        candidate *each = &self->candidates[i];
        tries[i].plan = each->best.plan = nx_draw_plan(last, now->draw, each->sample, spread);
        each->cost = INFINITY;
        each->stride = spread * (each->sample < 2 ? 0.05f : 0.25f);
    }
    return NX_OK;
}

// ---- Refining ----

static float dot(const plan_values *a, const plan_values *b) {
    float sum = 0;
    for (int i = 0; i < NX_PLAN_VALUES; i++)
        sum += a->of[i] * b->of[i];
    return sum;
}

// Barzilai and Borwein's step: the curvature between the last two tries says how far the bottom is. So no scale is
// assumed of a cost.
static void weigh_try(candidate *self, const plan_values *tried, float cost, const plan_values *slope) {
    plan_values moved, change;
    for (int i = 0; i < NX_PLAN_VALUES; i++) {
        moved.of[i] = tried->of[i] - self->best.of[i];
        change.of[i] = slope->of[i] - self->slope.of[i];
    }
    bool first = isinf(self->cost), better = cost < self->cost;
    if (better)
        self->best = *tried, self->slope = *slope, self->cost = cost;
    if (first)
        return;
    float longest = self->stride * (better ? 3 : 0.5f), curvature = dot(&moved, &change) / dot(&moved, &moved);
    self->stride = curvature > 0 ? fminf(sqrtf(dot(&self->slope, &self->slope)) / curvature, longest) : longest;
}

static plan_values next_try(const candidate *self, float most) {
    plan_values next = self->best;
    float share = self->stride / sqrtf(dot(&self->slope, &self->slope));
    for (int i = 0; i < NX_PLAN_VALUES && isfinite(share); i++)
        next.of[i] = fmaxf(fminf(next.of[i] - share * self->slope.of[i], most), -most);
    return next;
}

static nx_status refine(nx_mpc_search *self, const nx_situation *now, nx_array *inputs, nx_error *error) {
    plan_values *tries = self->tries.values;
    const plan_values *slopes = self->slopes.values;
    const float *costs = self->try_costs.values;
    const nx_array outputs[2] = {self->try_costs}, gradients[INPUTS] = {[PLAN] = self->slopes};
    inputs[PLAN] = self->tries;
    for (int iteration = 0; iteration < self->sizes.iterations; iteration++) {
        NX_TRY(nx_rollout_gradient(self->refiner, inputs, outputs, NULL, gradients, error));
        for (int i = 0; i < self->sizes.refined; i++) {
            weigh_try(&self->candidates[i], &tries[i], costs[i], &slopes[i]);
            tries[i] = next_try(&self->candidates[i], 2 * now->brief.tuning.max_speed);
        }
    }
    NX_TRY(nx_rollout_forward(self->refiner, inputs, outputs, error));
    for (int i = 0; i < self->sizes.refined; i++)
        if (costs[i] < self->candidates[i].cost)
            self->candidates[i].best = tries[i], self->candidates[i].cost = costs[i];
    return NX_OK;
}

static nx_status log_horizon(nx_mpc_search *self, const nx_situation *now, const nx_mpc_plan *plan,
                             const nx_array *inputs, const nx_logger *logger, nx_error *error) {
    ((plan_values *)self->tries.values)->plan = *plan;
    NX_TRY(nx_rollout_forward(self->refiner, inputs, (nx_array[]){{0}, self->paths}, error));
    self->path[0] = now->body.position;
    for (size_t step = 0; step < (size_t)self->sizes.steps; step++)
        self->path[step + 1] = ((const nx_vec3 *)self->paths.values)[step * (size_t)self->sizes.refined];
    nx_log_line_strip(logger, "horizon", &self->path->x, (size_t)self->sizes.steps + 1);
    return NX_OK;
}

nx_status nx_find_plan(nx_mpc_search *self, const nx_situation *now, const float *rotor_speeds, const nx_logger *logger,
                       nx_mpc_plan *plan, float *cost, nx_error *error) {
    nx_array inputs[INPUTS];
    list_inputs(self, now, rotor_speeds, inputs);
    NX_TRY(sample(self, now, plan, inputs, error));
    NX_TRY(refine(self, now, inputs, error));
    const candidate *best = self->candidates;
    for (const candidate *each = best; each < self->candidates + self->sizes.refined; each++)
        best = each->cost < best->cost ? each : best;
    *plan = best->best.plan;
    *cost = best->cost;
    return logger ? log_horizon(self, now, plan, inputs, logger, error) : NX_OK;
}

// ---- Making one ----

static void name_inputs(nx_term terms[INPUTS]) {
    static const char *const names[INPUTS] = {
        "state/position", "state/attitude", "state/velocity", "state/rate", "state/rotor_speeds",
        "disturbance",    "setpoint",       "brief",          "plan",       "draw"};
    for (int i = 0; i < INPUTS; i++)
        terms[i] = (nx_term){names[i], .shared = true};
}

// The sampler's worlds draw their plans, and the refiner's are given theirs.
static nx_status make_flights(nx_mpc_search *self, const nx_build *build, const nx_mpc_law *law, bool draws) {
    const nx_mpc_sizes *sizes = &self->sizes;
    const nx_component *parts[5] = {&nx_mpc_brief, &nx_mpc_aim, &nx_mpc_steer};
    nx_planner_request request = {sizeof request,
                                  .step = sizes->horizon / sizes->steps,
                                  .worlds = (size_t)(draws ? sizes->samples : sizes->refined),
                                  .device = draws ? NX_DEVICE_AUTO : NX_DEVICE_CPU,
                                  .parts = parts,
                                  .part_count = 3,
                                  .context = law,
                                  .cost = *sizes->cost ? sizes->cost : NULL};
    if (draws)
        parts[request.part_count++] = &nx_mpc_draw;
    if (!request.cost)
        parts[request.part_count++] = &nx_mpc_cost;
    nx_run *model;
    NX_TRY(nx_planner_model(build, &request, &model, build->error));
    nx_term inputs[INPUTS], outputs[] = {{.name = "cost"}, {"state/position", .every = 1, .constant = true}};
    name_inputs(inputs);
    inputs[PLAN].shared = draws;
    nx_rollout_plan plan = {sizeof plan, sizes->steps, .inputs = inputs, outputs, draws ? INPUTS : DRAW, draws ? 1 : 2};
    return nx_planner_rollout(model, &plan, draws ? &self->sampler : &self->refiner, build->error);
}

static nx_status make_arrays(nx_mpc_search *self, nx_run *owner, nx_error *error) {
    size_t refined = (size_t)self->sizes.refined, steps = (size_t)self->sizes.steps;
    nx_array candidates, path;
    const struct {
        nx_array *array;
        size_t size;
    } all[] = {{&self->sample_costs, (size_t)self->sizes.samples * sizeof(float)},
               {&self->tries, refined * sizeof(nx_mpc_plan)},
               {&self->try_costs, refined * sizeof(float)},
               {&self->slopes, refined * sizeof(nx_mpc_plan)},
               {&self->paths, steps * refined * sizeof(nx_vec3)},
               {&candidates, refined * sizeof(candidate)},
               {&path, (steps + 1) * sizeof(nx_vec3)}};
    for (size_t i = 0; i < NX_COUNT(all); i++)
        NX_TRY(nx_planner_array(owner, NX_DEVICE_CPU, all[i].size, all[i].array, error));
    self->candidates = candidates.values;
    self->path = path.values;
    return NX_OK;
}

nx_status nx_new_mpc_search(const nx_build *build, nx_run *owner, const nx_mpc_law *law, nx_mpc_sizes sizes,
                            nx_mpc_search **search) {
    nx_array memory;
    NX_TRY(nx_planner_array(owner, NX_DEVICE_CPU, sizeof **search, &memory, build->error));
    nx_mpc_search *self = *search = memory.values;
    *self = (nx_mpc_search){sizes, .rotors = build->vehicle->rotor_count};
    NX_TRY(make_arrays(self, owner, build->error));
    NX_TRY(make_flights(self, build, law, false));
    return make_flights(self, build, law, true);
}
