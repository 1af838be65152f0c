// Writing a course's kernel. A thread takes a world through the whole course and back, as cpu/roller.c does a block.
// Every index into a bank is a constant, so the banks live in registers, unless they are far too many.
#include "backends/cuda/pieces.h"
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

    INLINE word *row_in(const banks &c, word *array, word row, word width, bool shared = false) {
        return array + (shared ? row : row * c.worlds + c.world) * width;
    }

    INLINE void feed(banks &c, const nx_job &job, word tick, word boundary, bool all) {
        EACH_INPUT(if (HAS_ROWS && job.inputs[I] && (all || boundary % EVERY == 0))
                       FOR(i, WIDTH) c.steady[FIRST + i] = row_in(c, job.inputs[I], tick / EVERY, WIDTH, SHARED)[i];)
    }

    // A tick's code outgrows the nearest caches, and warps that run it together fetch it once.
    INLINE void keep_in_step() { if (REVERSE) __syncthreads(); }

    INLINE void advance(banks &c, const nx_job &job, word tick, bool feeds_all) {
        keep_in_step();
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
            FOR(i, WIDTH) c.given[FIRST + i] = job.inputs[I] ? row_in(c, job.inputs[I], 0, WIDTH, SHARED)[i] : 0;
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
        keep_in_step();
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
            word frame[FRAME];
            banks c(frame);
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

enum { LARGE_REGION = 500, LONG_ROUTINE = 2000, LONG_TICKS = 10000 }; // instructions
enum { LARGE_STATE = 250 };                                           // cells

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

static bool is_tick(size_t number) { return number == NX_TICK || number == NX_TICK + NX_BACK; }

static bool gives_up_at(const nx_routine *routine, size_t number, uint32_t at) {
    return is_tick(number) && routine->instructions[at].op == NX_DO_IF &&
           routine->instructions[at].value - at >= LARGE_REGION;
}

static uint32_t length_of_attempt(const nx_course *course, size_t number) {
    const nx_routine *routine = &course->routines[number];
    uint32_t length = 0;
    for (uint32_t i = 0; i < routine->instruction_count; i++, length++)
        if (gives_up_at(routine, number, i))
            i = routine->instructions[i].value;
    return length;
}

// Otherwise the banks are parts of the frame, and every routine is in pieces.
static bool fits_registers(const nx_course *course) {
    return course->cells[NX_BEFORE] <= LARGE_STATE &&
           length_of_attempt(course, NX_TICK) + length_of_attempt(course, NX_TICK + NX_BACK) < LONG_TICKS;
}

// In the frame that all pieces share. Their temporaries follow the banks.
static uint32_t start_of(const nx_course *course, uint32_t bank) {
    uint32_t start = 0;
    while (bank-- > 0)
        start += course->cells[bank] + 1;
    return start;
}

// It returns false on reaching a large region that is wanted.
static void write_attempt(FILE *text, const nx_routine *routine, size_t number) {
    (void)fprintf(text, "\nINLINE bool try_%zu(banks &c) {\n", number);
    for (uint32_t cell = 0; cell < routine->temporary_count; cell++)
        (void)fprintf(text, "word t%u;%c", cell, cell + 1 < routine->temporary_count ? ' ' : '\n');
    for (uint32_t i = 0; i < routine->instruction_count; i++) {
        const nx_instruction *at = &routine->instructions[i];
        if (gives_up_at(routine, number, i)) {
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
    (void)fputs("return true;\n}\n", text);
}

// As bits.
static unsigned banks_read_by(const nx_routine *routine) {
    unsigned banks = 0;
    for (const nx_instruction *at = routine->instructions; at < routine->instructions + routine->instruction_count;
         at++)
        for (int i = 0; i < at->operand_count; i++)
            if (nx_bank_of(routine->homes[at->operands[i]]) < NX_BANKS)
                banks |= 1u << nx_bank_of(routine->homes[at->operands[i]]);
    return banks;
}

static void write_copies(FILE *text, const nx_course *course, unsigned banks, const char *assignment) {
    for (nx_bank bank = NX_GIVEN; bank < NX_BANKS; bank++)
        if (banks >> bank & 1)
            (void)fprintf(text, "FOR(i, %u) { word &held = c.%s[i], &cell = c.frame[%u + i]; %s; }\n",
                          course->cells[bank], BANK_NAMES[bank], start_of(course, bank), assignment);
}

// What they read comes back too, or it would hold registers meanwhile.
static void write_call_of_pieces(FILE *text, const nx_course *course, size_t number) {
    const nx_routine *routine = &course->routines[number];
    unsigned read = banks_read_by(routine) & ~(1u << NX_AFTER | 1u << NX_EARLIER);
    bool copies = fits_registers(course);
    if (read & 1u << NX_STORED)
        (void)fprintf(text, "for (word i = 0; i < %u; i++) c.frame[i] = c.stored[i * c.worlds + c.world];\n",
                      course->cells[NX_STORED]);
    write_copies(text, course, copies ? read : 0, "cell = held");
    (void)fprintf(text, "all_of_%zu(c.frame);\n", number);
    write_copies(text, course, copies ? read : 0, "held = cell");
    for (uint32_t value = 1; copies && value < routine->value_count; value++) {
        uint32_t bank = nx_bank_of(routine->homes[value]), cell = nx_cell_of(routine->homes[value]);
        if (bank < NX_BANKS && !(read >> bank & 1))
            (void)fprintf(text, "c.%s[%u] = c.frame[%u];\n", BANK_NAMES[bank], cell, start_of(course, bank) + cell);
    }
}

// A large region, such as contact, wants every register, and the compiler would make room by spilling in every tick.
// So a tick that meets one starts again in pieces. A routine that is long even without them has only its pieces.
static nx_status write_routine(FILE *text, const nx_course *course, size_t number, nx_error *error) {
    const nx_routine *routine = &course->routines[number];
    uint32_t attempted = length_of_attempt(course, number), starts[NX_BANKS];
    bool attempts = fits_registers(course) && (is_tick(number) || attempted < LONG_ROUTINE);
    bool has_pieces = !attempts || attempted < routine->instruction_count;
    char name[32];
    (void)snprintf(name, sizeof name, "all_of_%zu", number);
    for (nx_bank bank = 0; bank < NX_BANKS; bank++)
        starts[bank] = start_of(course, bank);
    if (has_pieces)
        NX_TRY(nx_write_pieces(text, name, routine, starts, start_of(course, NX_BANKS), error));
    if (attempts)
        write_attempt(text, routine, number);
    (void)fprintf(text, "\ntemplate <> INLINE void run<%zu>(banks &c) {\n", number);
    if (attempts)
        (void)fprintf(text, "if (try_%zu(c)) return;\n", number);
    if (has_pieces)
        write_call_of_pieces(text, course, number);
    (void)fputs("}\n", text);
    return NX_OK;
}

// ---- What the driver needs to know ----

static void write_terms(FILE *text, const char *name, const nx_course_term *terms, size_t count,
                        const nx_input_cells *cells) {
    (void)fprintf(text, "#define %s(...)", name);
    for (size_t i = 0; i < count; i++)
        (void)fprintf(
            text,
            " { enum : word { I = %zu, HAS_ROWS = %d, EVERY = %u, WIDTH = %u, DIFFERENTIATED = %d, FIRST = %u, "
            "ADJOINT = %u, SHARED = %d }; __VA_ARGS__ }",
            i, terms[i].every != 0, terms[i].every ? terms[i].every : 1, terms[i].width, terms[i].differentiated,
            cells ? cells[i].first : 0, cells ? cells[i].adjoint : 0, terms[i].shared);
    (void)fputc('\n', text);
}

static void write_constants(FILE *text, const nx_course *course) {
    const nx_course_request *request = course->request;
    bool reverse = course->kind == NX_REVERSE_COURSE, tangents = course->kind == NX_TANGENT_COURSE;
    (void)fprintf(text,
                  "\n#define INLINE __device__ __forceinline__\n"
                  "#define FOR(i, count) _Pragma(\"unroll%s\") for (int i = 0; i < (int)(count); i++)\n",
                  fits_registers(course) ? "" : " 8");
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
}

static void write_banks(FILE *text, const nx_course *course) {
    uint32_t temporaries = 0;
    for (size_t i = 0; i < course->routine_count; i++)
        if (course->routines[i].temporary_count > temporaries)
            temporaries = course->routines[i].temporary_count;
    (void)fprintf(text, "enum : word { FRAME = %u };\n", start_of(course, NX_BANKS) + temporaries);
    (void)fputs("struct banks { const word *stored; word *frame; size_t worlds, world;", text);
    for (nx_bank bank = NX_GIVEN; bank < NX_BANKS; bank++)
        if (fits_registers(course))
            (void)fprintf(text, " word %s[%u];", BANK_NAMES[bank], course->cells[bank] + 1);
        else
            (void)fprintf(text, " word *%s = frame + %u;", BANK_NAMES[bank], start_of(course, bank));
    (void)fputs(" INLINE banks(word *frame) : frame(frame) {} };\n"
                "template <word ROUTINE> INLINE void run(banks &);\n",
                text);
}

nx_status nx_cuda_driven_source(const nx_course *course, const char *prelude, const char *driver, char **source,
                                nx_error *error) {
    size_t size;
    FILE *text = nx_open_source(&course->request->map->ring->layout, prelude, source, &size);
    if (!text)
        return nx_out_of_memory(error);
    write_constants(text, course);
    write_banks(text, course);
    nx_status status = NX_OK;
    for (size_t i = 0; i < course->routine_count && status == NX_OK; i++)
        status = write_routine(text, course, i, error);
    (void)fputs(driver, text);
    return nx_close_source(text, status, source, error);
}

nx_status nx_cuda_course_source(const nx_course *course, const char *prelude, char **source, nx_error *error) {
    return nx_cuda_driven_source(course, prelude, DRIVER, source, error);
}
