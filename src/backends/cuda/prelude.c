// The device code that is the same in every run.
#include "backends/cuda/source.h"

#undef bool // a keyword on the device

// clang-format off
const char nx_cuda_prelude[] = NX_DEVICE_CODE(
    // Every value is a word, and a mask is 0 or 1. The compiler leaves no instruction for the conversions.
    typedef unsigned word;
    __device__ inline float real(word a) { return __uint_as_float(a); }
    __device__ inline word bits(float a) { return __float_as_uint(a); }

    __device__ inline word ADD(word a, word b) { return bits(__fadd_rn(real(a), real(b))); }
    __device__ inline word SUB(word a, word b) { return bits(__fsub_rn(real(a), real(b))); }
    __device__ inline word MUL(word a, word b) { return bits(__fmul_rn(real(a), real(b))); }
    __device__ inline word DIV(word a, word b) { return bits(__fdiv_rn(real(a), real(b))); }
    __device__ inline word FMA(word a, word b, word c) { return bits(__fmaf_rn(real(a), real(b), real(c))); }
    __device__ inline word SQRT(word a) { return bits(__fsqrt_rn(real(a))); }
    // The compiler's own forms of these two would flush a denormal.
    __device__ inline word NEGATE(word a) { asm("neg.f32 %0, %0;" : "+r"(a)); return a; }
    __device__ inline word ABS(word a) { asm("abs.f32 %0, %0;" : "+r"(a)); return a; }
    __device__ inline word MIN(word a, word b) { return real(a) < real(b) ? a : b; }
    __device__ inline word MAX(word a, word b) { return real(a) > real(b) ? a : b; }
    __device__ inline word LESS(word a, word b) { return real(a) < real(b); }
    __device__ inline word AT_MOST(word a, word b) { return real(a) <= real(b); }
    __device__ inline word EQUAL(word a, word b) { return real(a) == real(b); }
    __device__ inline word AND(bool a, bool b) { return a & b; }
    __device__ inline word OR(bool a, bool b) { return a | b; }
    __device__ inline word NOT(bool a) { return !a; }
    __device__ inline word SELECT(bool mask, word yes, word no) { return mask ? yes : no; }
    __device__ inline word INT_ADD(word a, word b) { return a + b; }
    __device__ inline word INT_SUB(word a, word b) { return a - b; }
    __device__ inline word INT_MUL(word a, word b) { return a * b; }
    __device__ inline word INT_AND(word a, word b) { return a & b; }
    __device__ inline word INT_OR(word a, word b) { return a | b; }
    __device__ inline word INT_XOR(word a, word b) { return a ^ b; }
    __device__ inline word SHIFT_LEFT(word a, word places) { return a << places; }
    __device__ inline word SHIFT_RIGHT(word a, word places) { return a >> places; }
    __device__ inline word INT_LESS(word a, word b) { return (int)a < (int)b; }
    __device__ inline word INT_EQUAL(word a, word b) { return a == b; }
    __device__ inline word TO_REAL(word a) { return bits(__int2float_rn((int)a)); }
    __device__ inline word TRUNCATE(word a) { return __float2int_rz(real(a)); }
    __device__ inline word BITS(word a) { return a; }
    __device__ inline word FROM_BITS(word a) { return a; }

    // As in core/backend.h.
    struct nx_progress { unsigned long long world_ticks, flying; word ticks, rows; };
    struct nx_span { word first, count; size_t first_world, worlds; };

    __device__ inline size_t thread_number() { return (size_t)blockIdx.x * NX_CUDA_BLOCK + threadIdx.x; }

    // Makes the compiler work out afresh whatever depends on `value`.
    __device__ inline void forget(size_t &value) { asm volatile("" : "+l"(value)); }

    // Every thread of a block calls it, with the ticks that its world ran.
    __device__ inline void report(nx_progress *progress, word ran, bool flying) {
        __shared__ unsigned long long sums[NX_CUDA_BLOCK / 32];
        __shared__ word maxima[NX_CUDA_BLOCK / 32];
        unsigned long long sum = ran;
        word most = ran;
        for (int apart = 16; apart; apart /= 2) {
            sum += __shfl_xor_sync(~0u, sum, apart);
            most = max(most, __shfl_xor_sync(~0u, most, apart));
        }
        if (threadIdx.x % 32 == 0) {
            sums[threadIdx.x / 32] = sum;
            maxima[threadIdx.x / 32] = most;
        }
        int flying_count = __syncthreads_count(flying);
        if (threadIdx.x != 0)
            return;
        for (int warp = 1; warp < NX_CUDA_BLOCK / 32; warp++) {
            sum += sums[warp];
            most = max(most, maxima[warp]);
        }
        atomicAdd(&progress->world_ticks, sum);
        atomicAdd(&progress->flying, flying_count);
        atomicMax(&progress->ticks, most);
    }

    extern "C" __global__ void nx_initialise(word *memory, size_t worlds, const word *initial, word places,
                                             word number_place, word first_world) {
        size_t world = thread_number();
        for (word place = 0; world < worlds && place < places; place++)
            memory[place * worlds + world] = place == number_place ? first_world + (word)world : initial[place];
    }

    // A thread a value.
    extern "C" __global__ void nx_gather(const word *memory, size_t worlds, nx_span span, word *values) {
        size_t i = thread_number();
        if (i < span.worlds * span.count)
            values[i] = memory[(span.first + i % span.count) * worlds + span.first_world + i / span.count];
    }

    // A thread a world, since the span may hold the guard itself. It passes over worlds whose guard is set.
    extern "C" __global__ void nx_scatter(word *memory, size_t worlds, nx_span span, const word *values,
                                          word guard_place, word flushes) {
        size_t i = thread_number(), world = span.first_world + i;
        if (i >= span.worlds || (guard_place != ~0u && memory[guard_place * worlds + world]))
            return;
        for (word slot = 0; slot < span.count; slot++) {
            word value = values[i * span.count + slot];
            memory[(span.first + slot) * worlds + world] = flushes && !(value & 0x7f800000) ? value & 0x80000000 : value;
        }
    }

    // `marks` says which worlds are chosen, then which places last.
    extern "C" __global__ void nx_restart(word *memory, size_t worlds, const word *initial, word places,
                                          const bool *marks, word episode_place, word frozen_place) {
        size_t world = thread_number();
        if (world >= worlds)
            return;
        bool chosen = marks[world];
        for (word place = 0; chosen && place < places; place++)
            if (!marks[worlds + place])
                memory[place * worlds + world] = initial[place];
        memory[episode_place * worlds + world] += chosen;
        memory[frozen_place * worlds + world] = !chosen;
    }

    extern "C" __global__ void nx_resume(word *memory, size_t worlds, word ending_place, word frozen_place,
                                         nx_progress *progress) {
        size_t world = thread_number();
        bool flying = world < worlds && !memory[ending_place * worlds + world];
        if (world < worlds)
            memory[frozen_place * worlds + world] = !flying;
        report(progress, 0, flying);
    }
);
// clang-format on
