#include "observer.h"

#include <math.h>
#include <string.h>

#define FLOATS(values, count) {(void *)(values), (count) * sizeof(float), NX_DEVICE_CPU}

nx_status nx_forecast_tick(const nx_observer *self, const nx_observed *now, const nx_disturbance *known,
                           const float *controls, float *rotor_speeds, nx_forecast *forecast, nx_error *error) {
    float next[NX_MAX_ROTORS], sum = 0;
    const nx_array inputs[] = {FLOATS(&now->position, 3),          FLOATS(&now->attitude, 4),
                               FLOATS(&now->velocity, 3),          FLOATS(&now->rate, 3),
                               FLOATS(rotor_speeds, self->rotors), FLOATS(known, 6),
                               FLOATS(controls, self->channels)};
    const nx_array outputs[] = {FLOATS(&forecast->velocity, 3), FLOATS(&forecast->rate, 3), FLOATS(next, self->rotors)};
    NX_TRY(nx_rollout_forward(self->rollout, inputs, outputs, error));
    for (size_t i = 0; i < self->rotors; i++)
        sum += next[i];
    if (isfinite(sum))
        memcpy(rotor_speeds, next, self->rotors * sizeof *next);
    return NX_OK;
}

static void invert_inertia(nx_observer *self) { // which is symmetric
    nx_mat3 m = nx_mat_lit(self->inertia);
    nx_vec3 x = nx_cross(m.y, m.z), y = nx_cross(m.z, m.x), z = nx_cross(m.x, m.y);
    float scale = 1 / nx_dot(m.x, x);
    nx_mat3 inverse = {nx_scale(x, scale), nx_scale(y, scale), nx_scale(z, scale)};
    memcpy(self->inverse_inertia, &inverse, sizeof inverse);
}

nx_status nx_build_observer(nx_observer *self, const nx_mixer *mixer, const nx_build *build) {
    const nx_vehicle *vehicle = build->vehicle;
    *self = (nx_observer){(float)vehicle->mass, .most_gain = (float)(1 / build->tick),
                          .most_force = (float)vehicle->mass * mixer->most_lift, .rotors = vehicle->rotor_count,
                          .channels = vehicle->channels};
    for (int axis = 0; axis < 3; axis++) {
        self->most_turn[axis] = mixer->authority[axis];
        for (int other = 0; other < 3; other++)
            self->inertia[axis][other] = (float)vehicle->inertia[axis][other];
    }
    invert_inertia(self);
    int substeps = (int)fmin(round(build->tick / build->substep), NX_PLANNER_MOST_SUBSTEPS);
    nx_planner_request request = {sizeof request, build->tick, substeps, .worlds = 1, NX_DEVICE_CPU, .threads = 1};
    const nx_term terms[] = {{.name = "state/position"}, {.name = "state/attitude"},     {.name = "state/velocity"},
                             {.name = "state/rate"},     {.name = "state/rotor_speeds"}, {.name = "disturbance"},
                             {.name = "controls"}};
    nx_rollout_plan plan = {sizeof plan, .ticks = 1, .inputs = terms, terms + 2, NX_COUNT(terms), 3};
    NX_TRY(nx_planner_model(build, &request, &self->model, build->error));
    return nx_planner_rollout(self->model, &plan, &self->rollout, build->error);
}
