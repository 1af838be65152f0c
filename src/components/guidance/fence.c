#include "fence.h"

#include <nexus/vehicle.h>

nx_status nx_check_fence(const nx_fence *fence, const nx_build *build) {
    const float low[] = {fence->low.x, fence->low.y, fence->low.z};
    const float high[] = {fence->high.x, fence->high.y, fence->high.z};
    const double *start = build->vehicle->start;
    for (int axis = 0; axis < 3; axis++)
        if (low[axis] > high[axis])
            return nx_fail(build->error, NX_INVALID,
                           "%s.nexus:fenceMin: its %c is above that of nexus:fenceMax; give the lowest corner here",
                           build->prim, "xyz"[axis]);
    for (int axis = 0; axis < 3; axis++)
        if ((float)start[axis] < low[axis] || (float)start[axis] > high[axis])
            return nx_fail(build->error, NX_INVALID,
                           "%s.nexus:fence%s: the vehicle starts outside the geofence, at (%g, %g, %g); widen the box",
                           build->prim, (float)start[axis] < low[axis] ? "Min" : "Max", start[0], start[1], start[2]);
    return NX_OK;
}
