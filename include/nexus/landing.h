// How a controller knows that it has landed, on any terrain and behind any estimator. A setpoint at or under the
// scene's surface asks for a landing. src/components/controller/pid.c shows its use.
#ifndef NEXUS_LANDING_H
#define NEXUS_LANDING_H

#include <nexus/obstacles.h>
#include <nexus/signals.h>

// `estimate_deviation`, from any estimator that is not exact: six plain reals, standard deviations in world axes.
typedef struct nx_estimate_deviation {
    nx_vec3 position, velocity;
} nx_estimate_deviation;

#define NX_NO_GROUND (-1e7f) // m: the height of the surface where there is none

// A member of a controller's instance, named `landing`. NX_LANDING_PORTS gives it its ports.
typedef struct nx_landing {
    const nx_estimate_deviation *deviation; // null where the estimate is exact
    const nx_world *world;
    nx_real *held_up;             // s that it has failed to sink
    nx_real *ground;              // m: the surface's height
    size_t by_feel, over_terrain; // 1 or 0: the lengths of those two
    const nx_obstacles *obstacles;
    float landed_below, tick; // m over the surface, and s
} nx_landing;

// The height under which the vehicle stands on the surface, and under which a setpoint asks it to.
NX_INLINE nx_real nx_landed_below(const nx_landing *self) {
    return self->over_terrain ? *self->ground + nx_lit(self->landed_below) : nx_lit(self->landed_below);
}

// True for a setpoint under that height.
NX_INLINE nx_mask nx_wants_to_land(const nx_landing *self, nx_vec3 setpoint) {
    return nx_less(setpoint.z, nx_landed_below(self));
}

// Five standard deviations of the estimate's height, and `more`.
NX_INLINE nx_real nx_height_doubt(const nx_landing *self, float more) {
    return self->deviation ? nx_fma(self->deviation->position.z, nx_lit(5), nx_lit(more)) : nx_lit(more);
}

// The surface under a point, where that is `wanted` and inside no solid; elsewhere, as it was.
NX_INLINE nx_real nx_ground_under(const nx_landing *self, nx_mask wanted, nx_vec3 point) {
    nx_vec3 down = nx_vec(nx_lit(0), nx_lit(0), nx_lit(-1));
    nx_real drop = nx_cast_ray_if(self->obstacles, wanted, point, down, nx_lit(-NX_NO_GROUND)).distance;
    return nx_select(nx_and(wanted, nx_less(nx_lit(0), drop)), nx_without_slope(point.z - drop), *self->ground);
}

// Call it first in each tick. In every 32nd it looks down from the vehicle. A setpoint below what it sees there may
// lie past a roof's edge, so it then looks down over that too. While it is held up it keeps to the surface that it
// touched, and looks from above that. Else a slide down a slope would show it a lower floor, and start a take-off.
NX_INLINE void nx_watch_ground(const nx_landing *self, const nx_pose_twist *estimate, nx_vec3 setpoint) {
    if (!self->over_terrain)
        return;
    nx_mask due = nx_is_zero(nx_int_and(self->world->tick, nx_int_lit(31)));
    nx_real above = estimate->position.z + nx_height_doubt(self, 0.02f);
    nx_mask aloft = nx_and(due, nx_equal(*self->held_up, nx_lit(0)));
    *self->ground = nx_ground_under(self, aloft, nx_vec(estimate->position.x, estimate->position.y, above));
    above = nx_select(aloft, above, nx_max(above, nx_landed_below(self) + nx_lit(0.3f)));
    nx_mask lower = nx_and(due, nx_wants_to_land(self, setpoint));
    *self->ground = nx_min(*self->ground, nx_ground_under(self, lower, nx_vec(setpoint.x, setpoint.y, above)));
}

// Call it once in each tick. On flat ground an exact height tells. Otherwise it goes `by_feel`: the controller keeps
// sinking at `descent`, which is negative, and has landed once it has failed to for 1.5 / `bandwidth` s, or while its
// rotors stay `stopped`.
NX_INLINE nx_mask nx_has_landed(const nx_landing *self, const nx_pose_twist *estimate, nx_vec3 setpoint,
                                nx_real descent, nx_real bandwidth, nx_mask stopped) {
    nx_real height = estimate->position.z, ground = nx_landed_below(self);
    if (!self->by_feel)
        return nx_less(nx_max(setpoint.z, height), ground);
    nx_mask low = nx_and(nx_wants_to_land(self, setpoint), nx_less(height, ground + nx_height_doubt(self, 0.3f)));
    nx_real creep = descent * nx_lit(0.3f);
    nx_mask held = nx_less(creep, estimate->linear_velocity.z);
    if (self->over_terrain) { // sliding down a slope it still sinks, but not toward its feet
        nx_real feet_first = nx_transposed_times(nx_rotation(estimate->orientation), estimate->linear_velocity).z;
        held = nx_or(held, nx_less(creep, -nx_abs(feet_first)));
    }
    held = nx_and(low, held);
    *self->held_up = nx_select(held, *self->held_up + nx_lit(self->tick), nx_lit(0));
    return nx_or(nx_less(nx_lit(1.5f), *self->held_up * bandwidth), nx_and(low, stopped));
}

NX_API const nx_type nx_estimate_deviation_type;

// Call it in the controller's build function.
NX_API void nx_build_landing(nx_landing *self, const nx_build *build);

// The scene's obstacles, if they make its surface anything but the plane z = 0; else null.
NX_API const nx_obstacles *nx_terrain_of(const nx_build *build);

// clang-format off
#define NX_LANDING_PORTS(instance)                                                                                     \
    {NX_PORT_INPUT, "estimate_deviation", offsetof(instance, landing.deviation), sizeof(nx_estimate_deviation),        \
     &nx_estimate_deviation_type, .optional = true},                                                                   \
    {NX_PORT_INPUT, "world", offsetof(instance, landing.world), sizeof(nx_world), .type = &nx_world_type},             \
    {NX_PORT_OWN, "held_up", offsetof(instance, landing.held_up), sizeof(nx_real),                                     \
     .count = NX_MEMBER(instance, landing.by_feel)},                                                                   \
    {NX_PORT_OWN, "ground", offsetof(instance, landing.ground), sizeof(nx_real),                                       \
     .count = NX_MEMBER(instance, landing.over_terrain)}
// clang-format on

#endif
