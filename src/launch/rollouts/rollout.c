// Rollouts: checking what the caller asks, and handing each kind of course to the run's device.
#include "backends/cpu/roller.h"
#include "backends/cuda/roller.h"
#include "core/float_mode.h"
#include "launch/rollouts/closed_loop.h"
#include "launch/rollouts/terms.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// The inputs or the outputs.
typedef struct side {
    size_t count;
    nx_course_term *terms;
    nx_term_shape *shapes;
    const char **names;
} side;

struct nx_rollout {
    nx_arena arena;
    nx_run *run;
    side inputs, outputs;
    const nx_array *none; // null arrays, enough for either side
    nx_course_request request;
    nx_course courses[NX_COURSE_KINDS]; // each planned when first needed
    nx_roller *roller;
    bool stopped; // the call in hand
};

static size_t worlds_of(const nx_rollout *self, const nx_course_term *term) {
    return term->shared ? 1 : self->run->loop.worlds;
}

// ---- Making one ----

static nx_status add_term(nx_rollout *self, const nx_term *term, side *list, nx_error *error) {
    bool is_input = list == &self->inputs;
    int64_t ticks = self->request.ticks, every = term->every;
    if (!term->name)
        return nx_fail(error, NX_INVALID, "rollout: %s %zu has no name; give it one", is_input ? "input" : "output",
                       list->count);
    if (every < 0 || every > ticks)
        return nx_fail(error, NX_INVALID,
                       "%s: a row every %" PRId64 " ticks does not fit; give 0 to the rollout's %" PRId64, term->name,
                       every, ticks);
    nx_course_term *found = &list->terms[list->count];
    nx_number number;
    NX_TRY(nx_find_term(self->run, term, is_input, &self->arena, found, &number, error));
    found->every = (uint32_t)every;
    found->rows = every ? (uint32_t)((is_input ? ticks + every - 1 : ticks) / every) : 1;
    found->shared = is_input && term->shared;
    found->differentiated = !term->constant && !found->shared && number == NX_FLOAT32;
    self->request.columns += is_input && found->differentiated ? found->width : 0;
    list->shapes[list->count] = (nx_term_shape){number, found->rows, found->width,
                                                worlds_of(self, found) * found->rows * found->width * sizeof(float),
                                                .is_attribute = found->is_attribute};
    list->names[list->count] = nx_arena_format(&self->arena, "%s", term->name);
    return list->names[list->count++] ? NX_OK : nx_out_of_memory(error);
}

static nx_status add_terms(nx_rollout *self, const nx_term *terms, size_t count, side *list, nx_error *error) {
    *list = (side){0, NX_NEW(&self->arena, nx_course_term, count), NX_NEW(&self->arena, nx_term_shape, count),
                   NX_NEW(&self->arena, const char *, count)};
    if (!list->terms || !list->shapes || !list->names)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        NX_TRY(add_term(self, &terms[i], list, error));
    return NX_OK;
}

static nx_status check_no_overlap(nx_rollout *self, nx_error *error) {
    const char **setters = NX_NEW(&self->arena, const char *,
                                  self->run->built.ring.layout.slot_count + nx_remainder_count(self->request.map));
    if (!setters)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < self->inputs.count; i++) {
        const nx_course_term *term = &self->inputs.terms[i];
        for (const nx_target *target = term->targets; target < term->targets + term->target_count; target++) {
            if (setters[target->slot] && setters[target->slot] != self->inputs.names[i])
                return nx_fail(error, NX_INVALID, "%s: the input %s sets it too; keep one", self->inputs.names[i],
                               setters[target->slot]);
            setters[target->slot] = self->inputs.names[i];
        }
    }
    return NX_OK;
}

static bool wants_stop(void *rollout) {
    nx_rollout *self = rollout;
    nx_listener listener = self->run->pace.listener;
    self->stopped |=
        atomic_load(&self->run->loop.stopped) || (listener.wants_stop && listener.wants_stop(listener.self));
    return self->stopped;
}

static nx_status read_plan(nx_rollout *self, const nx_rollout_plan *plan, nx_error *error) {
    if (plan->size != sizeof *plan)
        return nx_fail(error, NX_INVALID,
                       "rollout: its plan's size is not this library's; set it to sizeof(nx_rollout_plan)");
    if (plan->ticks < 0 || plan->ticks >= INT32_MAX)
        return nx_fail(error, NX_INVALID, "rollout: it cannot fly %" PRId64 " ticks; give 0 to %d", plan->ticks,
                       INT32_MAX - 1);
    if (plan->input_count > NX_MAX_TERMS || plan->output_count > NX_MAX_TERMS)
        return nx_fail(error, NX_INVALID, "rollout: it has too many inputs or outputs; give at most %d of each",
                       NX_MAX_TERMS);
    const nx_named_state *state;
    NX_TRY(nx_name_state(self->run, &state, error));
    self->request = (nx_course_request){&state->map,
                                        (uint32_t)plan->ticks,
                                        .from_start = plan->from_start,
                                        .may_be_flat = self->run->device != NX_DEVICE_CUDA,
                                        .tuned = self->run->device != NX_DEVICE_CUDA,
                                        .wants_stop = wants_stop,
                                        self};
    NX_TRY(add_terms(self, plan->inputs, plan->input_count, &self->inputs, error));
    NX_TRY(add_terms(self, plan->outputs, plan->output_count, &self->outputs, error));
    self->request.inputs = self->inputs.terms;
    self->request.input_count = self->inputs.count;
    self->request.outputs = self->outputs.terms;
    self->request.output_count = self->outputs.count;
    self->none = NX_NEW(&self->arena, nx_array, plan->input_count + plan->output_count);
    return self->none ? check_no_overlap(self, error) : nx_out_of_memory(error);
}

static nx_status plan_course(nx_rollout *self, nx_course_kind kind, nx_error *error) {
    if (self->courses[kind].request)
        return NX_OK;
    nx_course course;
    nx_float_mode mode = nx_enter_float_mode();
    nx_status status = nx_plan_course(&self->request, kind, &self->arena, &course, error);
    nx_leave_float_mode(mode);
    NX_TRY(status);
    self->courses[kind] = course;
    return NX_OK;
}

static nx_status open_rollout(nx_run *run, const nx_rollout_plan *plan, nx_rollout **rollout, nx_error *error) {
    nx_rollout *self = *rollout = calloc(1, sizeof *self);
    if (!self)
        return nx_out_of_memory(error);
    self->run = run;
    NX_TRY(read_plan(self, plan, error));
    return (run->device == NX_DEVICE_CUDA ? nx_cuda_roller : nx_cpu_roller)(run->loop.backend, &self->roller, error);
}

nx_status nx_rollout_create(nx_run *run, const nx_rollout_plan *plan, nx_rollout **rollout, nx_error *error) {
    nx_status status = open_rollout(run, plan, rollout, error);
    if (status == NX_OK)
        status = plan_course(*rollout, NX_PLAIN_COURSE, error); // which finds any host stage on the path
    if (status != NX_OK) {
        nx_rollout_destroy(*rollout);
        *rollout = NULL;
    }
    return status;
}

void nx_rollout_destroy(nx_rollout *self) {
    if (!self)
        return;
    if (self->roller)
        self->roller->destroy(self->roller);
    nx_arena_free(&self->arena);
    free(self);
}

void nx_close_loop(nx_rollout *self, const nx_feedback *feedback) { self->request.feedback = feedback; }

static nx_term_shape shape_of(const side *list, size_t index) {
    return index < list->count ? list->shapes[index] : (nx_term_shape){0};
}

nx_term_shape nx_rollout_input(const nx_rollout *self, size_t index) { return shape_of(&self->inputs, index); }
nx_term_shape nx_rollout_output(const nx_rollout *self, size_t index) { return shape_of(&self->outputs, index); }
size_t nx_rollout_columns(const nx_rollout *self) { return self->request.columns; }

// ---- Running it ----

// `what` is null for the terms' own values. Each value takes `depth` numbers.
static nx_status check_arrays(const nx_rollout *self, const side *list, const nx_array *arrays, const char *what,
                              size_t depth, nx_error *error) {
    for (size_t i = 0; arrays && i < list->count; i++) {
        const nx_term_shape *shape = &list->shapes[i];
        if (!arrays[i].values) // NOLINT(clang-analyzer-security.ArrayBound): there is one for each term
            continue;
        if (what && !list->terms[i].differentiated)
            return nx_fail(error, NX_INVALID, "%s: it is constant or an integer, and so has no %s; give a null array",
                           list->names[i], what);
        if (arrays[i].size != shape->size * depth)
            return nx_fail(error, NX_INVALID,
                           "%s: its %s takes %zu bytes, not %zu; give %zu rows of %zu worlds of %zu values",
                           list->names[i], what ? what : "array", shape->size * depth, arrays[i].size, shape->rows,
                           worlds_of(self, &list->terms[i]), shape->width * depth);
        if (arrays[i].device == NX_DEVICE_CUDA && self->run->device != NX_DEVICE_CUDA)
            return nx_fail(error, NX_INVALID, "%s: the array is on the GPU and the run on the CPU; move one of them",
                           list->names[i]);
    }
    return NX_OK;
}

// An array on the GPU is not checked, since the host would have to wait for it.
static nx_status check_ranges(const nx_rollout *self, const nx_array *inputs, nx_error *error) {
    enum { AT_ONCE = 3 * 64 }; // numbers, of whole values
    for (size_t i = 0; inputs && i < self->inputs.count; i++) {
        if (!self->inputs.terms[i].is_attribute || !inputs[i].values || inputs[i].device == NX_DEVICE_CUDA)
            continue;
        const float *next = inputs[i].values;
        for (size_t left = inputs[i].size / sizeof *next, count; left; left -= count) {
            double values[AT_ONCE];
            for (count = 0; count < AT_ONCE && count < left; count++)
                values[count] = *next++;
            NX_TRY(nx_run_check_attribute(self->run, self->inputs.names[i], values, count, error));
        }
    }
    return NX_OK;
}

static nx_status roll(nx_rollout *self, nx_course_kind kind, nx_course_arrays arrays, nx_error *error) {
    NX_TRY(check_arrays(self, &self->inputs, arrays.inputs, NULL, 1, error));
    NX_TRY(check_arrays(self, &self->outputs, arrays.outputs, NULL, 1, error));
    NX_TRY(check_ranges(self, arrays.inputs, error));
    NX_TRY(plan_course(self, kind, error));
    self->stopped = false;
    arrays.inputs = arrays.inputs ? arrays.inputs : self->none;
    arrays.outputs = arrays.outputs ? arrays.outputs : self->none;
    arrays.derivatives = arrays.derivatives ? arrays.derivatives : self->none;
    nx_float_mode mode = nx_enter_float_mode();
    nx_status status = self->roller->run(self->roller, &self->courses[kind], arrays, error);
    nx_leave_float_mode(mode);
    if (self->stopped)
        return nx_fail(error, NX_SYSTEM,
                       "rollout: its run was stopped before it had finished; use none of its results");
    return status;
}

nx_status nx_rollout_forward(nx_rollout *self, const nx_array *inputs, const nx_array *outputs, nx_error *error) {
    return roll(self, NX_PLAIN_COURSE, (nx_course_arrays){inputs, .outputs = outputs}, error);
}

nx_status nx_rollout_gradient(nx_rollout *self, const nx_array *inputs, const nx_array *outputs,
                              const nx_array *adjoints, const nx_array *gradients, nx_error *error) {
    NX_TRY(check_arrays(self, &self->outputs, adjoints, "adjoint", 1, error));
    NX_TRY(check_arrays(self, &self->inputs, gradients, "gradient", 1, error));
    return roll(self, NX_REVERSE_COURSE, (nx_course_arrays){inputs, outputs, adjoints, gradients}, error);
}

nx_status nx_rollout_jacobian(nx_rollout *self, const nx_array *inputs, const nx_array *outputs,
                              const nx_array *jacobians, nx_error *error) {
    for (size_t i = 0; i < self->inputs.count; i++)
        if (self->inputs.terms[i].every && self->inputs.terms[i].differentiated)
            return nx_fail(error, NX_UNSUPPORTED,
                           "%s: a Jacobian has no columns for an input with rows; make it constant, or take a gradient",
                           self->inputs.names[i]);
    if (!self->request.columns)
        return nx_fail(error, NX_INVALID, "rollout: its Jacobian has no columns; give an input that is not constant");
    NX_TRY(check_arrays(self, &self->outputs, jacobians, "Jacobian", self->request.columns, error));
    return roll(self, NX_TANGENT_COURSE, (nx_course_arrays){inputs, outputs, NULL, jacobians}, error);
}
