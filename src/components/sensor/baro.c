// A barometer in the International Standard Atmosphere.
#include "sensor.h"

// The air cools up to the tropopause, and keeps one temperature above.
#define TROPOPAUSE 11000.f  // m
#define COOLING 2.25577e-5f // of the temperature at sea level, for each metre
#define EXPONENT 5.25588f

// Pressure over that at sea level.
NX_INLINE nx_real pressure_ratio(nx_real altitude) {
    nx_real cooling = nx_min(nx_lit(TROPOPAUSE), altitude);
    nx_real below = nx_log(nx_fma(cooling, nx_lit(-COOLING), nx_lit(1))) * nx_lit(EXPONENT);
    return nx_exp(nx_fma(altitude - cooling, nx_lit(-1.57689e-4f), below));
}

// How much higher it seems to be for reading `ratio` times the true pressure, to second order in the logarithm.
NX_INLINE nx_real altitude_error(nx_real altitude, nx_real ratio) {
    nx_real x = nx_log_of_positive(nx_max(ratio, nx_lit(1e-6f))), cooling = nx_min(nx_lit(TROPOPAUSE), altitude);
    nx_real scale_height = nx_fma(cooling, nx_lit(-1 / EXPONENT), nx_lit(1 / (COOLING * EXPONENT)));
    nx_real bend = nx_select(nx_less(altitude, nx_lit(TROPOPAUSE)), nx_lit(0.5f / EXPONENT), nx_lit(0));
    return -scale_height * x * nx_fma(x, bend, nx_lit(1));
}

NX_KERNEL(sample_baro, sensor) {
    nx_real noise[2], deviation = self->attributes->errors[0].noise[0];
    nx_normals(*self->noise, self->world->tick, 2, noise);
    nx_real altitude = nx_lit((float)self->origin.altitude) + site_position(self).z;
    nx_real truth = self->environment->sea_level_pressure * pressure_ratio(altitude);
    nx_real pressure = nx_fma(noise[0], deviation, truth);
    if (self->limits) {
        nx_real reading = pressure;
        distort(self, 0, &truth, &reading);
        altitude = altitude + altitude_error(altitude, nx_lit(1) + (reading - pressure) / nx_max(truth, nx_lit(1e-6f)));
        pressure = reading;
    }
    *(nx_baro_sample *)new_sample(self) = (nx_baro_sample){
        self->world->tick, pressure, nx_fma(noise[1], deviation, altitude), self->environment->temperature};
    finish_sample(self);
}

#if NX_HOST
#include "declaration.h"

static nx_status build_baro(void *self, const nx_build *build) {
    quantity_shape pressure = {.axes = 1, .range_unit = 1};
    return nx_build_sensor(self, build, sizeof(nx_baro_sample), pressure, (quantity_shape){0});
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
    SENSOR_PORTS,
    {NX_INPUT(sensor, mass, nx_mass_properties_type)},
    {NX_INPUT(sensor, environment, nx_environment_type)},
    {NX_NOISE(sensor, noise)},
    {SENSOR_OUTPUT("baro", nx_baro_sample)},
};
static const nx_stage stages[] = {SENSOR_STAGES(sample_baro)};
const nx_component nx_baro = {
    .schema = "NexusBaroAPI",
    .name = "baro",
    .meaning = "A barometer: the standard atmosphere at its height above sea level.",
    SENSOR_DESCRIPTOR,
    .build = build_baro,
};
#endif
