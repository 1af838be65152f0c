// A piece is one statement of assembly, which NVRTC's front end passes on unread. Value N is its register rN.
#include "backends/cuda/pieces.h"

#include "backends/cuda/source.h"

#include <stdlib.h>

enum { PIECE_LENGTH = 1000 }; // instructions, at most

// What the prelude's primitives compile to. R is the result and N the instruction's value. Operands are A, B and C as
// words, and X, Y and Z as reals.
static const char *const PTX[NX_DO_COPY + 1] = {
    [NX_OP_ADD] = "add.rn.ftz.f32 R,X,Y",
    [NX_OP_SUB] = "sub.rn.ftz.f32 R,X,Y",
    [NX_OP_MUL] = "mul.rn.ftz.f32 R,X,Y",
    [NX_OP_DIV] = "div.rn.ftz.f32 R,X,Y",
    [NX_OP_SQRT] = "sqrt.rn.ftz.f32 R,X",
    [NX_OP_NEGATE] = "neg.f32 R,X",
    [NX_OP_ABS] = "abs.f32 R,X",
    [NX_OP_MIN] = "setp.lt.ftz.f32 p,X,Y;selp.b32 R,A,B,p",
    [NX_OP_MAX] = "setp.gt.ftz.f32 p,X,Y;selp.b32 R,A,B,p",
    [NX_OP_LESS] = "setp.lt.ftz.f32 p,X,Y;selp.b32 R,1,0,p",
    [NX_OP_AT_MOST] = "setp.le.ftz.f32 p,X,Y;selp.b32 R,1,0,p",
    [NX_OP_EQUAL] = "setp.eq.ftz.f32 p,X,Y;selp.b32 R,1,0,p",
    [NX_OP_AND] = "setp.ne.b32 p,A,0;setp.ne.and.b32 p,B,0,p;selp.b32 R,1,0,p",
    [NX_OP_OR] = "setp.ne.b32 p,A,0;setp.ne.or.b32 p,B,0,p;selp.b32 R,1,0,p",
    [NX_OP_NOT] = "setp.ne.b32 p,A,0;selp.b32 R,0,1,p",
    [NX_OP_SELECT] = "setp.ne.b32 p,A,0;selp.b32 R,B,C,p",
    [NX_OP_INT_ADD] = "add.u32 R,A,B",
    [NX_OP_INT_SUB] = "sub.u32 R,A,B",
    [NX_OP_INT_MUL] = "mul.lo.u32 R,A,B",
    [NX_OP_INT_AND] = "and.b32 R,A,B",
    [NX_OP_INT_OR] = "or.b32 R,A,B",
    [NX_OP_INT_XOR] = "xor.b32 R,A,B",
    [NX_OP_SHIFT_LEFT] = "shl.b32 R,A,N",
    [NX_OP_SHIFT_RIGHT] = "shr.u32 R,A,N",
    [NX_OP_INT_LESS] = "setp.lt.s32 p,A,B;selp.b32 R,1,0,p",
    [NX_OP_INT_EQUAL] = "setp.eq.b32 p,A,B;selp.b32 R,1,0,p",
    [NX_OP_TO_REAL] = "cvt.rn.f32.s32 R,A",
    [NX_OP_TRUNCATE] = "cvt.rzi.ftz.s32.f32 R,X",
    [NX_DO_COPY] = "mov.b32 R,A",
};

static const char *const FMA_PTX[] = {
    "fma.rn.ftz.f32 R,X,Y,Z",
    [NX_NEGATES_PRODUCT] = "neg.f32 x,X;fma.rn.ftz.f32 R,x,Y,Z",
    [NX_NEGATES_ADDEND] = "neg.f32 z,Z;fma.rn.ftz.f32 R,X,Y,z",
    [NX_NEGATES_PRODUCT | NX_NEGATES_ADDEND] = "neg.f32 x,X;neg.f32 z,Z;fma.rn.ftz.f32 R,x,Y,z",
};

typedef struct value_plan {
    uint32_t last_use; // the instruction, or 0
    uint32_t held;     // 1 + its register, counting those of all pieces, or 0
} value_plan;

typedef struct writer {
    FILE *text;
    const char *name;
    const nx_routine *routine;
    const uint32_t *starts;
    uint32_t temporaries;
    value_plan *values;
    uint32_t registers, earlier_registers; // of all pieces so far, and of those before the one in hand
} writer;

static uint32_t bank_of(const writer *self, uint32_t value) { return nx_bank_of(self->routine->homes[value]); }
static uint32_t cell_of(const writer *self, uint32_t value) { return nx_cell_of(self->routine->homes[value]); }

static uint32_t place_of(const writer *self, uint32_t value) {
    uint32_t bank = bank_of(self, value);
    return (bank == NX_TEMPORARIES ? self->temporaries : self->starts[bank]) + cell_of(self, value);
}

static bool is_held(const writer *self, uint32_t value) { return self->values[value].held > self->earlier_registers; }

static uint32_t register_of(writer *self, uint32_t value) {
    if (!is_held(self, value))
        self->values[value].held = ++self->registers;
    return self->values[value].held - self->earlier_registers - 1;
}

static void write_value(writer *self, uint32_t value, bool as_real) {
    if (bank_of(self, value) == NX_LITERALS)
        (void)fprintf(self->text, as_real ? "0f%08x" : "0x%x", self->routine->literals[cell_of(self, value)]);
    else
        (void)fprintf(self->text, "r%u", register_of(self, value));
}

static void write_instruction(writer *self, const nx_instruction *at, uint32_t end) {
    (void)fputc('"', self->text);
    for (const uint32_t *operand = at->operands; operand < at->operands + at->operand_count; operand++)
        if (bank_of(self, *operand) != NX_LITERALS && !is_held(self, *operand))
            (void)fprintf(self->text, "ld.local.b32 r%u,[%%0+%u];", register_of(self, *operand),
                          4 * place_of(self, *operand));
    for (const char *next = at->op == NX_OP_FMA ? FMA_PTX[at->value] : PTX[at->op]; *next; next++) {
        if (*next == 'N')
            (void)fprintf(self->text, "%u", at->value);
        else if (*next == 'R')
            write_value(self, at->result, false);
        else if (*next >= 'A' && *next <= 'Z')
            write_value(self, at->operands[*next - (*next >= 'X' ? 'X' : 'A')], *next >= 'X');
        else
            (void)fputc(*next, self->text);
    }
    uint32_t last_use = self->values[at->result].last_use; // a search's question has none
    if (bank_of(self, at->result) != NX_TEMPORARIES || !last_use || last_use >= end)
        (void)fprintf(self->text, ";st.local.b32 [%%0+%u],r%u", 4 * place_of(self, at->result),
                      register_of(self, at->result));
    (void)fputs(";\\n\"\n", self->text);
}

// Branches and searches lie between the pieces.
static uint32_t end_of_piece(const nx_routine *routine, uint32_t first) {
    uint32_t end = first;
    while (end < routine->instruction_count && end - first < PIECE_LENGTH &&
           routine->instructions[end].op != NX_OP_SEARCH && routine->instructions[end].op <= NX_DO_COPY)
        end++;
    return end;
}

static void write_piece(writer *self, uint32_t first, uint32_t end) {
    self->earlier_registers = self->registers;
    (void)fprintf(self->text,
                  "\nstatic __device__ __noinline__ void %s_%u(word frame) {\n"
                  "asm volatile(\"{.reg .pred p;.reg .b32 x,z,r<%u>;\"\n",
                  self->name, first, 4 * (end - first));
    for (uint32_t at = first; at < end; at++)
        write_instruction(self, &self->routine->instructions[at], end);
    (void)fputs("\"}\" :: \"r\"(frame) : \"memory\");\n}\n", self->text);
}

static void write_control(const writer *self, const nx_instruction *at) {
    if (at->op == NX_DO_END) {
        (void)fputs("}\n", self->text);
        return;
    }
    const nx_search *search = at->op == NX_OP_SEARCH ? self->routine->searches[at->value] : NULL;
    if (search)
        (void)fprintf(self->text, "for (int i = 0; i < %d; i++) found[i] = 0;\n", search->found_count);
    if (bank_of(self, at->operands[0]) == NX_LITERALS)
        (void)fprintf(self->text, "if (%u) ", self->routine->literals[cell_of(self, at->operands[0])]);
    else
        (void)fprintf(self->text, "if (frame[%u]) ", place_of(self, at->operands[0]));
    if (search)
        (void)fprintf(self->text, "%s(" NX_CUDA_TABLES "[%u], asked, found);\n", search->name, search->number);
    else
        (void)fputs("{\n", self->text);
}

static void write_calls(const writer *self) {
    (void)fprintf(self->text,
                  "\nstatic __device__ __noinline__ void %s(word *frame) {\n"
                  "float *asked = (float *)frame + %u, *found = (float *)frame + %u;\n"
                  "const word local = __cvta_generic_to_local(frame);\n",
                  self->name, self->temporaries + NX_ASKED, self->temporaries + NX_FOUND);
    for (uint32_t first = 0, end; first < self->routine->instruction_count; first = end) {
        if ((end = end_of_piece(self->routine, first)) > first)
            (void)fprintf(self->text, "%s_%u(local);\n", self->name, first);
        else
            write_control(self, &self->routine->instructions[end++]);
    }
    (void)fputs("}\n", self->text);
}

nx_status nx_write_pieces(FILE *text, const char *name, const nx_routine *routine, const uint32_t *starts,
                          uint32_t temporaries, nx_error *error) {
    writer self = {text,   name,        routine,
                   starts, temporaries, .values = calloc(routine->value_count, sizeof(value_plan))};
    if (!self.values)
        return nx_out_of_memory(error);
    for (uint32_t at = 0; at < routine->instruction_count; at++)
        for (int i = 0; i < routine->instructions[at].operand_count; i++)
            self.values[routine->instructions[at].operands[i]].last_use = at;
    for (uint32_t first = 0, end; first < routine->instruction_count; first = end + (end == first))
        if ((end = end_of_piece(routine, first)) > first)
            write_piece(&self, first, end);
    write_calls(&self);
    free(self.values);
    return NX_OK;
}
