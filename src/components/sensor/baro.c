// A barometer in the International Standard Atmosphere.
#include "sensor.h"

#include <nexus/atmosphere.h>

typedef struct baro {
    sensor common;
    const nx_environment *environment;
    float origin_altitude;
} baro;

// How much higher it seems to be for reading `ratio` times the true pressure, to second order in the logarithm.
NX_INLINE nx_real altitude_error(nx_real altitude, nx_real ratio) {
    nx_real x = nx_log_of_positive(nx_max(ratio, nx_lit(1e-6f)));
    nx_real bend = nx_select(nx_less(altitude, nx_lit(NX_ISA_TROPOPAUSE)), nx_lit(0.5f / NX_ISA_EXPONENT), nx_lit(0));
    return -nx_scale_height(altitude) * x * nx_fma(x, bend, nx_lit(1));
}

NX_KERNEL(sample_baro, baro) {
    const sensor *common = &self->common;
    nx_real noise[2], deviation = common->attributes->errors[0].noise[0];
    nx_normals(*common->noise, common->world->tick, 2, noise);
    nx_real altitude = nx_lit(self->origin_altitude) + site_position(common).z;
    nx_real truth = self->environment->sea_level_pressure * nx_pressure_ratio(altitude);
    nx_real pressure = nx_fma(noise[0], deviation, truth);
    if (common->limits) {
        nx_real reading = pressure;
        distort(common, 0, &truth, &reading);
        altitude = altitude + altitude_error(altitude, nx_lit(1) + (reading - pressure) / nx_max(truth, nx_lit(1e-6f)));
        pressure = reading;
    }
    *(nx_baro_sample *)new_sample(common) = (nx_baro_sample){
        common->world->tick, pressure, nx_fma(noise[1], deviation, altitude), self->environment->temperature};
    finish_sample(common);
}

SENSOR_KERNELS(baro)

#if NX_HOST
#include "declaration.h"

static nx_status build_baro(void *instance, const nx_build *build) {
    baro *self = instance;
    self->origin_altitude = (float)build->scene->origin.altitude;
    quantity_shape pressure = {.axes = 1, .range_unit = 1};
    return nx_build_sensor(&self->common, build, sizeof(nx_baro_sample), pressure, (quantity_shape){0});
}

static const nx_attribute attributes[] = {
    {"nexus:noise", NX_FLOAT, SENSOR_VALUE(errors[0].noise), NX_DEFAULT(0.02), NX_NOT_NEGATIVE, .unit = "hPa",
     .meaning = "Standard deviation of the pressure, and in metres of the altitude."},
    SENSOR_DELIVERY(0),
    SENSOR_BIASES(PLAIN, 0, NX_FLOAT, NX_FLOAT, "hPa"),
    SENSOR_SCALE_ERROR(PLAIN, 0, NX_FLOAT),
    SENSOR_RANGE(PLAIN, 0, "hPa"),
    SENSOR_RESOLUTION(PLAIN, 0, "hPa"),
};
static const nx_port ports[] = {
    SENSOR_PORTS(sensor_attributes),
    {NX_INPUT(sensor, mass, nx_mass_properties_type)},
    {NX_INPUT(baro, environment, nx_environment_type)},
    {NX_NOISE(sensor, noise)},
    {SENSOR_OUTPUT("baro", nx_baro_sample)},
};
static const nx_stage stages[] = {SENSOR_STAGES(baro, sample_baro)};
const nx_component nx_baro = {
    .schema = "NexusBaroAPI",
    .name = "baro",
    .meaning = "A barometer: the standard atmosphere at its height above sea level.",
    SENSOR_DESCRIPTOR(baro),
    .build = build_baro,
};
#endif
