// The air at the vehicle. A run has the signal `air` where the scene has wind, or where a component reads it.
#ifndef NEXUS_AIR_H
#define NEXUS_AIR_H

#include <nexus/atmosphere.h>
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
    nx_real altitude = nx_lit(origin_altitude) + height;
    nx_real cooled = nx_cooling_height(altitude) - nx_cooling_height(nx_lit(origin_altitude));
    nx_real kelvin = nx_fma(cooled, nx_lit(-NX_ISA_LAPSE), environment->temperature + nx_lit(273.15f));
    nx_real gas = nx_lit(2.8705287f); // hPa m^3 / (kg K)
    nx_pressure_factors ratio = nx_rough_pressure_ratio(altitude);
    return environment->sea_level_pressure * ratio.below / (nx_max(kelvin, nx_lit(1)) * gas * ratio.above);
}

NX_API const nx_type nx_air_type;

#endif
