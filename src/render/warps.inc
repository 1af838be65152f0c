// What trace/ asks of a backend, on a GPU: a packet is a warp, and a lane is a thread.

typedef float real;
typedef int whole;
typedef int mask;

enum { LANES = 32, PACKET_WIDTH = 8 };
#define SMALL static __device__ __forceinline__
#define LARGE SMALL
#define UNROLLED _Pragma("unroll")
#define WARP 0xffffffffU

SMALL real lit(float value) { return value; }
SMALL whole same(int value) { return value; }
SMALL whole bits(real a) { return __float_as_int(a); }
SMALL int bits_of(float a) { return __float_as_int(a); }
SMALL real from_bits(whole a) { return __int_as_float(a); }
SMALL real to_real(whole a) { return (float)a; }
SMALL whole to_whole(real a) { return (int)a; }
SMALL real pick(mask m, real yes, real no) { return m ? yes : no; }
SMALL whole pick_whole(mask m, whole yes, whole no) { return m ? yes : no; }
SMALL real least(real a, real b) { return fminf(a, b); }
SMALL real most(real a, real b) { return fmaxf(a, b); }
SMALL real absolute(real a) { return fabsf(a); }
SMALL real root(real a) { return sqrtf(a); }
SMALL real inverse_root(real a) { return rsqrtf(a); }
SMALL real below(real a) { return floorf(a); }
SMALL real sine(real a) { return sinpif(a * 0.31830989f); }
SMALL real cosine(real a) { return cospif(a * 0.31830989f); }
SMALL real arctangent(real y, real x) { return atan2f(y, x); }
SMALL real logarithm_of(real a) { return logf(a); }
SMALL whole wrapped_product(whole a, unsigned b) { return (int)((unsigned)a * b); }
SMALL unsigned lane_bits(mask m) { return __ballot_sync(WARP, m); }
SMALL bool any(mask m) { return __any_sync(WARP, m); }
SMALL unsigned bits_at_most(real a, real b) { return lane_bits(a <= b); }
SMALL int highest_bit(unsigned word) { return 31 - __clz(word); }
SMALL int lowest_bit(unsigned word) { return __ffs(word) - 1; }
SMALL whole lane(void) { return threadIdx.x; }
SMALL real next_door(real a) { return __shfl_xor_sync(WARP, a, 1); }
SMALL real next_pair(real a) { return __shfl_xor_sync(WARP, a, 2); }
SMALL float one_lane(real a, int which) { return __shfl_sync(WARP, a, which); }

SMALL whole greater_bytes(whole a, whole b) { return (int)__vmaxu4(a, b); }

SMALL float least_lane(real a) {
#if __CUDA_ARCH__ >= 800
    int ordered = __reduce_min_sync(WARP, bits(a) ^ (bits(a) >> 31 & 0x7fffffff));
    return from_bits(ordered ^ (ordered >> 31 & 0x7fffffff));
#else
    for (int apart = 1; apart < LANES; apart *= 2)
        a = fminf(a, __shfl_xor_sync(WARP, a, apart));
    return a;
#endif
}

SMALL whole gather(const int *table, whole index) { return table[index]; }
SMALL void gather_pairs(const int *table, whole index, whole pair[2]) {
    pair[0] = table[index], pair[1] = table[index + 1];
}
SMALL whole load_row(const int *first) { return first[lane()]; }
SMALL real load_reals(const float *first) { return __ldg(first + lane()); }

SMALL void put_words(void *array, whole index, whole word, mask wanted) {
    if (wanted)
        ((int *)array)[index] = word;
}

SMALL void put_colours(unsigned char *array, whole index, whole colour, mask wanted) {
    for (int i = 0; i < 3 && wanted; i++)
        array[3 * index + i] = (unsigned char)(colour >> 8 * i);
}

template <typename record> SMALL void fetch_records(const void *table, whole index, mask, record *fetched) {
    *fetched = *(const record *)__builtin_assume_aligned((const int4 *)table + 4 * (size_t)index, 16);
}

struct shortcut; // a warp keeps none
