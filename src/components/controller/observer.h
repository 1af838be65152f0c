// How nmpc and mpc learn what their model lacks. The planner's model forecasts each tick, which also follows the
// rotors' speeds, and what the forecast misses is the work of a force and a torque. docs/planner.md gives the law.
#ifndef NX_COMPONENTS_CONTROLLER_OBSERVER_H
#define NX_COMPONENTS_CONTROLLER_OBSERVER_H

#include "mixer.h"

#include <nexus/planner.h>

// The vehicle in the planner's terms.
typedef struct nx_observed {
    nx_vec3 position; // of the centre of mass
    nx_quat attitude;
    nx_vec3 velocity, rate; // world axes, and body axes
} nx_observed;

// What the model gives a tick later.
typedef struct nx_forecast {
    nx_vec3 velocity, rate;
} nx_forecast;

// Fixed at build, and so it serves every world in turn.
typedef struct nx_observer {
    float mass, inertia[3][3], inverse_inertia[3][3];
    float most_gain;                // 1/s: at which it learns all in one tick
    float most_force, most_turn[3]; // N and rad/s^2 that the rotors could answer
    size_t rotors, channels;
    struct nx_run *model;
    struct nx_rollout *rollout;
} nx_observer;

// m/s^2 in world axes, and rad/s^2 in body axes.
NX_INLINE nx_vec3 nx_push_of(const nx_observer *self, const nx_disturbance *known) {
    return nx_scale(known->force, nx_lit(1 / self->mass));
}
NX_INLINE nx_vec3 nx_turn_of(const nx_observer *self, const nx_disturbance *known) {
    return nx_times(nx_mat_lit(self->inverse_inertia), known->torque);
}

// Gains are in 1/s. A knock or a jump of the estimate teaches it no more than the rotors could answer, and after a
// number that is not finite it starts again from nothing.
NX_INLINE void nx_learn_disturbance(const nx_observer *self, const nx_observed *now, const nx_forecast *forecast,
                                    nx_real level_gain, nx_real vertical_gain, nx_real torque_gain,
                                    nx_disturbance *known) {
    nx_real most = nx_lit(self->most_gain), level = nx_min(level_gain, most);
    nx_vec3 impulse = nx_scale(nx_sub(now->velocity, forecast->velocity), nx_lit(self->mass));
    nx_vec3 force = nx_add(known->force, nx_each_times(impulse, nx_vec(level, level, nx_min(vertical_gain, most))));
    nx_vec3 turn = nx_add_scaled(nx_turn_of(self, known), nx_sub(now->rate, forecast->rate), nx_min(torque_gain, most));
    nx_real square = nx_dot(force, force), most_force = nx_lit(self->most_force);
    nx_mask finite = nx_less(nx_add_dot(square, turn, turn), nx_lit(1e30f));
    force = nx_scale(force, most_force / nx_max(nx_sqrt(square), most_force));
    turn = nx_vec(nx_clamp_size(turn.x, nx_lit(self->most_turn[0])), nx_clamp_size(turn.y, nx_lit(self->most_turn[1])),
                  nx_clamp_size(turn.z, nx_lit(self->most_turn[2])));
    known->force = nx_vec_select(finite, force, nx_vec_zero());
    known->torque = nx_vec_select(finite, nx_times(nx_mat_lit(self->inertia), turn), nx_vec_zero());
}

#if NX_HOST
nx_status nx_build_observer(nx_observer *self, const nx_mixer *mixer, const nx_build *build);

// Takes the rotors' speeds on by a tick too, unless that would leave one not finite.
nx_status nx_forecast_tick(const nx_observer *self, const nx_observed *now, const nx_disturbance *known,
                           const float *controls, float *rotor_speeds, nx_forecast *forecast, nx_error *error);
#endif

#endif
