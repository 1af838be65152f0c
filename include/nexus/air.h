// The air at the vehicle. A run has the signal `air` where the scene has wind, or where a component reads it.
#ifndef NEXUS_AIR_H
#define NEXUS_AIR_H

#include <nexus/signals.h>

// At the base's centre of mass, held for a tick.
typedef struct nx_air {
    nx_vec3 wind;    // m/s, world axes: the way that the air moves, with its gusts and turbulence
    nx_real density; // kg/m^3
} nx_air;

// `air_density` is an nx_real, for a component that takes no notice of the wind.

// The velocity through the air, in body axes, of the point at `arm` from the centre of mass. `air` may be null.
NX_INLINE nx_vec3 nx_air_velocity(const nx_motion *motion, const nx_air *air, nx_vec3 arm) {
    nx_vec3 velocity = nx_add_cross(motion->body_velocity, motion->rate, arm);
    return air ? nx_sub(velocity, nx_transposed_times(motion->rotation, air->wind)) : velocity;
}

// At `height` over an origin at `origin_altitude`, within 0.1% up to 20 km. The pressure is that of the International
// Standard Atmosphere. The temperature is the scene's at the origin, and falls by 6.5 K/km up to 11 km.
NX_INLINE nx_real nx_air_density(const nx_environment *environment, float origin_altitude, nx_real height) {
    // The series of (1 - x)^5.25588, and of e^x.
    static const float power_series[] = {0.07332823f, -1.719436f, 6.845544f, -12.13813f, 11.1842f, -5.25588f, 1};
    static const float exp_series[] = {1.f / 720, 1.f / 120, 1.f / 24, 1.f / 6, 0.5f, 1, 1};
    nx_real altitude = nx_lit(origin_altitude) + height, tropopause = nx_lit(11000);
    nx_real cooling = nx_min(tropopause, altitude), cooling_at_origin = nx_min(tropopause, nx_lit(origin_altitude));
    nx_real kelvin = nx_fma(cooling - cooling_at_origin, nx_lit(-0.0065f), environment->temperature + nx_lit(273.15f));
    nx_real pressure = environment->sea_level_pressure * NX_POLYNOMIAL(cooling * nx_lit(2.25577e-5f), power_series);
    nx_real thinning = NX_POLYNOMIAL((altitude - cooling) * nx_lit(1.57689e-4f), exp_series);
    return pressure / (nx_max(kelvin, nx_lit(1)) * nx_lit(2.8705287f) * thinning); // hPa m^3 / (kg K)
}

#ifdef __cplusplus
extern "C" {
#endif

NX_API extern const nx_type nx_air_type;

#ifdef __cplusplus
}
#endif
#endif
