// The International Standard Atmosphere, up to 20 km. Altitudes are in m above sea level.
#ifndef NEXUS_ATMOSPHERE_H
#define NEXUS_ATMOSPHERE_H

#include <nexus/kernel.h>

// The air cools up to the tropopause, and keeps one temperature above.
#define NX_ISA_PRESSURE 1013.25f    // hPa, at sea level
#define NX_ISA_TROPOPAUSE 11000.f   // m
#define NX_ISA_LAPSE 0.0065f        // K/m
#define NX_ISA_COOLING 2.25577e-5f  // 1/m: the lapse over the temperature at sea level
#define NX_ISA_EXPONENT 5.25588f    // the pressure goes as this power of the temperature
#define NX_ISA_THINNING 1.57689e-4f // 1/m: the fall of the pressure's logarithm above the tropopause

// How much of an altitude lies in the air that cools.
NX_INLINE nx_real nx_cooling_height(nx_real altitude) { return nx_min(nx_lit(NX_ISA_TROPOPAUSE), altitude); }

// The pressure over that at sea level.
NX_INLINE nx_real nx_pressure_ratio(nx_real altitude) {
    nx_real cooling = nx_cooling_height(altitude);
    nx_real below = nx_log(nx_fma(cooling, nx_lit(-NX_ISA_COOLING), nx_lit(1))) * nx_lit(NX_ISA_EXPONENT);
    return nx_exp(nx_fma(altitude - cooling, nx_lit(-NX_ISA_THINNING), below));
}

// The same within 0.1%, as below / above. It needs no logarithm, so it suits a stage that runs in every tick.
typedef struct nx_pressure_factors {
    nx_real below, above;
} nx_pressure_factors;

NX_INLINE nx_pressure_factors nx_rough_pressure_ratio(nx_real altitude) {
    // The series of (1 - x)^NX_ISA_EXPONENT, and of e^x.
    static const float power_series[] = {0.07332823f, -1.719436f, 6.845544f, -12.13813f, 11.1842f, -NX_ISA_EXPONENT, 1};
    static const float exp_series[] = {1.f / 720, 1.f / 120, 1.f / 24, 1.f / 6, 0.5f, 1, 1};
    nx_real cooling = nx_cooling_height(altitude);
    return (nx_pressure_factors){NX_POLYNOMIAL(cooling * nx_lit(NX_ISA_COOLING), power_series),
                                 NX_POLYNOMIAL((altitude - cooling) * nx_lit(NX_ISA_THINNING), exp_series)};
}

// The metres for each unit of the pressure's logarithm.
NX_INLINE nx_real nx_scale_height(nx_real altitude) {
    return nx_fma(nx_cooling_height(altitude), nx_lit(-1 / NX_ISA_EXPONENT),
                  nx_lit(1 / (NX_ISA_COOLING * NX_ISA_EXPONENT)));
}

#endif
