// Writing a course's kernel. A thread takes a world through the whole course and back, as cpu/roller.c does a block.
// Every index into a bank is a constant, so the banks live in registers.
#include "backends/cuda/source.h"

#undef bool // a keyword on the device

// EACH_INPUT and EACH_OUTPUT repeat their argument with a term's constants, and FOR unrolls.
// clang-format off
static const char DRIVER[] = NX_DEVICE_CODE(
    struct nx_job {
        word *inputs[INPUTS + !INPUTS], *outputs[OUTPUTS + !OUTPUTS], *adjoints[OUTPUTS + !OUTPUTS];
        word *derivatives[DERIVATIVES + !DERIVATIVES];
        size_t all_ones;
    };

    INLINE word *row_in(const banks &c, word *array, word row, word width) {
        return array + (row * c.worlds + c.world) * width;
    }

    INLINE void feed(banks &c, const nx_job &job, word tick, word boundary, bool all) {
        EACH_INPUT(if (HAS_ROWS && job.inputs[I] && (all || boundary % EVERY == 0))
                       FOR(i, WIDTH) c.steady[FIRST + i] = row_in(c, job.inputs[I], tick / EVERY, WIDTH)[i];)
    }

    INLINE void advance(banks &c, const nx_job &job, word tick, bool feeds_all) {
        feed(c, job, tick, tick, feeds_all);
        if (c.before[0])
            return;
        run<TICK>(c);
        FOR(i, STATE) c.before[i] = c.after[i];
    }

    INLINE void look(banks &c, const nx_job &job, word tick, bool at_end, word column) {
        EACH_OUTPUT(if ((TANGENTS || job.outputs[I]) && (at_end ? !HAS_ROWS : HAS_ROWS && tick % EVERY == 0)) {
            const word row = HAS_ROWS ? tick / EVERY - 1 : 0;
            run<LOOK + 2 * I>(c);
            if (job.outputs[I] && column == 0)
                FOR(i, WIDTH) row_in(c, job.outputs[I], row, WIDTH)[i] = c.seen[i];
            if (TANGENTS && job.derivatives[I * TANGENTS])
                FOR(i, WIDTH * TANGENTS)
                    row_in(c, job.derivatives[I * TANGENTS], row, WIDTH * COLUMNS)[i * COLUMNS + column] = c.seen[WIDTH + i];
        })
    }

    INLINE void save(const banks &c, word *rows, size_t row) {
        FOR(i, STATE) rows[(row * STATE + i) * NX_CUDA_BLOCK] = c.before[i];
    }

    INLINE void restore(banks &c, const word *rows, size_t row) {
        FOR(i, STATE) c.before[i] = rows[(row * STATE + i) * NX_CUDA_BLOCK];
    }

    INLINE void take_given(banks &c, const nx_job &job, word column) {
        c.given[0] = column;
        EACH_INPUT(if (!HAS_ROWS) {
            c.given[HAS_ROWS ? 0 : FIRST - 1] = job.inputs[I] != nullptr;
            FOR(i, WIDTH) c.given[FIRST + i] = job.inputs[I] ? row_in(c, job.inputs[I], 0, WIDTH)[i] : 0;
        })
    }

    // The tape holds a stretch of states, and then the checkpoints.
    INLINE void walk_forward(banks &c, const nx_job &job, word ticks, word stretch, word *tape, word column) {
        take_given(c, job, column);
        run<BEGIN>(c);
        FOR(i, STATE) c.before[i] = c.after[i];
        const word last_stretch = (ticks - 1) / stretch * stretch;
        for (word tick = 0, checkpoint = 0; tick < ticks; tick++) {
            if (REVERSE && (tick >= last_stretch || tick == checkpoint * stretch))
                save(c, tape, tick >= last_stretch ? tick - last_stretch : stretch + checkpoint++);
            advance(c, job, tick, false);
            look(c, job, tick + 1, false, column);
        }
        look(c, job, ticks, true, column);
    }

    INLINE void look_back(banks &c, const nx_job &job, word tick, bool at_end) {
        EACH_OUTPUT(if ((job.all_ones || job.adjoints[I]) && (HAS_ROWS ? tick && tick % EVERY == 0 : at_end)) {
            const word row = HAS_ROWS ? tick / EVERY - 1 : 0;
            FOR(i, WIDTH) c.seen[i] = job.all_ones ? 0x3f800000 : row_in(c, job.adjoints[I], row, WIDTH)[i];
            run<LOOK + 2 * I + 1>(c);
        })
    }

    INLINE void retreat(banks &c, const nx_job &job, word tick, bool feeds_all, bool diverged) {
        feed(c, job, tick, tick + 1, feeds_all);
        if (!c.before[0]) {
            run<TICK + 1>(c);
            FOR(i, ADJOINTS) c.later[i] = c.earlier[i];
        }
        EACH_INPUT(if (HAS_ROWS && DIFFERENTIATED && tick % EVERY == 0) FOR(i, WIDTH) {
            if (job.derivatives[I * REVERSE])
                row_in(c, job.derivatives[I * REVERSE], tick / EVERY, WIDTH)[i] = diverged ? 0 : c.later[ADJOINT + i];
            c.later[ADJOINT + i] = 0;
        })
        look_back(c, job, tick, false);
    }

    INLINE void walk_back(banks &c, const nx_job &job, word ticks, word stretch, word *tape) {
        const bool diverged = c.before[0] == DIVERGED;
        FOR(i, ADJOINTS) c.later[i] = 0;
        look_back(c, job, ticks, true);
        for (word end = ticks, first; end > 0; end = first) {
            first = (end - 1) / stretch * stretch;
            if (end < ticks)
                restore(c, tape, stretch + first / stretch);
            for (word tick = first; end < ticks; tick++) {
                save(c, tape, tick - first);
                if (tick + 1 == end)
                    break;
                advance(c, job, tick, tick == first);
            }
            for (word tick = end; tick-- > first;) {
                restore(c, tape, tick - first);
                retreat(c, job, tick, tick + 1 == end, diverged);
            }
        }
        forget(c.worlds); // or the beginning's values would hold registers through the ticks
        forget(c.world);
        take_given(c, job, 0);
        run<BEGIN + 1>(c);
        EACH_INPUT(if (!HAS_ROWS && DIFFERENTIATED && job.derivatives[I * REVERSE])
                       FOR(i, WIDTH) row_in(c, job.derivatives[I * REVERSE], 0, WIDTH)[i] = diverged ? 0 : c.seen[ADJOINT + i];)
    }

    extern "C" __global__ void __launch_bounds__(NX_CUDA_BLOCK, BLOCKS)
    nx_roll(const word *memory, size_t worlds, word ticks, word stretch, word *tape, nx_job job) {
        tape += blockIdx.x * (size_t)(stretch + ticks / stretch) * STATE * NX_CUDA_BLOCK + threadIdx.x;
        for (size_t world = thread_number(); world < worlds; world += (size_t)gridDim.x * NX_CUDA_BLOCK) {
            banks c;
            c.stored = memory;
            c.worlds = worlds;
            c.world = world;
            for (word column = 0; column < (TANGENTS ? COLUMNS : 1); column++)
                walk_forward(c, job, ticks, stretch, tape, column);
            if (REVERSE)
                walk_back(c, job, ticks, stretch, tape);
        }
    }
);
// clang-format on

#define bool _Bool

enum { LARGE_REGION = 500 }; // instructions

static const char *const BANK_NAMES[NX_BANKS] = {"stored", "given", "steady", "before",
                                                 "after",  "seen",  "later",  "earlier"};

size_t nx_tape_size(const nx_course *course, uint32_t stretch) {
    size_t rows = course->kind == NX_REVERSE_COURSE ? (size_t)stretch + course->request->ticks / stretch : 0;
    return rows * course->cells[NX_BEFORE] * NX_CUDA_BLOCK * sizeof(uint32_t);
}

// ---- Routines ----

static void write_value(FILE *text, const char *before, const nx_routine *routine, uint32_t value, const char *after) {
    uint32_t bank = nx_bank_of(routine->homes[value]), cell = nx_cell_of(routine->homes[value]);
    if (bank == NX_LITERALS)
        (void)fprintf(text, "%s0x%08xu%s", before, routine->literals[cell], after);
    else if (bank == NX_TEMPORARIES)
        (void)fprintf(text, "%st%u%s", before, cell, after);
    else if (bank == NX_STORED)
        (void)fprintf(text, "%sc.stored[%u * c.worlds + c.world]%s", before, cell, after);
    else
        (void)fprintf(text, "%sc.%s[%u]%s", before, BANK_NAMES[bank], cell, after);
}

static void write_search(FILE *text, const nx_routine *routine, const nx_instruction *at) {
    const nx_search *search = routine->searches[at->value];
    (void)fprintf(text, "{ float found[%d] = {0}; ", search->found_count);
    write_value(text, "if (", routine, at->operands[0], ") { float asked[] = {");
    for (int i = 0; i < search->asked_count; i++)
        (void)fprintf(text, "real(t%d), ", NX_ASKED + i);
    (void)fprintf(text, "}; %s(" NX_CUDA_TABLES "[%u], asked, found); } ", search->name, search->number);
    for (int i = 0; i < search->found_count; i++)
        (void)fprintf(text, "t%d = bits(found[%d]); ", NX_FOUND + i, i);
    (void)fputs("}\n", text);
}

static void write_primitive(FILE *text, const nx_routine *routine, const nx_instruction *at) {
    write_value(text, "", routine, at->result, " = ");
    (void)fprintf(text, "%s(", at->op == NX_DO_COPY ? "" : nx_op_name(at->op));
    for (int i = 0; i < at->operand_count; i++) {
        bool negated = at->op == NX_OP_FMA && at->value & (i == 0   ? NX_NEGATES_PRODUCT
                                                           : i == 2 ? NX_NEGATES_ADDEND
                                                                    : 0);
        (void)fputs(i ? ", " : "", text);
        write_value(text, negated ? "NEGATE(" : "", routine, at->operands[i], negated ? ")" : "");
    }
    if (at->op == NX_OP_SHIFT_LEFT || at->op == NX_OP_SHIFT_RIGHT)
        (void)fprintf(text, ", %u", at->value);
    (void)fputs(");\n", text);
}

static bool opens_large_region(const nx_routine *routine, uint32_t at) {
    return routine->instructions[at].op == NX_DO_IF && routine->instructions[at].value - at >= LARGE_REGION;
}

// With `gives_up`, it returns false on reaching a large region that is wanted.
static void write_body(FILE *text, const nx_routine *routine, bool gives_up) {
    for (uint32_t cell = 0; cell < routine->temporary_count; cell++)
        (void)fprintf(text, "word t%u;%c", cell, cell + 1 < routine->temporary_count ? ' ' : '\n');
    for (uint32_t i = 0; i < routine->instruction_count; i++) {
        const nx_instruction *at = &routine->instructions[i];
        if (gives_up && opens_large_region(routine, i)) {
            write_value(text, "if (", routine, at->operands[0], ") return false;\n");
            i = at->value;
        } else if (at->op == NX_DO_IF) {
            write_value(text, "if (", routine, at->operands[0], ") {\n");
        } else if (at->op == NX_DO_END) {
            (void)fputs("}\n", text);
        } else if (at->op == NX_OP_SEARCH) {
            write_search(text, routine, at);
        } else {
            write_primitive(text, routine, at);
        }
    }
    (void)fputs(gives_up ? "return true;\n}\n" : "}\n", text);
}

static void write_copies(FILE *text, const nx_course *course, const char *to, const char *from, unsigned banks) {
    for (nx_bank bank = 0; bank < NX_BANKS; bank++)
        if (banks >> bank & 1)
            (void)fprintf(text, "FOR(i, %u) %s.%s[i] = %s.%s[i];\n", course->cells[bank], to, BANK_NAMES[bank], from,
                          BANK_NAMES[bank]);
}

// A large region, such as contact, wants every register, and the compiler would make room by spilling in every tick.
// So a tick that meets one starts again in a function of its own, on a copy of the banks in memory.
static void write_routine(FILE *text, const nx_course *course, size_t number) {
    const nx_routine *routine = &course->routines[number];
    bool split = false;
    for (uint32_t i = 0; (number == NX_TICK || number == NX_TICK + NX_BACK) && i < routine->instruction_count; i++)
        split |= opens_large_region(routine, i);
    if (split) {
        (void)fprintf(text, "\nINLINE bool try_%zu(banks &c) {\n", number);
        write_body(text, routine, true);
        (void)fprintf(text, "\n__device__ __noinline__ void run_all_of_%zu(banks &c) {\n", number);
        write_body(text, routine, false);
    }
    (void)fprintf(text, "\ntemplate <> INLINE void run<%zu>(banks &c) {\n", number);
    if (!split) {
        write_body(text, routine, false);
        return;
    }
    unsigned read = 1 << NX_STEADY | 1 << NX_BEFORE | (number == NX_TICK ? 0 : 1 << NX_LATER);
    (void)fprintf(text, "if (try_%zu(c)) return;\nbanks copy;\n", number);
    write_copies(text, course, "copy", "c", read);
    (void)fprintf(text, "run_all_of_%zu(copy);\n", number);
    write_copies(text, course, "c", "copy", read | 1 << (number == NX_TICK ? NX_AFTER : NX_EARLIER));
    (void)fputs("}\n", text);
}

// ---- What the driver needs to know ----

static void write_terms(FILE *text, const char *name, const nx_course_term *terms, size_t count,
                        const nx_input_cells *cells) {
    (void)fprintf(text, "#define %s(...)", name);
    for (size_t i = 0; i < count; i++)
        (void)fprintf(
            text,
            " { enum : word { I = %zu, HAS_ROWS = %d, EVERY = %u, WIDTH = %u, DIFFERENTIATED = %d, FIRST = %u, "
            "ADJOINT = %u }; __VA_ARGS__ }",
            i, terms[i].every != 0, terms[i].every ? terms[i].every : 1, terms[i].width, terms[i].differentiated,
            cells ? cells[i].first : 0, cells ? cells[i].adjoint : 0);
    (void)fputc('\n', text);
}

static void write_constants(FILE *text, const nx_course *course) {
    const nx_course_request *request = course->request;
    bool reverse = course->kind == NX_REVERSE_COURSE, tangents = course->kind == NX_TANGENT_COURSE;
    (void)fputs("\n#define INLINE __device__ __forceinline__\n"
                "#define FOR(i, count) _Pragma(\"unroll\") for (int i = 0; i < (int)(count); i++)\n",
                text);
    write_terms(text, "EACH_INPUT", request->inputs, request->input_count, course->inputs);
    write_terms(text, "EACH_OUTPUT", request->outputs, request->output_count, NULL);
    (void)fprintf(
        text,
        "enum : word { INPUTS = %zu, OUTPUTS = %zu, DERIVATIVES = %zu, COLUMNS = %u, STATE = %u, ADJOINTS = %u,\n"
        "    REVERSE = %d, TANGENTS = %d, BLOCKS = %d, BEGIN = %d, TICK = %d, LOOK = %d, DIVERGED = %d };\n",
        request->input_count, request->output_count, nx_derivative_count(course), request->columns,
        course->cells[NX_BEFORE], course->cells[NX_LATER], reverse, tangents,
        course->kind == NX_PLAIN_COURSE ? NX_ROLLING_BLOCKS + 1 : NX_ROLLING_BLOCKS, NX_BEGIN, NX_TICK, NX_LOOK,
        NX_DIVERGED);
    (void)fputs("struct banks { const word *stored; size_t worlds, world;", text);
    for (nx_bank bank = NX_GIVEN; bank < NX_BANKS; bank++)
        (void)fprintf(text, " word %s[%u];", BANK_NAMES[bank], course->cells[bank] + 1);
    (void)fputs(" };\ntemplate <word ROUTINE> INLINE void run(banks &);\n", text);
}

nx_status nx_cuda_course_source(const nx_course *course, const char *prelude, char **source, nx_error *error) {
    size_t size;
    FILE *text = nx_open_source(&course->request->map->ring->layout, prelude, source, &size);
    if (!text)
        return nx_out_of_memory(error);
    write_constants(text, course);
    for (size_t i = 0; i < course->routine_count; i++)
        write_routine(text, course, i);
    (void)fputs(DRIVER, text);
    return nx_close_source(text, NX_OK, source, error);
}
