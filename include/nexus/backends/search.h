// Searches: how the library's own kernels loop by a world's values, as walking the scene's shapes must. They are
// internal, and a component reaches them through <nexus/obstacles.h>.
#ifndef NEXUS_BACKENDS_SEARCH_H
#define NEXUS_BACKENDS_SEARCH_H

enum { NX_MAX_SEARCH_VALUES = 128 }; // in, and out

// Plain C for one world, over a table that never changes. With + - * /, sqrt and fabs alone, on floats or doubles, it
// gives the same bits everywhere. `found` starts zeroed.
typedef void nx_search_function(const void *table, const float *asked, float *found);

// What a search finds has no derivative. A kernel gets one by working out what it needs from, say, a plane found.
typedef struct nx_search {
    nx_search_function *function;
    const char *name, *source; // the function's name, and the text that defines it for a GPU
    const void *table;
    size_t table_size;
    int asked_count, found_count;
    uint32_t number; // among its run's, which the run sets
} nx_search;

#ifdef NX_BACKEND_TRACE

NX_INLINE void nx_run_search(const nx_search *search, nx_mask wanted, const nx_real *asked, nx_real *found) {
    nx_trace_search(search, wanted.mask, &asked->real, &found->real);
}

#else

// Worlds that are not `wanted` find zeros, and take no time.
NX_INLINE void nx_run_search(const nx_search *search, nx_mask wanted, const nx_real *asked, nx_real *found) {
    typedef float cell __attribute__((may_alias));
    for (int i = 0; i < search->found_count; i++)
        found[i] = nx_lit(0);
    for (uint32_t lanes = nx_lane_bits(wanted); lanes; lanes &= lanes - 1) {
        int lane = __builtin_ctz(lanes);
        float question[NX_MAX_SEARCH_VALUES], answer[NX_MAX_SEARCH_VALUES];
        for (int i = 0; i < search->asked_count; i++)
            question[i] = ((const cell *)asked)[i * NX_LANES + lane];
        __builtin_memset(answer, 0, (size_t)search->found_count * sizeof *answer);
        search->function(search->table, question, answer);
        for (int i = 0; i < search->found_count; i++)
            ((cell *)found)[i * NX_LANES + lane] = answer[i];
    }
}

#endif
#endif
