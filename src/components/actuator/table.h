// A function that is linear between points, and holds its value past the ends.
#ifndef NX_COMPONENTS_ACTUATOR_TABLE_H
#define NX_COMPONENTS_ACTUATOR_TABLE_H

#include <nexus/component.h>

enum { NX_MAX_TABLE_POINTS = 64 };

typedef struct nx_ramp {
    float start, per_width, rise;
} nx_ramp;

// A sum of ramps, since lanes can't each look up a point of their own.
typedef struct nx_table {
    size_t points, ramp_count;
    float first;
    double last_x, last_y;
    nx_ramp ramps[NX_MAX_TABLE_POINTS - 1];
} nx_table;

NX_INLINE nx_real nx_look_up(const nx_table *table, nx_real x) {
    nx_real sum = nx_lit(table->first);
    for (const nx_ramp *ramp = table->ramps; ramp < table->ramps + table->ramp_count; ramp++) {
        nx_real share = nx_clamp((x - nx_lit(ramp->start)) * nx_lit(ramp->per_width), nx_lit(0), nx_lit(1));
        sum = nx_fma(share, nx_lit(ramp->rise), sum);
    }
    return sum;
}

// False where the table is full, or x lies before the last point. One at the same place makes a step.
static inline bool nx_add_point(nx_table *table, double x, double y) {
    double width = x - table->last_x;
    if (table->points == NX_MAX_TABLE_POINTS || (table->points && width < 0))
        return false;
    if (table->points++ == 0)
        table->first = (float)y;
    else if (y != table->last_y)
        table->ramps[table->ramp_count++] =
            (nx_ramp){(float)table->last_x, (float)(width > 1e-12 ? 1 / width : 1e12), (float)(y - table->last_y)};
    table->last_x = x;
    table->last_y = y;
    return true;
}

#endif
