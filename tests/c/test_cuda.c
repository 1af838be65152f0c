// The CUDA backend against the scalar one. Without a GPU, its generated source runs as host C++ and through NVRTC.
#include <nexus/component.h>

enum { REALS = 38, INTS = 21 };

typedef struct results {
    nx_world world;
    nx_real a, b, c, reals[REALS];
    nx_int ints[INTS];
} results;

typedef struct calculator {
    results *slots;
} calculator;

// A NaN's bits are free, and so is whether min, max and a product with a literal 1 flush a denormal: x and y are none.
NX_KERNEL(calculate, calculator) {
    results *r = self->slots;
    nx_real a = r->a, b = r->b, c = r->c, x = a * nx_lit(2), y = b * nx_lit(2), normals[2];
    nx_int i = nx_bits(a), j = nx_bits(b);
    nx_noise key = {i, j};
    nx_normals(key, nx_bits(c), 2, normals);
    nx_sine_cosine turn = nx_sin_cos(a);
    nx_quat q = nx_quat_times((nx_quat){a, b, c, a}, (nx_quat){c, a, b, b});
    nx_vec3 v = nx_times(nx_rotation(q), nx_cross(nx_vec(a, b, c), nx_vec(c, a, b)));
    // clang-format off
    const nx_real reals[REALS] = {
        a + b, a - b, a * b, a / b, -a, nx_fma(a, b, c), a * b + c, nx_sqrt(a), nx_abs(a), nx_min(x, y), nx_max(x, y),
        nx_min(x, nx_lit(0)), nx_max(nx_lit(0), x), nx_min(nx_lit(1), x), nx_max(x, nx_lit(-1)),
        nx_clamp(x, nx_lit(0), nx_lit(1)), nx_select(nx_less(a, b), c, a), nx_to_real(i), nx_from_bits(nx_int_add(i, j)),
        a * nx_lit(0), a + nx_lit(0), x * nx_lit(1), a / nx_lit(3), nx_lit(1) / a, nx_round(a), nx_log(a), nx_exp(x),
        nx_pow(a, b), turn.sine, turn.cosine, nx_atan2(a, b), nx_uniform(key, i), normals[0], normals[1], q.w, v.x,
        nx_lit(0) - a, nx_fma(-a, b, -nx_abs(c))};
    const nx_int ints[INTS] = {
        nx_flag(nx_less(a, b)), nx_flag(nx_at_most(a, b)), nx_flag(nx_equal(a, b)), nx_flag(nx_not(nx_less(a, b))),
        nx_flag(nx_and(nx_less(a, b), nx_less(b, c))), nx_flag(nx_or(nx_less(a, b), nx_less(b, c))), nx_int_add(i, j),
        nx_int_sub(i, j), nx_int_mul(i, j), nx_int_and(i, j), nx_int_or(i, j), nx_int_xor(i, j), nx_shift_left(i, 31),
        nx_shift_right(i, 31), nx_shift_right(i, 0), nx_flag(nx_int_less(i, j)), nx_flag(nx_int_equal(i, j)),
        nx_to_int(a), nx_random_bits(key, j), nx_int_xor(i, nx_int_lit(INT32_MIN)), nx_int_and(i, nx_int_lit(INT32_MAX))};
    // clang-format on
    for (int k = 0; k < REALS; k++)
        r->reals[k] = reals[k];
    for (int k = 0; k < INTS; k++)
        r->ints[k] = ints[k];
}

// The calls of random rings.
typedef enum action { MIX, COPY, DECIDE, END } action;

typedef struct shuffler {
    nx_world *world;
    nx_int *a, *b, *out, *second_out;
    action does;
    int more_rounds; // make its region a large one
} shuffler;

NX_KERNEL(shuffle, shuffler) {
    nx_int a = *self->a, mixed = nx_random_bits((nx_noise){a, *self->b}, self->world->number);
    for (int i = 0; i < self->more_rounds; i++)
        mixed = nx_random_bits((nx_noise){a, mixed}, mixed);
    if (self->does == END)
        nx_end_world(self->world, nx_is_zero(nx_int_and(mixed, nx_int_lit(127))), NX_CRASHED);
    else
        *self->out = self->does == MIX ? mixed : self->does == COPY ? a : nx_int_and(mixed, nx_int_lit(1));
    if (self->does == MIX)
        *self->second_out = nx_int_add(mixed, *self->second_out);
}

#if NX_HOST
#include "statuses.h"

#include "backends/cpu/cpu.h"
#include "backends/cuda/cache.h"
#include "backends/cuda/compiler.h"
#include "backends/cuda/cuda.h"
#include "backends/cuda/plan.h"
#include "backends/cuda/source.h"
#include "core/float_mode.h"

#include <glob.h>
#include <math.h>
#include <spawn.h>
#include <sys/wait.h>

typedef struct fixture {
    nx_arena arena;
    char folder[32];
    nx_layout layout;
    nx_backend *cpu, *gpu;
    uint32_t draws;
    nx_float_mode mode;
} fixture;

static uint32_t draw(fixture *self) { return nx_random_bits((nx_noise){1, 2}, (nx_int)self->draws++); }

static void lay_out(fixture *self, nx_slot slot_count, nx_slot stored_count) {
    nx_slot *stored = NX_NEW(&self->arena, nx_slot, stored_count);
    for (nx_slot place = 0; place < stored_count; place++)
        stored[place] = place;
    self->layout = (nx_layout){.slot_count = slot_count,
                               .initial = NX_NEW(&self->arena, uint32_t, slot_count),
                               .stored = stored,
                               .stored_count = stored_count};
}

static void open_gpu_or_skip(fixture *self, nx_worlds worlds) {
    nx_error error;
    nx_status status = nx_cuda_backend(worlds, self->folder, self->folder, (nx_listener){0}, &self->gpu, &error);
    if (status == NX_UNSUPPORTED) {
        print_message("%s\n", error.message);
        skip();
    }
    if (status != NX_OK)
        fail_msg("%s", error.message);
}

static uint32_t *gathered(fixture *self, nx_backend *backend, nx_span span) {
    uint32_t *values = NX_NEW(&self->arena, uint32_t, span.worlds *span.count);
    OK(backend->gather(backend, span, values, &error));
    return values;
}

// ---- Random rings ----

// Slots: the nx_world, those that decide, others that are stored, then one each of scratch, derived and constant.
enum { DECIDING = sizeof(nx_world) / sizeof(nx_int), MIXED = DECIDING + 3, SCRATCH = MIXED + 10, DERIVED, CONSTANT };
enum { SEGMENTS = 60, CALLS = 9, WORLDS = 333, FIRST_WORLD = 70000, TICKS = 4 };

static nx_slot between(fixture *self, nx_slot low, nx_slot end) { return low + draw(self) % (end - low); }

static nx_call call_of(fixture *self, action does, nx_slot a, nx_slot b, nx_slot out, nx_slot second_out) {
    shuffler *bytes = NX_NEW(&self->arena, shuffler, 1);
    bytes->does = does;
    const nx_binding ports[] = {{offsetof(shuffler, world), 0, DECIDING, true},
                                {offsetof(shuffler, a), a, 1, false},
                                {offsetof(shuffler, b), b, 1, false},
                                {offsetof(shuffler, out), out, 1, true},
                                {offsetof(shuffler, second_out), second_out, 1, true}};
    nx_instance *instance = NX_NEW(&self->arena, nx_instance, 1);
    nx_binding *bindings = memcpy(NX_NEW(&self->arena, nx_binding, NX_COUNT(ports)), ports, sizeof ports);
    *instance = (nx_instance){bytes, sizeof *bytes, bindings, NX_COUNT(ports)};
    return (nx_call){&shuffle, instance, NX_NO_SLOT, false};
}

static nx_call random_call(fixture *self) {
    static const action actions[] = {MIX, MIX, MIX, MIX, COPY, COPY, DECIDE, DECIDE, END};
    action does = actions[between(self, 0, NX_COUNT(actions))];
    nx_slot a = between(self, MIXED, CONSTANT + 1), b = between(self, SCRATCH - 1, CONSTANT + 1);
    nx_slot out = does == DECIDE ? between(self, DECIDING, MIXED) : between(self, MIXED, SCRATCH + 1);
    nx_call call = call_of(self, does, a, b, out, between(self, MIXED, SCRATCH + 1));
    call.when = draw(self) % 2 ? between(self, DECIDING, MIXED) : NX_NO_SLOT;
    call.sampled = draw(self) % 2;
    ((shuffler *)call.instance->bytes)->more_rounds = call.when != NX_NO_SLOT && draw(self) % 12 == 0 ? 40 : 0;
    return call;
}

// Too rare to be drawn: a region reads the value that a slot had before an earlier region replaced it.
static nx_segment ring_that_reads_late(fixture *self) {
    nx_call *calls = NX_NEW(&self->arena, nx_call, 3);
    calls[0] = call_of(self, COPY, MIXED + 5, CONSTANT, SCRATCH, SCRATCH);
    calls[1] = call_of(self, MIX, MIXED + 4, CONSTANT, MIXED + 5, MIXED + 4);
    calls[2] = call_of(self, MIX, SCRATCH, CONSTANT, MIXED + 6, MIXED + 7);
    calls[1].when = calls[2].when = DECIDING;
    return (nx_segment){calls, 3, true, true};
}

static void lay_out_random_rings(fixture *self) {
    lay_out(self, CONSTANT + 1, SCRATCH);
    for (nx_slot slot = DECIDING; slot <= CONSTANT; slot++)
        ((uint32_t *)self->layout.initial)[slot] = draw(self);
    nx_segment *segments = NX_NEW(&self->arena, nx_segment, SEGMENTS);
    for (size_t i = 0; i < SEGMENTS; i++) {
        nx_call *calls = NX_NEW(&self->arena, nx_call, CALLS);
        calls[0] = call_of(self, COPY, between(self, MIXED, SCRATCH), CONSTANT, SCRATCH, SCRATCH);
        for (size_t k = 1; k < CALLS; k++)
            calls[k] = random_call(self);
        segments[i] = (nx_segment){calls, CALLS, .opens_tick = i % 4 != 3, .whole_tick = i % 4 < 2};
    }
    segments[0] = ring_that_reads_late(self);
    nx_call *derive = NX_NEW(&self->arena, nx_call, 2);
    derive[0] = call_of(self, COPY, MIXED, CONSTANT, DERIVED, DERIVED);
    derive[1] = call_of(self, MIX, MIXED + 1, CONSTANT, MIXED + 2, DERIVED);
    self->layout.derive = (nx_segment){.calls = derive, .call_count = 2};
    self->layout.varies = self->layout.recorded = true;
    self->layout.segments = segments;
    self->layout.segment_count = SEGMENTS;
}

static void assert_rings_run_as_on_the_cpu(fixture *self, nx_backend *other) {
    OK(nx_cpu_backend((nx_worlds){&self->layout, WORLDS, FIRST_WORLD}, NX_SCALAR, 1, &self->cpu, &error));
    const nx_span all = {0, SCRATCH, 0, WORLDS};
    nx_progress want, got;
    uint32_t rows = 0;
    for (size_t i = 0; i < SEGMENTS; i++) {
        bool whole = self->layout.segments[i].whole_tick;
        uint32_t wanted_rows[TICKS][SCRATCH] = {{0}}, got_rows[TICKS][SCRATCH] = {{0}}, ticks = whole ? TICKS : 1;
        OK(self->cpu->run(self->cpu, i, ticks, whole ? *wanted_rows : NULL, &want, &error));
        OK(other->run(other, i, ticks, whole ? *got_rows : NULL, &got, &error));
        assert_memory_equal(gathered(self, other, all), gathered(self, self->cpu, all), WORLDS * sizeof *got_rows);
        assert_memory_equal(got_rows, wanted_rows, sizeof got_rows);
        assert_memory_equal(&got, &want, whole ? sizeof got : offsetof(nx_progress, rows));
        rows += want.rows;
    }
    assert_true(rows > 20);
    assert_true(want.flying >= WORLDS / 10 && want.flying <= WORLDS - WORLDS / 10);
}

// ---- The generated source on the host ----

static const char host_prelude[] =
    "typedef unsigned word; typedef decltype(sizeof 0) size_t;\n"
    "#define __device__\n#define __global__\n#define __shared__ static\n#define __launch_bounds__(...)\n"
    "size_t world_in_hand; word (*primitive)(const char *, word, word, word); struct { int x; } threadIdx;\n"
    "size_t thread_number() { return world_in_hand; }\n"
    "void forget(size_t) {}\n"
    "struct nx_progress { long long world_ticks, flying; word ticks, rows; };\n"
    "void report(nx_progress *p, word ran, bool flying) { p->world_ticks += ran; p->flying += flying;\n"
    "    if (ran > p->ticks) p->ticks = ran; }\n"
#define ON_THE_HOST(name, count)                                                                                       \
    "word " #name "(word a, word b = 0, word c = 0) { return primitive(\"" #name "\", a, b, c); }\n"
    NX_PRIMITIVES(ON_THE_HOST);

static uint32_t primitive(const char *name, uint32_t a, uint32_t b, uint32_t c) {
    nx_op op = NX_OPS - 1;
    while (strcmp(nx_op_name(op), name) != 0)
        op--;
    return nx_trace(op, nx_literal(a), nx_literal(b), nx_literal(c)).word;
}

typedef struct host {
    nx_backend backend;
    void *library;
    uint32_t memory[SCRATCH][WORLDS];
} host;

static nx_status run_on_host(nx_backend *backend, size_t segment, uint32_t ticks, uint32_t *rows, nx_progress *progress,
                             nx_error *error) {
    (void)error;
    host *self = (host *)backend;
    char name[32];
    (void)snprintf(name, sizeof name, "nx_segment_%zu", segment);
    void (*kernel)(void *, size_t, uint32_t, uint32_t *, nx_progress *) = dlsym(self->library, name);
    size_t *world = dlsym(self->library, "world_in_hand");
    *progress = (nx_progress){0};
    for (*world = 0; *world < WORLDS; ++*world)
        kernel(self->memory, WORLDS, ticks, rows, progress);
    return NX_OK;
}

static nx_status gather_on_host(nx_backend *backend, nx_span span, uint32_t *values, nx_error *error) {
    (void)error;
    for (size_t i = 0; i < span.worlds * span.count; i++)
        values[i] = ((host *)backend)->memory[i % span.count][i / span.count];
    return NX_OK;
}

static char *source_of(fixture *self, const char *prelude) {
    char *source;
    OK(nx_cuda_source(&self->layout, prelude, &source, &error));
    char *copy = nx_arena_format(&self->arena, "%s", source);
    free(source);
    return copy;
}

static const char *compile_for_host(fixture *self) {
    char *source = nx_arena_format(&self->arena, "%s/rings.cpp", self->folder);
    char *library = nx_arena_format(&self->arena, "%s/rings.so", self->folder);
    FILE *file = fopen(source, "w");
    bool written = file && fputs(source_of(self, host_prelude), file) >= 0;
    assert_true(file && fclose(file) == 0 && written);
    char *command[] = {"c++", "-shared", "-fPIC", "-o", library, source, NULL};
    pid_t child;
    int status = -1;
    if (posix_spawnp(&child, command[0], NULL, NULL, command, environ) != 0)
        skip();
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    return library;
}

static void generated_source_means_what_the_rings_do(void **state) {
    fixture *self = *state;
    lay_out_random_rings(self);
    assert_non_null(strstr(source_of(self, ""), "aside["));
    const char *library = compile_for_host(self);
    host *other = NX_NEW(&self->arena, host, 1);
    other->backend = (nx_backend){.run = run_on_host, .gather = gather_on_host};
    assert_non_null(other->library = dlopen(library, RTLD_NOW));
    *(void **)dlsym(other->library, "primitive") = (void *)primitive;
    for (nx_slot slot = 0; slot < SCRATCH; slot++)
        for (uint32_t world = 0; world < WORLDS; world++)
            other->memory[slot][world] =
                slot == NX_WORLD_SLOT(&self->layout, number) ? FIRST_WORLD + world : self->layout.initial[slot];
    assert_rings_run_as_on_the_cpu(self, &other->backend);
    dlclose(other->library);
}

static void samples_are_written_in_every_tick_and_unchanged_slots_never(void **state) {
    fixture *self = *state;
    lay_out(self, CONSTANT + 1, SCRATCH);
    nx_call calls[] = {call_of(self, MIX, MIXED, MIXED + 1, MIXED + 2, MIXED), // the second output is carried
                       call_of(self, MIX, MIXED, CONSTANT, MIXED + 3, MIXED + 4)};
    calls[0].sampled = true;
    calls[1].when = DECIDING;
    nx_segment segment = {calls, NX_COUNT(calls), true, true};
    nx_plan plan;
    OK(nx_plan_segment(&self->layout, &segment, &self->arena, &plan, &error));
    const nx_holding holdings[] = {NX_CARRIED, NX_UNCHANGED, NX_RESIDENT, NX_RESIDENT, NX_RESIDENT};
    assert_memory_equal(plan.holdings + MIXED, holdings, sizeof holdings);
    self->layout.segments = &segment;
    self->layout.segment_count = 1;
    const char *source = source_of(self, "");
    const char *sample = strstr(strstr(source, "do {"), "shared[1][threadIdx.x] = ");
    assert_true(sample && sample < strstr(source, "} while"));
    assert_null(strstr(source, nx_arena_format(&self->arena, "own[%d * worlds] = ", MIXED + 1)));
    assert_null(strstr(source, "rows["));
}

// ---- Every primitive ----

static void lay_out_calculator(fixture *self) {
    enum { SLOTS = sizeof(results) / sizeof(nx_real) };
    static calculator bytes;
    static nx_binding binding = {0, 0, SLOTS, true};
    static const nx_instance instance = {&bytes, sizeof bytes, &binding, 1};
    static const nx_call call = {&calculate, &instance, NX_NO_SLOT, false};
    static const nx_segment segment = {&call, 1, true, true};
    lay_out(self, SLOTS, SLOTS);
    self->layout.segments = &segment;
    self->layout.segment_count = 1;
}

static const float awkward[] = {0.f,
                                -0.f,
                                1.f,
                                -1.f,
                                0.5f,
                                0x1.fffffep-1f,
                                0x1.000002p0f,
                                0x1.fffffcp-1f,
                                3.f,
                                -2.5f,
                                88.7f,
                                -87.4f,
                                1e5f,
                                0x1p-126f,
                                -0x1p-126f,
                                0x1.000002p-126f,
                                0x1.fffffep-126f,
                                0x1p-63f,
                                0x1p-149f,
                                -1e-39f,
                                0x1p31f,
                                -0x1p31f,
                                0x1.fffffep30f,
                                0x1.fffffep127f,
                                INFINITY,
                                -INFINITY,
                                NAN};

static float with_exponent(fixture *self, int low, int high) {
    return nx_from_bits((nx_int)((draw(self) & 0x807fffff) | between(self, 127 + low, 128 + high) << 23));
}

// Every triple of awkward values; then any bits, everyday values, and products and quotients by the smallest normal.
static void choose_operands(fixture *self, size_t world, float operands[3]) {
    const size_t n = NX_COUNT(awkward), digits[] = {world % n, world / n % n, world / n / n};
    for (int i = 0; i < 3; i++)
        operands[i] = digits[2] < n    ? awkward[digits[i]]
                      : world % 4 == 0 ? nx_from_bits((nx_int)draw(self))
                                       : with_exponent(self, -8, 8);
    if (digits[2] < n || world % 4 < 2)
        return;
    operands[0] = with_exponent(self, -110, -100);
    double target = 0x1p-126 * (1 - 0x1p-27 * between(self, 0, 24));
    operands[1] = (float)(world % 4 == 2 ? target / operands[0] : operands[0] / target);
    operands[2] = 0;
}

static void primitives_and_functions_give_the_scalar_bits(void **state) {
    fixture *self = *state;
    const size_t count = 100003; // more than one piece of a gather
    lay_out_calculator(self);
    open_gpu_or_skip(self, (nx_worlds){&self->layout, count, 0});
    OK(nx_cpu_backend((nx_worlds){&self->layout, count, 0}, NX_SCALAR, 1, &self->cpu, &error));
    const nx_span all = {0, self->layout.stored_count, 0, count};
    results *inputs = (results *)gathered(self, self->cpu, all), *outputs[2];
    for (size_t world = 0; world < count; world++) {
        float operands[3];
        choose_operands(self, world, operands);
        inputs[world] = (results){inputs[world].world, .a = operands[0], .b = operands[1], .c = operands[2]};
    }
    for (int i = 0; i < 2; i++) {
        nx_backend *backend = i ? self->gpu : self->cpu;
        OK(backend->scatter(backend, all, (uint32_t *)inputs, &error));
        OK(backend->run(backend, 0, 1, NULL, &(nx_progress){0}, &error));
        outputs[i] = (results *)gathered(self, backend, all);
    }
    int faults[REALS + INTS] = {0}, total = 0;
    for (const results *want = outputs[0], *got = outputs[1]; want < outputs[0] + count; want++, got++)
        for (int k = 0; k < REALS + INTS; k++) {
            nx_int wanted = k < REALS ? nx_bits(want->reals[k]) : want->ints[k - REALS];
            nx_int given = k < REALS ? nx_bits(got->reals[k]) : got->ints[k - REALS];
            if (wanted == given || (k < REALS && isnan(want->reals[k]) && isnan(got->reals[k])))
                continue;
            total++;
            if (faults[k]++ < 4)
                print_error("result %d of %08x %08x %08x is %08x, not %08x\n", k, nx_bits(want->a), nx_bits(want->b),
                            nx_bits(want->c), given, wanted);
        }
    assert_int_equal(total, 0);
}

static void rings_run_on_the_gpu_as_on_the_cpu(void **state) {
    fixture *self = *state;
    lay_out_random_rings(self);
    open_gpu_or_skip(self, (nx_worlds){&self->layout, WORLDS, FIRST_WORLD});
    assert_rings_run_as_on_the_cpu(self, self->gpu);
    // Some worlds are frozen by now.
    const nx_span some = {MIXED, 3, 7, WORLDS - 20}, all = {0, SCRATCH, 0, WORLDS};
    const uint32_t *values = gathered(self, self->cpu, (nx_span){0, 3, 0, WORLDS});
    OK(self->cpu->scatter(self->cpu, some, values, &error));
    OK(self->gpu->scatter(self->gpu, some, values, &error));
    assert_memory_equal(gathered(self, self->gpu, all), gathered(self, self->cpu, all),
                        sizeof *values * WORLDS * SCRATCH);
    assert_memory_equal(gathered(self, self->gpu, some), gathered(self, self->cpu, some),
                        sizeof *values * some.worlds * 3);
}

static void too_many_worlds_are_refused_with_a_remedy(void **state) {
    fixture *self = *state;
    lay_out_calculator(self);
    open_gpu_or_skip(self, (nx_worlds){&self->layout, 1, 0});
    nx_error error;
    nx_backend *backend;
    nx_worlds worlds = {&self->layout, UINT32_MAX, 0}; // a terabyte
    assert_int_equal(nx_cuda_backend(worlds, self->folder, self->folder, (nx_listener){0}, &backend, &error),
                     NX_SYSTEM);
    assert_non_null(strstr(error.message, "--worlds 4294967295"));
    assert_non_null(strstr(error.message, "fly fewer"));
}

// ---- NVRTC and the cache ----

static struct stat compile_to_cache(fixture *self, const nx_compiler *compiler, const char *source, glob_t *files) {
    const void *cubin;
    OK(nx_compile(compiler, source, self->folder, &self->arena, &cubin, &error));
    assert_memory_equal(cubin, "\177ELF", 4);
    globfree(files);
    assert_int_equal(glob(nx_arena_format(&self->arena, "%s/kernels/*", self->folder), 0, NULL, files), 0);
    struct stat about;
    assert_int_equal(stat(files->gl_pathv[0], &about), 0);
    return about;
}

static void a_cubin_is_compiled_once_and_again_if_damaged(void **state) {
    fixture *self = *state;
    nx_compiler compiler;
    if (nx_open_compiler(&compiler, self->folder, 13, 90, NULL) != NX_OK)
        skip();
    lay_out_calculator(self);
    const char *source = source_of(self, nx_cuda_prelude);
    glob_t files = {0};
    struct stat first = compile_to_cache(self, &compiler, source, &files);
    assert_int_equal(compile_to_cache(self, &compiler, source, &files).st_ino, first.st_ino);
    assert_int_equal(truncate(files.gl_pathv[0], first.st_size / 2), 0);
    assert_null(nx_read_cubin(files.gl_pathv[0], &self->arena));
    assert_int_equal(compile_to_cache(self, &compiler, source, &files).st_size, first.st_size);
    assert_int_equal(files.gl_pathc, 1);
    compiler.architecture = 80;
    compile_to_cache(self, &compiler, source, &files);
    assert_int_equal(files.gl_pathc, 2);
    globfree(&files);
}

static void count_note(void *count, const char *line) { *(int *)count += strstr(line, "compiling") != NULL; }

static void only_a_long_compilation_is_announced(void **state) {
    fixture *self = *state;
    nx_compiler compiler;
    if (nx_open_compiler(&compiler, self->folder, 13, 90, NULL) != NX_OK)
        skip();
    int notes = 0;
    compiler.listener = (nx_listener){count_note, .self = &notes};
    for (int i = 0; i < 3; i++) { // the last is cached
        const void *cubin;
        const char *source = nx_arena_format(&self->arena, "%*s", i ? 1000000 : 0, "__global__ void idle() {}");
        OK(nx_compile(&compiler, source, self->folder, &self->arena, &cubin, &error));
        assert_int_equal(notes, i > 0);
    }
}

static int set_up(void **state) {
    fixture *self = *state = calloc(1, sizeof *self);
    if (!self)
        return 1;
    *self = (fixture){.folder = "/tmp/nexus-cuda-XXXXXX", .mode = nx_enter_float_mode()};
    return mkdtemp(self->folder) == NULL;
}

static int tear_down(void **state) {
    fixture *self = *state;
    if (self->cpu)
        self->cpu->destroy(self->cpu);
    if (self->gpu)
        self->gpu->destroy(self->gpu);
    nx_leave_float_mode(self->mode);
    int failed = !nx_remove_all(self->folder);
    nx_arena_free(&self->arena);
    free(self);
    return failed;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(generated_source_means_what_the_rings_do),
        TEST(samples_are_written_in_every_tick_and_unchanged_slots_never),
        TEST(a_cubin_is_compiled_once_and_again_if_damaged),
        TEST(only_a_long_compilation_is_announced),
        TEST(primitives_and_functions_give_the_scalar_bits),
        TEST(rings_run_on_the_gpu_as_on_the_cpu),
        TEST(too_many_worlds_are_refused_with_a_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#endif
