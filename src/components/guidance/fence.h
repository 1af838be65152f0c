// The geofence, a feature of each shipped guidance: a box in world axes that the vehicle's true position must keep to.
#ifndef NX_COMPONENTS_GUIDANCE_FENCE_H
#define NX_COMPONENTS_GUIDANCE_FENCE_H

#include <nexus/signals.h>

typedef struct nx_fence {
    nx_vec3 low, high;
} nx_fence;

NX_INLINE void nx_guard_fence(const nx_fence *fence, const nx_pose_twist *pose, nx_world *world) {
    nx_vec3 under = nx_sub(fence->low, pose->position), over = nx_sub(pose->position, fence->high);
    nx_real beyond = nx_max(nx_max(nx_max(under.x, over.x), nx_max(under.y, over.y)), nx_max(under.z, over.z));
    nx_end_world(world, nx_less(nx_lit(0), beyond), NX_ESCAPED);
}

#if NX_HOST
enum { NX_FENCED = 1 };

// `offset` is that of the nx_fence among the attributes.
#define NX_FENCE_CORNER(usd_name, offset, far, text)                                                                   \
    {usd_name, NX_FLOAT3, offset, NX_DEFAULT(far, far, far), .unit = "m", .meaning = (text), .features = NX_FENCED}
#define NX_FENCE_ATTRIBUTES(offset)                                                                                    \
    NX_FENCE_CORNER("nexus:fenceMin", (offset) + offsetof(nx_fence, low), -1e7,                                        \
                    "The geofence's lowest corner, in world axes. A vehicle that leaves the box ends as escaped."),    \
        NX_FENCE_CORNER("nexus:fenceMax", (offset) + offsetof(nx_fence, high), 1e7, "Its highest corner.")

nx_status nx_check_fence(const nx_fence *fence, const nx_build *build);
#endif

#endif
