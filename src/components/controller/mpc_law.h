// How `mpc` follows a plan, in flight and in each rollout alike.
//
// A plan is a curve of *swerves*: velocities that add to the one that leads straight to the target. Feedback turns
// that sum into motor commands, which keeps a rollout of any plan upright, and its gradient well scaled.
#ifndef NX_COMPONENTS_CONTROLLER_MPC_LAW_H
#define NX_COMPONENTS_CONTROLLER_MPC_LAW_H

#include "cascade.h"

#include <nexus/obstacles.h>
#include <nexus/planner.h>
#include <nexus/signals.h>

enum { NX_KNOTS = 5, NX_PLAN_VALUES = 3 * NX_KNOTS, NX_COURSE_DEGREE = 4 };

// Swerves in m/s, evenly spaced over the horizon.
typedef struct nx_mpc_plan {
    nx_vec3 knots[NX_KNOTS];
} nx_mpc_plan;

typedef struct nx_mpc_tuning {
    nx_real rate, spread, margin, obstacle_weight, swerve_weight, force_gain, torque_gain;
    nx_real max_speed, max_climb, max_descent, max_tilt, heading;
    nx_real position_gain, velocity_gain, attitude_gain, rate_gain, yaw_gain, yaw_rate_gain;
} nx_mpc_tuning;

// What a flying world tells its rollouts.
typedef struct nx_brief {
    nx_mpc_tuning tuning;
    nx_vec3 target;                   // of the centre of mass, now
    nx_vec3 course[NX_COURSE_DEGREE]; // the target's first derivatives in time, where it follows a reference
    nx_real north, west, turning;     // its heading, and that one's rate
    nx_real tilt_tangent;
    nx_paces paces;
    nx_real landed_below; // m: the height of the centre of mass that a take-off begins from
    nx_vec3 push, turn;   // the disturbance: m/s^2 in world axes, and rad/s^2 in body axes
    nx_real room;         // m from the target to the nearest collider
    nx_real lowest;       // m: while it lands, it minds what is near this height and not below
} nx_brief;

// Fixed at build.
typedef struct nx_mpc_law {
    nx_mixer mixer;
    const nx_obstacles *obstacles;
    bool tracks; // a reference
    float gravity[3];
    nx_lift_limits lift;
    float most_yaw;        // rad/s^2
    float reach, standing; // m from the centre of mass: to the farthest rotor's tip, and to the feet
    float step, knot_rate; // s, and knots a second
} nx_mpc_law;

NX_INLINE nx_real nx_size_of(nx_vec3 v) { return nx_sqrt(nx_add_dot(nx_lit(1e-12f), v, v)); }

// `time` is in s since the plan began. The last knot holds.
NX_INLINE nx_vec3 nx_swerve_at(const nx_mpc_law *law, const nx_mpc_plan *plan, nx_real time) {
    nx_real place = nx_min(time * nx_lit(law->knot_rate), nx_lit(NX_KNOTS - 1));
    nx_vec3 swerve = nx_vec_zero();
    for (int i = 0; i < NX_KNOTS; i++)
        swerve = nx_add_scaled(swerve, plan->knots[i], nx_max(nx_lit(1) - nx_abs(place - nx_lit((float)i)), nx_lit(0)));
    return swerve;
}

// Sample 0 is the last plan and sample 1 has no swerve. The others stray from the last plan by a random walk, each
// at one of four scales.
NX_INLINE nx_mpc_plan nx_draw_plan(const nx_mpc_plan *last, nx_noise key, nx_int sample, nx_real spread) {
    nx_real normals[NX_PLAN_VALUES + 1];
    nx_normals(key, sample, NX_PLAN_VALUES + 1, normals);
    nx_real scale = nx_to_real(nx_int_sub(sample, nx_shift_left(nx_shift_right(sample, 2), 2))) + nx_lit(1);
    scale = nx_select(nx_int_less(sample, nx_int_lit(2)), nx_lit(0), spread * scale * scale * nx_lit(1.f / 16));
    nx_real kept = nx_select(nx_int_equal(sample, nx_int_lit(1)), nx_lit(0), nx_lit(1));
    nx_vec3 stray = nx_vec_zero();
    nx_mpc_plan drawn;
    for (int i = 0; i < NX_KNOTS; i++) {
        nx_vec3 normal = nx_vec(normals[3 * i], normals[3 * i + 1], normals[3 * i + 2] * nx_lit(0.5f));
        stray = nx_add_scaled(nx_scale(stray, nx_lit(0.8f)), normal, scale * nx_lit(i ? 0.6f : 1));
        drawn.knots[i] = nx_add_scaled(stray, last->knots[i], kept);
    }
    return drawn;
}

// The target's derivative of this order, `time` from now. The zeroth is how far it has moved.
NX_INLINE nx_vec3 nx_course_at(const nx_brief *brief, int order, nx_real time) {
    nx_vec3 sum = brief->course[NX_COURSE_DEGREE - 1];
    for (int term = NX_COURSE_DEGREE - 1; term >= order; term--)
        sum = nx_add_scaled(term ? brief->course[term - 1] : nx_vec_zero(), sum,
                            time * nx_lit(1.f / (float)(term - order + 1)));
    return sum;
}

NX_INLINE nx_vec3 nx_target_at(const nx_mpc_law *law, const nx_brief *brief, nx_real time) {
    return law->tracks ? nx_add(brief->target, nx_course_at(brief, 0, time)) : brief->target;
}

// The velocity that leads to the target.
NX_INLINE nx_vec3 nx_straight_velocity(const nx_mpc_law *law, const nx_brief *brief, nx_vec3 position, nx_real time) {
    const nx_mpc_tuning *tuning = &brief->tuning;
    nx_vec3 pull = nx_velocity_over(nx_sub(nx_target_at(law, brief, time), position), tuning->position_gain,
                                    brief->paces, tuning->max_climb, position.z - brief->landed_below);
    return law->tracks ? nx_add(pull, nx_course_at(brief, 1, time)) : pull;
}

// In m/s^2 and world axes. It leads a reference by the time that tilting takes. The tilt limit cuts the level part.
NX_INLINE nx_vec3 nx_thrust_for(const nx_mpc_law *law, const nx_brief *brief, nx_vec3 velocity_error, nx_real time) {
    nx_vec3 ahead =
        law->tracks ? nx_course_at(brief, 2, time + nx_lit(1) / brief->tuning.attitude_gain) : nx_vec_zero();
    nx_vec3 steady = nx_sub(ahead, nx_add(nx_vec_lit(law->gravity), brief->push));
    nx_vec3 wanted = nx_add_scaled(steady, velocity_error, brief->tuning.velocity_gain);
    return nx_limit_thrust(&law->lift, brief->tilt_tangent, wanted).acceleration;
}

// Turns body -z toward `thrust` and the nose to the heading. `power` is the share of it all to give.
NX_INLINE void nx_steer(const nx_mpc_law *law, const nx_brief *brief, nx_vec3 thrust, nx_mat3 rotation, nx_vec3 rate,
                        nx_real power, nx_real *controls) {
    const nx_mpc_tuning *gains = &brief->tuning;
    nx_vec3 in_body = nx_transposed_times(rotation, thrust);
    nx_vec3 error = nx_scale(nx_tilt_error(in_body), nx_lit(1) / nx_size_of(thrust));
    nx_real off_heading = nx_turn_error(nx_fma(brief->north, rotation.y.x, -brief->west * rotation.x.x),
                                        -nx_fma(brief->north, rotation.x.x, brief->west * rotation.y.x));
    nx_real turning = law->tracks ? nx_fma(brief->turning, rotation.z.z, -rate.z) : -rate.z;
    nx_real yaw = nx_fma(off_heading, gains->yaw_gain, turning) * gains->yaw_rate_gain;
    nx_vec3 turn = nx_vec(nx_fma(error.x, gains->attitude_gain, -rate.x) * gains->rate_gain,
                          nx_fma(error.y, gains->attitude_gain, -rate.y) * gains->rate_gain, yaw);
    turn = nx_sub(turn, brief->turn);
    turn.z = nx_clamp_size(turn.z, nx_lit(law->most_yaw));
    nx_mix(&law->mixer, nx_max(-in_body.z, nx_lit(law->lift.least)) * power, nx_scale(turn, power), controls);
}

// The nearest collider within `range`, enabled or not. The ground is left out, so that it hides none.
NX_INLINE nx_surface nx_nearest_collider(const nx_mpc_law *law, nx_vec3 point, nx_real range) {
    nx_obstacles colliders = *law->obstacles;
    colliders.ground = false;
    return nx_find_nearest(&colliders, NX_ALL_SHAPES, point, range);
}

#if NX_HOST
// Both are in mpc_defaults.c. The first leaves the horizon's `step` and `knot_rate` to its caller.
nx_status nx_build_mpc_law(nx_mpc_law *law, const nx_build *build);
void nx_choose_mpc_tuning(nx_mpc_tuning *tuning, const nx_mpc_law *law, const nx_build *build);
#endif

#endif
