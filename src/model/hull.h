// The convex hull of a cloud of points.
#ifndef NX_MODEL_HULL_H
#define NX_MODEL_HULL_H

#include "core/arena.h"
#include "model/geometry.h"

enum { NX_MAX_HULL_CORNERS = 1024 };

typedef struct nx_hull_face {
    int corners[3]; // in the hull's points, counter-clockwise from outside
    nx_dvec normal; // unit, outward
    double offset;  // of its plane along the normal
} nx_hull_face;

typedef struct nx_hull {
    size_t point_count;
    nx_dvec *points; // the corners, then whatever they leave outside: all that can be extreme in some direction
    size_t face_count;
    nx_hull_face *faces; // none if the cloud is flat
} nx_hull;

// Adds the farthest corner until no point is outside by more than `tolerance` of the cloud's size, or there are
// NX_MAX_HULL_CORNERS. False when memory runs out.
bool nx_convex_hull(nx_arena *arena, const nx_dvec *cloud, size_t count, double tolerance, nx_hull *hull);

#endif
