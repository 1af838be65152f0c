// Asking the scene where its surfaces are: the ground, and its static colliders. Everything is in world axes.
//
//     self->obstacles = build->scene->obstacles; // in the build function
//     nx_real height = nx_cast_ray(self->obstacles, position, down, nx_lit(40)).distance; // in a kernel
#ifndef NEXUS_OBSTACLES_H
#define NEXUS_OBSTACLES_H

#include <nexus/component.h>

// A component's build takes it from build->scene->obstacles. It is null where the ground is all there is.
typedef struct nx_obstacles {
    bool ground;    // false where the scene has taken it away
    bool can_touch; // some collider is enabled
    size_t surface_count;
    const char *const *prims; // of each surface, by its number; null for the ground
    // The library's own, for the functions below.
    nx_search ray, nearest;
    const struct nx_searches *searches;
} nx_obstacles;

// The scene's colliders are numbered from 1, in the file's order.
enum { NX_NO_SURFACE = -1, NX_THE_GROUND = 0 };

// `contact`, of each limb that has colliders: what the scene did to it in the last tick.
typedef struct nx_contact {
    nx_int touching;
    nx_int surface; // the one that pushed hardest
    nx_vec3 force;  // N: the sum of all impulses, over the tick's length
    nx_vec3 point;  // where the hardest push was
    nx_real peak;   // N: that push
} nx_contact;

NX_API const nx_type nx_contact_type;

typedef struct nx_surface {
    nx_real distance; // m; the range, where there is nothing within it
    nx_vec3 normal;   // out of the surface; zero where there is none
} nx_surface;

// ---- The library's own ----

// These are compiled into plugins, so a change raises NX_ABI_VERSION. Both searches are asked about a point first.
// They find a plane: its normal, that point as asked, and its height above the plane.
enum { NX_RAY_DIRECTION = 3, NX_RAY_RANGE = 6, NX_RAY_VALUES };
enum { NX_NEAREST_RANGE = 3, NX_NEAREST_SHAPES, NX_NEAREST_VALUES };
enum { NX_PLANE_POINT = 3, NX_PLANE_HEIGHT = 6, NX_PLANE_VALUES };

NX_INLINE void nx_put_vector(nx_real *to, nx_vec3 v) { to[0] = v.x, to[1] = v.y, to[2] = v.z; }
NX_INLINE nx_vec3 nx_take_vector(const nx_real *from) { return nx_vec(from[0], from[1], from[2]); }

// A search finds a plane, and the kernel measures the height over that, which so has a derivative.
NX_INLINE nx_surface nx_search_plane(const nx_search *search, nx_mask wanted, const nx_real *asked) {
    nx_real found[NX_PLANE_VALUES];
    for (int i = 0; i < NX_PLANE_VALUES; i++)
        found[i] = nx_lit(0);
    nx_run_search(search, wanted, asked, found);
    nx_vec3 normal = nx_take_vector(found);
    nx_vec3 moved = nx_sub(nx_take_vector(asked), nx_take_vector(found + NX_PLANE_POINT));
    return (nx_surface){nx_add_dot(found[NX_PLANE_HEIGHT], normal, moved), normal};
}

NX_INLINE nx_surface nx_surface_select(nx_mask mask, nx_surface yes, nx_surface no) {
    return (nx_surface){nx_select(mask, yes.distance, no.distance), nx_vec_select(mask, yes.normal, no.normal)};
}

// ---- For kernels ----

// As nx_cast_ray, but worlds that are not `wanted` try the ground alone, which costs little. In a scene with obstacles
// each limb has a `clearance` to decide that by: an nx_real, within which of its centre of mass there are none.
NX_INLINE nx_surface nx_cast_ray_if(const nx_obstacles *obstacles, nx_mask wanted, nx_vec3 origin, nx_vec3 direction,
                                    nx_real range) {
    nx_surface first = {range, nx_vec_zero()};
    if (!obstacles || obstacles->ground) {
        nx_mask hits = nx_and(nx_less(direction.z, nx_lit(0)), nx_less(origin.z, -direction.z * range));
        nx_real distance = nx_max(nx_lit(0), origin.z / nx_select(hits, -direction.z, nx_lit(1)));
        first = nx_surface_select(hits, (nx_surface){distance, nx_vec(nx_lit(0), nx_lit(0), nx_lit(1))}, first);
    }
    if (!obstacles || !obstacles->can_touch)
        return first;
    nx_real asked[NX_RAY_VALUES];
    nx_put_vector(asked, origin);
    nx_put_vector(asked + NX_RAY_DIRECTION, direction);
    asked[NX_RAY_RANGE] = first.distance;
    nx_surface plane = nx_search_plane(&obstacles->ray, wanted, asked);
    nx_real facing = -nx_dot(plane.normal, direction);
    nx_mask hits = nx_less(nx_lit(1e-6f), facing);
    plane.distance = plane.distance / nx_select(hits, facing, nx_lit(1));
    return nx_surface_select(hits, plane, first);
}

// The first surface along a unit direction, of the ground or an enabled collider. From inside a solid it is at 0.
NX_INLINE nx_surface nx_cast_ray(const nx_obstacles *obstacles, nx_vec3 origin, nx_vec3 direction, nx_real range) {
    return nx_cast_ray_if(obstacles, nx_less(nx_lit(0), nx_lit(1)), origin, direction, range);
}

// Planners want to see shapes that have physics:collisionEnabled = false too.
typedef enum nx_which_shapes { NX_ENABLED_SHAPES = 1, NX_ALL_SHAPES } nx_which_shapes;

// The nearest surface to a point. Its distance is negative below the ground and inside a solid; a mesh is hollow.
NX_INLINE nx_surface nx_find_nearest(const nx_obstacles *obstacles, nx_which_shapes which, nx_vec3 point,
                                     nx_real range) {
    nx_surface nearest = {range, nx_vec_zero()}, ground = {point.z, nx_vec(nx_lit(0), nx_lit(0), nx_lit(1))};
    if (!obstacles || obstacles->ground)
        nearest = nx_surface_select(nx_less(point.z, range), ground, nearest);
    if (!obstacles)
        return nearest;
    nx_real asked[NX_NEAREST_VALUES];
    nx_put_vector(asked, point);
    asked[NX_NEAREST_RANGE] = nearest.distance;
    asked[NX_NEAREST_SHAPES] = nx_lit((float)which);
    nx_surface plane = nx_search_plane(&obstacles->nearest, nx_less(nx_lit(0), nx_lit(1)), asked);
    return nx_surface_select(nx_less(nx_lit(0), nx_dot(plane.normal, plane.normal)), plane, nearest);
}

#endif
