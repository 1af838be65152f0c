// What trace/ asks of a backend, on the CPU's lanes.

typedef nx_real real;
typedef nx_int whole;
typedef nx_int mask;

enum { LANES = NX_LANES, PACKET_WIDTH = 4 };
#ifdef NX_BACKEND_PORTABLE // whose comparisons unroll lane by lane, and would take long to compile if inlined
#define SMALL static inline
#else
#define SMALL NX_INLINE
#endif
#define UNROLLED _Pragma("GCC unroll 16")
#define LARGE static __attribute__((noinline))

#if NX_LANES == 16
#define EACH_LANE(f)                                                                                                   \
    f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#else
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#endif
#ifdef __clang__
#define SHUFFLED(a, b, f) __builtin_shufflevector(a, b, EACH_LANE(f))
#else
#define SHUFFLED(a, b, f) __builtin_shuffle(a, b, (whole){EACH_LANE(f)})
#endif

SMALL real lit(float value) { return nx_lit(value); }
SMALL whole same(int value) { return nx_int_lit(value); }
SMALL whole bits(real a) { return nx_bits(a); }
SMALL real from_bits(whole a) { return nx_from_bits(a); }
SMALL real to_real(whole a) { return nx_to_real(a); }
SMALL whole to_whole(real a) { return nx_truncate_in_range(a); }
SMALL real pick(mask m, real yes, real no) { return nx_select(nx_int_less(m, same(0)), yes, no); }
SMALL whole pick_whole(mask m, whole yes, whole no) { return bits(pick(m, from_bits(yes), from_bits(no))); }
// Where the first is NaN, these two give the second.
SMALL real least(real a, real b) { return nx_min(a, b); }
SMALL real most(real a, real b) { return nx_max(a, b); }
SMALL real absolute(real a) { return nx_abs(a); }
SMALL real root(real a) { return nx_sqrt(a); }
SMALL real inverse_root(real a) { return 1.f / nx_sqrt(a); }
SMALL real below(real a) { return nx_floor(a); }
SMALL real sine(real a) { return nx_sin_cos(a).sine; }
SMALL real cosine(real a) { return nx_sin_cos(a).cosine; }
SMALL real arctangent(real y, real x) { return nx_atan2(y, x); }
SMALL real logarithm_of(real a) { return nx_log_of_positive(a); }
SMALL whole wrapped_product(whole a, unsigned b) { return nx_int_mul(a, same((int)b)); }
SMALL unsigned lane_bits(mask m) { return nx_lane_bits(nx_int_less(m, same(0))); }
SMALL bool any(mask m) { return lane_bits(m) != 0; }
SMALL unsigned bits_at_most(real a, real b) { return nx_lane_bits(nx_at_most(a, b)); }
SMALL int highest_bit(unsigned word) { return 31 - __builtin_clz(word); }
SMALL int lowest_bit(unsigned word) { return __builtin_ctz(word); }

#define ITSELF(i) (i)
SMALL whole lane(void) { return (whole){EACH_LANE(ITSELF)}; }

#define NEIGHBOUR(i) ((i) ^ 1)
#define OTHER_PAIR(i) ((i) ^ 2)
SMALL real next_door(real a) { return SHUFFLED(a, a, NEIGHBOUR); }
SMALL real next_pair(real a) { return SHUFFLED(a, a, OTHER_PAIR); }

#define OTHER_FOUR(i) ((i) ^ 4)
#define OTHER_EIGHT(i) (((i) ^ 8) % LANES)
SMALL float least_lane(real a) {
    if (LANES > 8)
        a = least(a, SHUFFLED(a, a, OTHER_EIGHT));
    a = least(a, SHUFFLED(a, a, OTHER_FOUR));
    a = least(a, SHUFFLED(a, a, OTHER_PAIR));
    return least(a, SHUFFLED(a, a, NEIGHBOUR))[0];
}

SMALL float one_lane(real a, int which) {
#ifdef NX_BACKEND_AVX512
    return _mm512_permutexvar_ps((__m512i)same(which), a)[0];
#elif defined(NX_BACKEND_AVX2)
    return _mm256_permutevar8x32_ps(a, (__m256i)same(which))[0];
#else
    return a[which];
#endif
}

// Byte by byte.
SMALL whole greater_bytes(whole a, whole b) {
#if defined(NX_BACKEND_AVX512)
    return (whole)_mm512_max_epu8((__m512i)a, (__m512i)b);
#elif defined(NX_BACKEND_AVX2)
    return (whole)_mm256_max_epu8((__m256i)a, (__m256i)b);
#else
    typedef unsigned char bytes __attribute__((vector_size(sizeof(whole))));
    whole first = (whole)((bytes)a > (bytes)b);
    return (a & first) | (b & ~first);
#endif
}

SMALL int bits_of(float a) {
    int word;
    memcpy(&word, &a, sizeof word);
    return word;
}

SMALL whole gather(const int *table, whole index) {
#if defined(NX_BACKEND_AVX512)
    return (whole)_mm512_i32gather_epi32((__m512i)index, table, 4);
#elif defined(NX_BACKEND_AVX2)
    return (whole)_mm256_i32gather_epi32(table, (__m256i)index, 4);
#else
    for (int i = 0; i < LANES; i++) {
        int word;
        memcpy(&word, table + index[i], sizeof word);
        index[i] = word;
    }
    return index;
#endif
}

// The word at each index, and the one after it.
#define EVEN(i) (2 * (i))
#define ODD(i) (2 * (i) + 1)
SMALL void gather_pairs(const int *table, whole index, whole pair[2]) {
#ifdef NX_BACKEND_AVX512
    whole front = (whole)_mm512_i32gather_epi64(_mm512_castsi512_si256((__m512i)index), table, 4);
    whole back = (whole)_mm512_i32gather_epi64(_mm512_extracti64x4_epi64((__m512i)index, 1), table, 4);
    pair[0] = SHUFFLED(front, back, EVEN), pair[1] = SHUFFLED(front, back, ODD);
#elif defined(NX_BACKEND_AVX2)
    const long long *words = (const long long *)table;
    whole front = (whole)_mm256_i32gather_epi64(words, _mm256_castsi256_si128((__m256i)index), 4);
    whole back = (whole)_mm256_i32gather_epi64(words, _mm256_extracti128_si256((__m256i)index, 1), 4);
    pair[0] = SHUFFLED(front, back, EVEN), pair[1] = SHUFFLED(front, back, ODD);
#else
    pair[0] = gather(table, index), pair[1] = gather(table + 1, index);
#endif
}

SMALL whole load_row(const int *first) {
    whole row;
    memcpy(&row, first, sizeof row);
    return row;
}

SMALL real load_reals(const float *first) { return from_bits(load_row((const int *)first)); }

// The first `size` bytes of each wanted word.
SMALL void put_each(char *array, size_t size, whole index, whole words, mask wanted) {
    for (unsigned left = lane_bits(wanted); left; left &= left - 1) {
        int word = words[lowest_bit(left)];
        memcpy(array + size * (size_t)index[lowest_bit(left)], &word, size);
    }
}

// Whether each four lanes are neighbours in memory, as most packets' are.
#define FIRST_OF_FOUR(i) ((i) & ~3)
SMALL bool is_in_fours(whole index, mask wanted) {
    return !any((index - (lane() & 3) != SHUFFLED(index, index, FIRST_OF_FOUR)) | (wanted == 0));
}

LARGE void put_words(void *array, whole index, whole words, mask wanted) {
    if (!is_in_fours(index, wanted)) {
        put_each((char *)array, 4, index, words, wanted);
        return;
    }
    UNROLLED
    for (int i = 0; i < LANES; i += 4)
        memcpy((int *)array + index[i], (const int *)&words + i, sizeof(int[4]));
}

SMALL void put_colours(unsigned char *array, whole index, whole colours, mask wanted) {
    if (!is_in_fours(index, wanted)) {
        put_each((char *)array, 3, index, colours, wanted);
        return;
    }
    nx_unsigned own = (nx_unsigned)colours, shift = (nx_unsigned)(lane() & 3) * 8;
#define NEXT(i) ((i) + 1)
    nx_unsigned packed = own >> shift | SHUFFLED(own, own, NEXT) << (24 - shift);
    UNROLLED
    for (int i = 0; i < LANES; i += 4)
        memcpy(array + 3 * (size_t)index[i], (const int *)&packed + i, 12);
}

// Each lane's record of 16 words, as 16 packets that lie `stride` apart. Lanes that are not `wanted` get some lane's.
#define FRONT_HALVES(i) ((i) / 2 + (i) % 2 * LANES)
#define BACK_HALVES(i) (FRONT_HALVES(i) + LANES / 2)
LARGE void fetch_apart(const void *table, whole index, mask wanted, whole *out, int stride) {
    const int (*records)[16] = (const int (*)[16])table;
    int first = index[lowest_bit(lane_bits(wanted) | 1U << (LANES - 1))];
    if (!any(wanted & (index != first))) {
        UNROLLED
        for (int i = 0; i < 16; i++)
            out[i * stride] = same(records[first][i]);
        return;
    }
    for (int part = 0; part < 16; part += LANES) {
        whole rows[LANES], woven[LANES];
        UNROLLED
        for (int i = 0; i < LANES; i++)
            rows[i] = load_row(records[index[i]] + part);
        UNROLLED
        for (int round = 1; round < LANES; round *= 2) {
            UNROLLED
            for (int i = 0; i < LANES / 2; i++) {
                woven[2 * i] = SHUFFLED(rows[i], rows[i + LANES / 2], FRONT_HALVES);
                woven[2 * i + 1] = SHUFFLED(rows[i], rows[i + LANES / 2], BACK_HALVES);
            }
            UNROLLED
            for (int i = 0; i < LANES; i++)
                rows[i] = woven[i];
        }
        UNROLLED
        for (int i = 0; i < LANES; i++)
            out[(part + i) * stride] = rows[i];
    }
}

SMALL void fetch_records(const void *table, whole index, mask wanted, void *fetched) {
    fetch_apart(table, index, wanted, (whole *)fetched, 1);
}
