// Compiling a routine to x86-64. Values stay in registers while they can; the one whose next use is farthest gives way.
#include "backends/cpu/runnable.h"

#include "backends/cpu/cpu.h"
#include "backends/cpu/memory.h"

#include <string.h>
#include <sys/mman.h>

#ifdef __x86_64__
#include "backends/cpu/x86.h"

enum { MOST_REGISTERS = 32, NO_REGISTER = -1 };
enum { SIGN_BIT, ALL_BUT_SIGN, ALL_BITS, OWN_LITERALS }; // values and literals that follow the routine's
#define NEVER UINT32_MAX

typedef struct registers {
    uint32_t holds[MOST_REGISTERS]; // a value, or 0
    bool saved[MOST_REGISTERS];     // its home holds it too
} registers;

typedef struct region {
    registers before;
    size_t start;
} region;

typedef struct compiler {
    const nx_routine *routine;
    nx_x86 *x86;
    int lanes, register_count;
    registers now;
    region open, search; // a search may lie inside a region
    bool has_searched;
    uint32_t pinned;      // a bit for each register that the instruction in hand reads
    uint32_t *next_use;   // by value
    uint32_t (*after)[4]; // by instruction: the next use of each operand, and then of the result
} compiler;

// ---- Registers ----

static nx_x86_place home_of(const compiler *self, uint32_t value) {
    const nx_routine *routine = self->routine;
    if (value >= routine->value_count)
        return (nx_x86_place){NX_X86_LITERALS, routine->literal_count + value - routine->value_count};
    uint32_t bank = nx_bank_of(routine->homes[value]);
    return (nx_x86_place){bank == NX_LITERALS      ? NX_X86_LITERALS
                          : bank == NX_TEMPORARIES ? NX_X86_STACK
                                                   : (int)bank,
                          nx_cell_of(routine->homes[value])};
}

static nx_x86_place in_register(int which) { return (nx_x86_place){NX_X86_REGISTER, (uint32_t)which}; }

static int register_of(const compiler *self, uint32_t value) {
    for (int which = 0; which < self->register_count; which++)
        if (self->now.holds[which] == value)
            return which;
    return NO_REGISTER;
}

static bool is_spent(const compiler *self, int which) { return self->next_use[self->now.holds[which]] == NEVER; }

static void vacate(compiler *self, int which) {
    if (!is_spent(self, which) && !self->now.saved[which])
        nx_x86_store(self->x86, home_of(self, self->now.holds[which]), which);
    self->now.holds[which] = 0;
}

// Passes over the registers in `kept`.
static int take_register(compiler *self, uint32_t kept) {
    int best = __builtin_ctz(~kept);
    uint32_t farthest = self->next_use[self->now.holds[best]];
    for (int which = best + 1; which < self->register_count && farthest != NEVER; which++) {
        uint32_t use = self->next_use[self->now.holds[which]];
        if (!(kept >> which & 1) && use > farthest)
            best = which, farthest = use;
    }
    vacate(self, best);
    return best;
}

static void hold(compiler *self, int which, uint32_t value, bool saved) {
    self->now.holds[which] = value;
    self->now.saved[which] = saved;
}

static int fetch(compiler *self, uint32_t value) {
    int which = register_of(self, value);
    if (which == NO_REGISTER) {
        which = take_register(self, self->pinned);
        nx_x86_load(self->x86, which, home_of(self, value));
        hold(self, which, value, true);
    }
    self->pinned |= 1u << which;
    return which;
}

static nx_x86_place place_of(compiler *self, uint32_t value, nx_op op) {
    bool in_memory = register_of(self, value) == NO_REGISTER && nx_x86_reads_memory(self->lanes, op);
    return in_memory ? home_of(self, value) : in_register(fetch(self, value));
}

// ---- Instructions. Each gives the register of its result, which may be an operand's ----

static int compile_plain(compiler *self, const nx_instruction *at) {
    nx_op op = at->op;
    uint32_t a = at->operands[0], b = at->operands[1];
    if (op == NX_OP_NEGATE || op == NX_OP_ABS || op == NX_OP_NOT) {
        b = self->routine->value_count + (op == NX_OP_NEGATE ? SIGN_BIT : op == NX_OP_ABS ? ALL_BUT_SIGN : ALL_BITS);
        op = op == NX_OP_ABS ? NX_OP_INT_AND : NX_OP_INT_XOR;
    }
    bool swaps = op == NX_OP_INT_LESS || (nx_commutes(op) && register_of(self, a) == NO_REGISTER);
    int first = fetch(self, swaps ? b : a);
    nx_x86_place second = b ? place_of(self, swaps ? a : b, op) : in_register((int)at->value);
    int result = take_register(self, 0);
    nx_x86_apply(self->x86, op, result, first, second);
    return result;
}

static bool dies_in_a_register(const compiler *self, uint32_t value) {
    return self->next_use[value] == NEVER && register_of(self, value) != NO_REGISTER;
}

// The instruction overwrites an operand, so it takes one that is spent, or else a copy of the addend.
static int compile_fma(compiler *self, const nx_instruction *at) {
    uint32_t a = at->operands[0], b = at->operands[1], c = at->operands[2];
    if (dies_in_a_register(self, b) || register_of(self, a) == NO_REGISTER) {
        a = at->operands[1];
        b = at->operands[0];
    }
    int factor = fetch(self, a), result;
    if (!dies_in_a_register(self, c) && dies_in_a_register(self, a) && register_of(self, b) != NO_REGISTER) {
        nx_x86_fma(self->x86, false, at->value, factor, fetch(self, b), place_of(self, c, NX_OP_FMA));
        return factor;
    }
    nx_x86_place other = place_of(self, b, NX_OP_FMA), addend = place_of(self, c, NX_OP_FMA);
    if (dies_in_a_register(self, c)) {
        result = (int)addend.index;
    } else {
        result = take_register(self, self->pinned);
        nx_x86_load(self->x86, result, addend);
    }
    nx_x86_fma(self->x86, true, at->value, result, factor, other);
    return result;
}

static int compile_select(compiler *self, const nx_instruction *at) {
    int mask = fetch(self, at->operands[0]), no = fetch(self, at->operands[2]);
    nx_x86_place yes = place_of(self, at->operands[1], NX_OP_SELECT);
    int result = take_register(self, 0);
    nx_x86_select(self->x86, result, mask, yes, no);
    return result;
}

// A register that holds a merge's unchanged value is stale from here on. An answer needs no second cell yet.
static void compile_copy(compiler *self, const nx_instruction *at) {
    nx_x86_place from = home_of(self, at->operands[0]);
    if (self->has_searched && from.bank == NX_X86_STACK && from.index < NX_FOUND + NX_MAX_SEARCH_VALUES &&
        home_of(self, at->result).bank == NX_X86_STACK) {
        hold(self, fetch(self, at->operands[0]), at->result, false);
        return;
    }
    nx_x86_store(self->x86, home_of(self, at->result), fetch(self, at->operands[0]));
    int stale = register_of(self, at->result);
    if (stale != NO_REGISTER)
        self->now.holds[stale] = 0;
}

static region begin_region(compiler *self, int mask) {
    return (region){self->now, nx_x86_begin_region(self->x86, mask)};
}

// Leaves the registers as they are where the region is skipped.
static void end_region(compiler *self, region ended) {
    for (int which = 0; which < self->register_count; which++) {
        uint32_t value = ended.before.holds[which];
        if (self->next_use[value] == NEVER)
            ended.before.holds[which] = 0;
        else if (self->now.holds[which] != value)
            nx_x86_load(self->x86, which, home_of(self, value));
    }
    self->now = ended.before;
    nx_x86_end_region(self->x86, ended.start);
}

static bool may_skip(const compiler *self, const nx_instruction *search) {
    return home_of(self, search->operands[0]).bank != NX_X86_LITERALS; // which is 1, not all ones
}

// Ahead of the copies of its question. Where no lane wants it, the mask is all zeros, as the answer must be.
static void begin_search(compiler *self, const nx_instruction *at) {
    self->pinned = 0;
    int mask = fetch(self, at->operands[0]);
    for (int i = 0; i < self->routine->searches[at->value]->found_count; i++)
        nx_x86_store(self->x86, (nx_x86_place){NX_X86_STACK, NX_FOUND + (uint32_t)i}, mask);
    self->search = begin_region(self, mask);
}

static void compile_search(compiler *self, const nx_instruction *at) {
    nx_x86_place wanted = {NX_X86_STACK, self->routine->temporary_count};
    nx_x86_store(self->x86, wanted, fetch(self, at->operands[0]));
    for (int which = 0; which < self->register_count; which++)
        vacate(self, which);
    nx_x86_call(self->x86, (uintptr_t)nx_search_cells, self->routine->searches[at->value], wanted);
    if (may_skip(self, at))
        end_region(self, self->search);
    self->has_searched = true;
}

static void compile_primitive(compiler *self, const nx_instruction *at) {
    int result = at->op == NX_OP_FMA      ? compile_fma(self, at)
                 : at->op == NX_OP_SELECT ? compile_select(self, at)
                                          : compile_plain(self, at);
    nx_x86_place home = home_of(self, at->result);
    hold(self, result, at->result, home.bank != NX_X86_STACK);
    if (home.bank != NX_X86_STACK)
        nx_x86_store(self->x86, home, result);
}

static void compile_instruction(compiler *self, const nx_instruction *at, const uint32_t *after) {
    self->pinned = 0;
    for (int i = 0; i < at->operand_count; i++) {
        int which = register_of(self, at->operands[i]);
        self->pinned |= which == NO_REGISTER ? 0 : 1u << which;
        self->next_use[at->operands[i]] = after[i];
    }
    if (at->op == NX_DO_COPY) {
        compile_copy(self, at);
    } else if (at->op == NX_DO_IF) {
        self->open = begin_region(self, fetch(self, at->operands[0]));
    } else if (at->op == NX_DO_END) {
        end_region(self, self->open);
    } else if (at->op == NX_OP_SEARCH) {
        compile_search(self, at);
    } else {
        compile_primitive(self, at);
    }
    self->next_use[at->result] = after[3];
}

// ---- The whole routine ----

static void find_uses(compiler *self) {
    const nx_routine *routine = self->routine;
    memset(self->next_use, 0xff, (routine->value_count + OWN_LITERALS) * sizeof *self->next_use);
    for (uint32_t at = routine->instruction_count; at-- > 0;) {
        const nx_instruction *each = &routine->instructions[at];
        self->after[at][3] = self->next_use[each->result];
        for (int i = 0; i < each->operand_count; i++)
            self->after[at][i] = self->next_use[each->operands[i]];
        for (int i = 0; i < each->operand_count; i++)
            self->next_use[each->operands[i]] = at;
    }
}

static void compile_instructions(compiler *self) {
    const nx_instruction *first = self->routine->instructions, *end = first + self->routine->instruction_count;
    for (const nx_instruction *at = first, *search = first; at < end; at++) {
        while (search < end && (search < at || search->op != NX_OP_SEARCH))
            search++;
        if (search < end && search - at == self->routine->searches[search->value]->asked_count &&
            may_skip(self, search))
            begin_search(self, search);
        compile_instruction(self, at, self->after[at - first]);
    }
}

static const uint32_t *spread_literals(const nx_routine *routine, size_t copies, nx_arena *arena) {
    static const uint32_t own[OWN_LITERALS] = {[SIGN_BIT] = 0x80000000, [ALL_BUT_SIGN] = INT32_MAX, [ALL_BITS] = ~0u};
    size_t count = routine->literal_count;
    uint32_t *words = nx_aligned_array(arena, (count + OWN_LITERALS) * copies, sizeof *words);
    for (size_t i = 0; words && i < (count + OWN_LITERALS) * copies; i++)
        words[i] = i / copies < count ? routine->literals[i / copies] : own[i / copies - count];
    return words;
}

// One lane takes it too where the CPU has it, for its 32 registers.
static bool takes_avx512(nx_variant variant) {
    nx_variant widest = variant;
    if (variant == NX_FMA)
        (void)nx_cpu_variant(0, &widest, NULL);
    return widest == NX_AVX512;
}

static bool encode(const nx_routine *routine, nx_variant variant, nx_arena *arena, void *code, size_t size) {
    nx_arena scratch = {0};
    int lanes = (int)nx_lanes_of(variant);
    bool avx512 = takes_avx512(variant);
    compiler self = {.routine = routine, .lanes = lanes, .register_count = avx512 ? MOST_REGISTERS : 16};
    self.next_use = NX_NEW(&scratch, uint32_t, routine->value_count + OWN_LITERALS);
    self.after = nx_arena_array(&scratch, routine->instruction_count, sizeof *self.after);
    nx_x86_frame frame = {lanes, avx512, nx_temporary_cells(routine),
                          spread_literals(routine, lanes == 8 ? 8 : 1, arena)};
    if (self.next_use && self.after && frame.literals && (self.x86 = nx_x86_open(code, size, frame))) {
        find_uses(&self);
        compile_instructions(&self);
    }
    nx_arena_free(&scratch);
    return self.x86 && nx_x86_close(self.x86);
}

// The memory is writable first and executable afterwards, never both.
static void compile(nx_runnable *runnable, nx_variant variant, nx_arena *arena) {
    enum { MOST_BYTES_AN_INSTRUCTION = 512, MOST_BYTES_OF_A_FRAME = 8192 }; // pages that stay untouched cost nothing
    size_t size = (size_t)runnable->routine->instruction_count * MOST_BYTES_AN_INSTRUCTION + MOST_BYTES_OF_A_FRAME;
    void *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (code == MAP_FAILED)
        return;
    if (encode(runnable->routine, variant, arena, code, size) && mprotect(code, size, PROT_READ | PROT_EXEC) == 0) {
        runnable->code = (void (*)(void *const *, void *))code;
        runnable->code_size = size;
    } else {
        (void)munmap(code, size);
    }
}
#endif

nx_runnable nx_make_runnable(const nx_routine *routine, nx_variant variant, nx_arena *arena) {
    nx_runnable made = {.routine = routine, .interpret = nx_interpreter->variants[variant]};
#ifdef __x86_64__
    if (variant >= NX_FMA)
        compile(&made, variant, arena);
#else
    (void)arena;
#endif
    return made;
}

void nx_free_runnable(nx_runnable *runnable) {
    if (runnable->code)
        (void)munmap((void *)runnable->code, runnable->code_size);
    runnable->code = NULL;
}
