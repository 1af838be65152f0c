// Making the table that searches read; walk/table.inc lays it out. Host code only.
#ifndef NX_PHYSICS_OBSTACLES_TABLE_H
#define NX_PHYSICS_OBSTACLES_TABLE_H

#include "model/scenery.h"

#include <stdio.h>

#include "physics/obstacles/walk/table.inc"

// One stream for each section, which grows in memory.
typedef struct nx_table_writer {
    FILE *streams[SECTIONS];
    int counts[SECTIONS];
} nx_table_writer;

// Gives the entry's index. A failure shows on the stream.
static inline int nx_append(nx_table_writer *writer, int section, const void *entry, size_t size) {
    (void)fwrite(entry, size, 1, writer->streams[section]);
    return writer->counts[section]++;
}

typedef struct nx_bounded_item {
    float low[3], high[3];
    int item;
} nx_bounded_item;

// hierarchy.c. Reorders the items, and appends them and their nodes. False when memory runs out.
bool nx_write_hierarchy(nx_table_writer *writer, nx_bounded_item *items, size_t count, int *root);

// polytope.c. Appends the points and faces of a cloud's hull, and sets the solid's origin, reach and ranges.
bool nx_write_polytope(nx_table_writer *writer, const nx_dvec *cloud, size_t count, solid *made);
void nx_write_box(nx_table_writer *writer);

// The vehicle's pieces are the first solids, in their order.
nx_status nx_make_obstacle_table(const nx_scenery *scenery, nx_arena *arena, const table **made, size_t *size,
                                 nx_error *error);

#endif
