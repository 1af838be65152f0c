// The pieces of a position controller that pid, nmpc and mpc share: from a gap to a velocity, a thrust and a tilt,
// the rotors' ramp, and what none of them can fly.
#ifndef NX_COMPONENTS_CONTROLLER_CASCADE_H
#define NX_COMPONENTS_CONTROLLER_CASCADE_H

#include "mixer.h"

#include <nexus/landing.h>

// ---- Taking off and landing ----

// The rotors' share of their wanted speed: at a reset, and what a tick adds.
typedef struct nx_ramp {
    float first, step;
} nx_ramp;

// m/s, where it goes by feel.
NX_INLINE nx_real nx_touchdown_velocity(nx_real max_descent) { return -nx_min(nx_lit(0.4f), max_descent); }

// Rotors sped up at their torque limit would steer nothing, so they start on a ramp. On the ground and meant to be,
// they stop: pushing on toward the setpoint would tip it over. Gives the `spool` a tick later.
NX_INLINE nx_real nx_spool_rotors(const nx_ramp *ramp, const nx_landing *landing, const nx_pose_twist *estimate,
                                  nx_vec3 setpoint, nx_real max_descent, nx_real bandwidth, nx_real spool) {
    nx_mask landed = nx_has_landed(landing, estimate, setpoint, nx_touchdown_velocity(max_descent), bandwidth,
                                   nx_equal(spool, nx_lit(0)));
    return nx_select(landed, nx_lit(0), nx_min(spool + nx_lit(ramp->step), nx_lit(1)));
}

// The level part of a move fades in over the first 20 cm of a take-off, so as not to drag it along the ground.
NX_INLINE nx_real nx_level_share(nx_real over_ground, nx_real to_climb) {
    return nx_clamp(nx_max(over_ground, -to_climb) * nx_lit(5), nx_lit(0), nx_lit(1));
}

// ---- The loops ----

typedef struct nx_paces {
    nx_real level, climb, descent; // s/m: one over each limit of speed
} nx_paces;

NX_INLINE nx_paces nx_paces_of(nx_real max_speed, nx_real max_climb, nx_real max_descent) {
    return (nx_paces){nx_lit(1) / max_speed, nx_lit(1) / max_climb, nx_lit(1) / max_descent};
}

// Scaled as a whole, so that the path stays straight, except that a climb never waits: a long, shallow one would
// drag it along the ground.
NX_INLINE nx_vec3 nx_velocity_over(nx_vec3 gap, nx_real gain, nx_paces paces, nx_real max_climb, nx_real over_ground) {
    nx_real level = nx_sqrt(nx_fma(gap.x, gap.x, gap.y * gap.y)) * paces.level;
    nx_real vertical = nx_max(gap.z * paces.climb, -gap.z * paces.descent);
    nx_real scale = gain / nx_max(nx_max(level, vertical) * gain, nx_lit(1));
    nx_real clear = nx_level_share(over_ground, gap.z);
    nx_real climb = nx_min(gap.z * gain, max_climb);
    return nx_vec(gap.x * clear * scale, gap.y * clear * scale, nx_max(gap.z * scale, climb));
}

typedef struct nx_lift_limits {
    float least, most_rise, most; // m/s^2 of thrust: the first two vertical
} nx_lift_limits;

typedef struct nx_thrust {
    nx_vec3 acceleration; // world axes
    nx_real size;
} nx_thrust;

// Height comes first: the level part gets what the tilt limit and the rotors leave.
NX_INLINE nx_thrust nx_limit_thrust(const nx_lift_limits *lift, nx_real tilt_tangent, nx_vec3 wanted) {
    nx_real rise = nx_clamp(wanted.z, nx_lit(lift->least), nx_lit(lift->most_rise));
    nx_real by_tilt = rise * tilt_tangent;
    nx_real allowed = nx_min(by_tilt * by_tilt, nx_fma(-rise, rise, nx_lit(lift->most * lift->most)));
    nx_real level = nx_fma(wanted.x, wanted.x, wanted.y * wanted.y);
    nx_real share = nx_sqrt(allowed / nx_max(level, allowed));
    return (nx_thrust){nx_vec(wanted.x * share, wanted.y * share, rise),
                       nx_sqrt(nx_fma(rise, rise, nx_min(level, allowed)))};
}

// The sine of an angle, kept from falling again past a right angle, so that half a turn is no place to rest.
NX_INLINE nx_real nx_turn_error(nx_real sine, nx_real less_cosine) {
    nx_real beyond = nx_max(less_cosine, nx_lit(0));
    return sine + nx_select(nx_less(sine, nx_lit(0)), -beyond, beyond);
}

// In body axes a thrust should lie along -z, so its y and -x parts are its size times the sines of the roll and pitch
// errors.
NX_INLINE nx_vec3 nx_tilt_error(nx_vec3 in_body) {
    return nx_vec(nx_turn_error(in_body.y, in_body.z), -in_body.x, nx_lit(0));
}

#if NX_HOST
// Refuses a coarse tick, a trajectory with no `reference`, and a `heading` beside one. NX_AUTO is no heading.
nx_status nx_check_controller(const nx_build *build, float heading);

bool nx_has_reference(const nx_build *build);

nx_ramp nx_ramp_of(const nx_mixer *mixer, const nx_build *build);

// rad: `usual`, or 0.3 more than the guidance's trajectory needs.
double nx_tilt_to_allow(const nx_build *build, double usual);

// Gives the value to an attribute that is NX_AUTO.
void nx_fall_back(nx_real *attribute, double value);
#endif

#endif
