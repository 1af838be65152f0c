// Encoding x86-64 instructions for 1, 8 or 16 lanes. A mask in a vector register is all ones or all zeros.
#ifndef NX_BACKENDS_CPU_X86_H
#define NX_BACKENDS_CPU_X86_H

#include <nexus/backends/trace_node.h>

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nx_x86 nx_x86;

// A vector register, or memory.
enum { NX_X86_REGISTER = -1, NX_X86_LITERALS = -2, NX_X86_STACK = -3 };
typedef struct nx_x86_place {
    int bank; // or one of the above
    uint32_t index;
} nx_x86_place;

// The frame of a function that takes an array of banks, and its temporaries or null for the stack.
typedef struct nx_x86_frame {
    int lanes;
    bool has_opmasks; // and 32 vector registers, as AVX-512 does
    size_t stack_cells;
    const void *literals; // a word each, or with 8 lanes a vector
} nx_x86_frame;

// Null if memory runs out.
nx_x86 *nx_x86_open(void *code, size_t size, nx_x86_frame frame);
// Returns from the function, and frees the encoder. False if anything could not be encoded.
bool nx_x86_close(nx_x86 *self);

void nx_x86_load(nx_x86 *self, int to, nx_x86_place from);
void nx_x86_store(nx_x86 *self, nx_x86_place to, int from);
// With one lane, only those that nx_x86_reads_memory take memory.
bool nx_x86_reads_memory(int lanes, nx_op op);
// A shift's places are `b.index`.
void nx_x86_apply(nx_x86 *self, nx_op op, int to, int a, nx_x86_place b);
// to = a b + to, or else to = to a + b. `negates` is an instruction's.
void nx_x86_fma(nx_x86 *self, bool adds_to, uint32_t negates, int to, int a, nx_x86_place b);
void nx_x86_select(nx_x86 *self, int to, int mask, nx_x86_place yes, int no);
// What lies between these two is skipped if no lane of the mask is set. The second takes what the first gives.
size_t nx_x86_begin_region(nx_x86 *self, int mask);
void nx_x86_end_region(nx_x86 *self, size_t start);
// function(argument, &wanted, stack, lanes), which keeps no vector register.
void nx_x86_call(nx_x86 *self, uintptr_t function, const void *argument, nx_x86_place wanted);

#ifdef __cplusplus
}
#endif
#endif
