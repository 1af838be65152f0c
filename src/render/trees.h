// The trees that packets walk: Embree builds binary ones, and their nodes are merged to have a child for each lane.
#ifndef NX_RENDER_TREES_H
#define NX_RENDER_TREES_H

#include "render/visual.h"

// All is in memory of its own. Start from a zeroed one, and free it even after a failure.
typedef struct nx_trees {
    size_t width, row_count, root_count, room; // the last in bytes
    float *rows;
    int *roots; // NO_CHILD where there is no tree
    int ball_count;
} nx_trees;

nx_status nx_build_trees(const nx_visual *visual, size_t width, nx_trees *self, nx_error *error);
void nx_free_trees(void *trees);
tables nx_tables_with(const nx_visual *visual, const nx_trees *trees);

// For munmap; or null. They are large where they can be, which spares scattered reads their misses of the TLB.
void *nx_reserve_pages(size_t size);

#endif
