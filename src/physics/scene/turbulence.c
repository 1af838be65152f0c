// Dryden turbulence, with the low-altitude scales of MIL-F-8785C: a frozen field that the vehicle crosses at its speed
// through the air.
//
// Each world axis has two states, white noise through the first two discrete Laguerre filters. They are independent
// and of unit variance for any step, so neither the tick, the speed nor the height can change the variance. The first
// has Dryden's spectrum along the path, and a mix of the two has that across it.
#include "physics/scene/air.h"

typedef struct eddies {
    nx_vec3 first, second;
} eddies;

typedef struct dryden {
    const nx_world *world;
    const nx_motion *motion;
    const nx_real *scene_turbulence; // m/s: the vertical part's standard deviation
    const nx_noise *noise;
    nx_air *air;
    eddies *state;
    float tick;
} dryden;

#define FOOT 0.3048f     // m
#define LEAST_SPEED 1.0f // m/s: eddies change even where nothing carries them past

typedef struct filter {
    nx_real loss, gain;
} filter;

// Its pole, 1 - loss, is exp(-path / scale) to second order.
NX_INLINE filter make_filter(nx_real path, nx_real scale) {
    nx_real loss = nx_min(path / nx_fma(path, nx_lit(0.5f), scale), nx_lit(1));
    return (filter){loss, nx_sqrt(loss * (nx_lit(2) - loss))};
}

NX_INLINE void advance(filter step, nx_real normal, nx_real *first, nx_real *second) {
    nx_real passed = nx_fma(step.gain, *first, nx_fma(step.loss, normal, -normal));
    *second = *second + nx_fma(step.gain, passed, -(step.loss * *second));
    *first = *first + nx_fma(step.gain, normal, -(step.loss * *first));
}

// (0.177 + 0.000823 h)^-0.4 with h in feet, within 0.1% from 10 to 1000 ft: the horizontal deviation over the vertical.
NX_INLINE nx_real horizontal_ratio(nx_real height) {
    static const float fit[] = {3.21368001f, -12.2124067f, 19.1304254f, -16.3111546f,
                                8.70803827f, -3.5243717f,  1.99608944f};
    return NX_POLYNOMIAL(height * nx_lit(1 / (1000 * FOOT)), fit);
}

NX_KERNEL(start_eddies, dryden) {
    nx_real normals[6];
    nx_normals(*self->noise, nx_int_lit(-1), 6, normals);
    *self->state = (eddies){nx_vec(normals[0], normals[1], normals[2]), nx_vec(normals[3], normals[4], normals[5])};
}

NX_KERNEL(stir, dryden) {
    nx_vec3 wind = self->air->wind, flow = nx_sub(wind, self->motion->velocity);
    nx_real square = nx_max(nx_dot(flow, flow), nx_lit(LEAST_SPEED * LEAST_SPEED));
    nx_real path = nx_sqrt(square) * nx_lit(self->tick);
    nx_real height = nx_clamp(self->motion->position.z, nx_lit(10 * FOOT), nx_lit(1000 * FOOT));
    nx_real ratio = horizontal_ratio(height);
    filter horizontal = make_filter(path, height * ratio * ratio * ratio), vertical = make_filter(path, height);

    nx_real normals[4];
    nx_normals(*self->noise, self->world->tick, 4, normals);
    eddies now = *self->state;
    advance(horizontal, normals[0], &now.first.x, &now.second.x);
    advance(horizontal, normals[1], &now.first.y, &now.second.y);
    advance(vertical, normals[2], &now.first.z, &now.second.z);
    *self->state = now;

    // The weights are (1 + sqrt 3) / sqrt 8 and (1 - sqrt 3) / sqrt 8.
    nx_vec3 across = nx_add_scaled(nx_scale(now.first, nx_lit(0.965925826f)), now.second, nx_lit(-0.258819045f));
    nx_vec3 unit = nx_add_scaled(across, flow, nx_dot(flow, nx_sub(now.first, across)) / square);
    nx_real deviation = *self->scene_turbulence, level = deviation * ratio;
    self->air->wind = nx_add(wind, nx_each_times(unit, nx_vec(level, level, deviation)));
}

#if NX_HOST
static nx_status build_dryden(void *instance, const nx_build *build) {
    ((dryden *)instance)->tick = (float)build->tick;
    return NX_OK;
}

static const nx_port ports[] = {
    {NX_INPUT(dryden, world, nx_world_type)},
    {NX_INPUT(dryden, motion, nx_motion_type)},
    {NX_INPUT(dryden, scene_turbulence, nx_constant_type)},
    {NX_NOISE(dryden, noise)},
    {NX_UPDATE(dryden, air, nx_air_type)},
    {NX_STATE(dryden, state)},
};
static const nx_stage stages[] = {{.name = "start", .kernel = &start_eddies, .phase = NX_RESET},
                                  {.name = "stir", .kernel = &stir}};
const nx_component nx_turbulence_part = {.name = "turbulence",
                                         .role = NX_ROLE_SCENE,
                                         .size = sizeof(dryden),
                                         NX_TABLE(port, ports),
                                         NX_TABLE(stage, stages),
                                         .build = build_dryden};
#endif
