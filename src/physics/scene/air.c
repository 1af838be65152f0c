// The air at the vehicle: its density, and a wind of a steady part, sheared by height, and timed gusts.
#include "physics/scene/air.h"

#include "core/epoch.h"

// The steady wind's share at height h is uniform + gain ln(1 + h / roughness).
typedef struct profile {
    nx_real uniform, gain, inverse_roughness;
} profile;

typedef struct timing {
    nx_real inverse_duration, period, inverse_period; // the last is 0 for a lone gust
} timing;

typedef struct air_derived {
    profile shape;
    timing times;
} air_derived;

typedef struct atmosphere {
    const nx_world *world;
    const nx_motion *motion;
    const nx_environment *environment;
    const nx_vec3 *scene_breeze;
    const nx_shear *scene_shear;
    const nx_gust *scene_gust;
    const nx_int *epoch_tick;
    nx_air *air;
    nx_real *air_density;
    air_derived *derived;
    float origin_altitude, tick;
} atmosphere;

NX_INLINE profile make_profile(nx_shear shear) {
    nx_mask rough = nx_less(nx_lit(0), shear.roughness);
    nx_real inverse_roughness = nx_lit(1) / nx_max(shear.roughness, nx_lit(1e-9f));
    nx_real gain = nx_lit(1) / nx_log_of_positive(nx_fma(shear.height, inverse_roughness, nx_lit(1)));
    return (profile){nx_select(rough, nx_lit(0), nx_lit(1)), nx_select(rough, gain, nx_lit(0)), inverse_roughness};
}

NX_INLINE timing make_timing(nx_gust gust) {
    nx_real period = nx_max(gust.period, gust.duration);
    return (timing){nx_lit(1) / gust.duration, period,
                    nx_select(nx_less(nx_lit(0), gust.period), nx_lit(1) / period, nx_lit(0))};
}

NX_KERNEL(derive_air, atmosphere) {
    if (self->scene_shear)
        self->derived->shape = make_profile(*self->scene_shear);
    if (self->scene_gust)
        self->derived->times = make_timing(*self->scene_gust);
}

NX_INLINE nx_vec3 sheared(nx_vec3 wind, const profile *shape, nx_real height) {
    nx_real logarithm = nx_log_of_positive(nx_fma(nx_max(height, nx_lit(0)), shape->inverse_roughness, nx_lit(1)));
    nx_real share = nx_fma(shape->gain, logarithm, shape->uniform);
    return nx_vec(wind.x * share, wind.y * share, wind.z);
}

// (1 - cos) / 2 over each gust's duration, and 0 between gusts.
NX_INLINE nx_real gust_share(const timing *times, nx_real since_start) {
    // sin(pi x) = u (pi + ...) with u = x (1 - x), which is exactly zero at both ends. Within 1e-6.
    static const float sine_fit[] = {0.218172004f, 1.11294576f, 3.14176897f, 3.14158934f};
    nx_real since = nx_max(since_start, nx_lit(0));
    nx_real earlier_gusts = nx_to_real(nx_to_int(since * times->inverse_period));
    nx_real phase =
        nx_clamp(nx_fma(-earlier_gusts, times->period, since) * times->inverse_duration, nx_lit(0), nx_lit(1));
    nx_real arch = nx_fma(-phase, phase, phase), sine = arch * NX_POLYNOMIAL(arch, sine_fit);
    return sine * sine;
}

NX_KERNEL(sample_air, atmosphere) {
    nx_real height = self->motion->position.z;
    nx_vec3 wind = self->scene_breeze ? *self->scene_breeze : nx_vec_zero();
    if (self->scene_shear)
        wind = sheared(wind, &self->derived->shape, height);
    if (self->scene_gust) {
        nx_real ticks = nx_to_real(nx_since_epoch(self->world, self->epoch_tick));
        nx_real since_start = nx_fma(ticks, nx_lit(self->tick), -self->scene_gust->start);
        wind = nx_add_scaled(wind, self->scene_gust->peak, gust_share(&self->derived->times, since_start));
    }
    nx_real density = nx_air_density(self->environment, self->origin_altitude, height);
    *self->air = (nx_air){wind, density};
    *self->air_density = density;
}

#if NX_HOST
#include <nexus/vehicle.h>

static const nx_field air_fields[] = {NX_REALS(nx_air, wind), NX_ONE(nx_air, density, NX_FIELD_REAL)};
const nx_type nx_air_type = {"Air", sizeof(nx_air), NX_TABLE(field, air_fields)};
const nx_type nx_breeze_type = {.name = "breeze", .size = sizeof(nx_vec3)};
const nx_type nx_shear_type = {.name = "shear", .size = sizeof(nx_shear)};
const nx_type nx_gust_type = {.name = "gust", .size = sizeof(nx_gust)};

static nx_status build_air(void *instance, const nx_build *build) {
    atmosphere *self = instance;
    self->origin_altitude = (float)build->scene->origin.altitude;
    self->tick = (float)build->tick;
    return NX_OK;
}

static const nx_port ports[] = {
    {NX_INPUT(atmosphere, world, nx_world_type)},
    {NX_INPUT(atmosphere, motion, nx_motion_type)},
    {NX_INPUT(atmosphere, environment, nx_environment_type)},
    {NX_INPUT(atmosphere, scene_breeze, nx_breeze_type), .optional = true},
    {NX_INPUT(atmosphere, scene_shear, nx_shear_type), .optional = true},
    {NX_INPUT(atmosphere, scene_gust, nx_gust_type), .optional = true},
    {NX_OUTPUT(atmosphere, air, nx_air_type), .lifetime = NX_SCRATCH},
    {NX_OUTPUT(atmosphere, air_density, nx_constant_type), .lifetime = NX_SCRATCH},
    {NX_OWN(atmosphere, derived, NX_DERIVED)},
    NX_EPOCH_PORT(atmosphere),
};
static const nx_stage stages[] = {{.name = "derive", .kernel = &derive_air, .phase = NX_DERIVE},
                                  {.name = "sample", .kernel = &sample_air}};
const nx_component nx_air_part = {.name = "air",
                                  .role = NX_ROLE_SCENE,
                                  .size = sizeof(atmosphere),
                                  NX_TABLE(port, ports),
                                  NX_TABLE(stage, stages),
                                  .build = build_air};
#endif
