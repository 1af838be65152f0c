// Runs and rollouts for tests. $NEXUS_TEST_MODEL names a model file of the bundled quad, for a machine with no
// importer.
#ifndef NX_TESTS_ROLLOUT_FIXTURE_H
#define NX_TESTS_ROLLOUT_FIXTURE_H

#include "run_fixture.h"

#include "core/arena.h"

#include <nexus/gradient.h>
#include <nexus/kernel.h>

#include <math.h>

#define LIST(type, ...) (type[]){__VA_ARGS__}, NX_COUNT(((type[]){__VA_ARGS__}))
#define TEXTS(...)                                                                                                     \
    (nx_texts) { LIST(const char *const, __VA_ARGS__) }
#define TERMS(...) ((terms){LIST(const nx_term, __VA_ARGS__)})

enum { MOST_TERMS = 120 };

typedef struct terms {
    const nx_term *all;
    size_t count;
} terms;

// A rollout with zeroed arrays for everything. Its inputs start null.
typedef struct trial {
    nx_arena arena;
    nx_rollout *rollout;
    size_t input_count, output_count;
    nx_array inputs[MOST_TERMS], outputs[MOST_TERMS], adjoints[MOST_TERMS], gradients[MOST_TERMS];
} trial;

static inline float *floats(nx_array array) { return array.values; }
static inline size_t count_of(nx_array array) { return array.size / sizeof(float); }
static inline float uniform(int stream, size_t i) { return 2 * nx_uniform((nx_noise){stream, 1}, (nx_int)i) - 1; }

static inline nx_array new_array(trial *self, size_t size) {
    return (nx_array){nx_arena_array(&self->arena, size, 1), size, NX_DEVICE_CPU};
}

static inline nx_rollout_plan plan_of(int64_t ticks, bool from_start, terms inputs, terms outputs) {
    return (nx_rollout_plan){
        sizeof(nx_rollout_plan), ticks, from_start, inputs.all, outputs.all, inputs.count, outputs.count};
}

// Its adjoints are random.
static inline trial open_trial(nx_run *run, nx_rollout_plan plan) {
    trial self = {.input_count = plan.input_count, .output_count = plan.output_count};
    OK(nx_rollout_create(run, &plan, &self.rollout, &error));
    for (size_t i = 0; i < plan.input_count; i++)
        if (!plan.inputs[i].constant)
            self.gradients[i] = new_array(&self, nx_rollout_input(self.rollout, i).size);
    for (size_t i = 0; i < plan.output_count; i++) {
        self.outputs[i] = new_array(&self, nx_rollout_output(self.rollout, i).size);
        if (!plan.outputs[i].constant)
            self.adjoints[i] = new_array(&self, self.outputs[i].size);
        for (size_t k = 0; k < count_of(self.adjoints[i]); k++)
            floats(self.adjoints[i])[k] = uniform((int)i, k);
    }
    return self;
}

// Gives an input values within `spread` of `middle`.
static inline float *give(trial *self, size_t input, float middle, float spread) {
    self->inputs[input] = new_array(self, nx_rollout_input(self->rollout, input).size);
    for (size_t k = 0; k < count_of(self->inputs[input]); k++)
        floats(self->inputs[input])[k] = middle + spread * uniform(100 + (int)input, k);
    return floats(self->inputs[input]);
}

static inline void take_gradient(trial *self) {
    OK(nx_rollout_gradient(self->rollout, self->inputs, self->outputs, self->adjoints, self->gradients, &error));
}

static inline void close_trial(trial *self) {
    nx_rollout_destroy(self->rollout);
    nx_arena_free(&self->arena);
}

static inline nx_launch quad(int64_t worlds, const char *controller) {
    static const double start[] = {0, 0, 5};
    nx_launch launch = nx_launch_defaults();
    launch.model = getenv("NEXUS_TEST_MODEL");
    launch.vehicle = launch.model ? NULL : "quad";
    launch.scene = launch.model ? NULL : "empty";
    launch.controller = controller;
    launch.guidance = controller && strcmp(controller, "pid") == 0 ? "external" : NULL;
    launch.start = start;
    launch.worlds = worlds;
    launch.device = NX_DEVICE_CPU;
    return launch;
}

#endif
