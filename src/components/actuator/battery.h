// How long the battery lasts, for those who do not fly it.
#ifndef NX_COMPONENTS_ACTUATOR_BATTERY_H
#define NX_COMPONENTS_ACTUATOR_BATTERY_H

#include <nexus/component.h>

#if NX_HOST
typedef struct nx_steady_load {
    double power;         // W that the motors take
    double least_voltage; // V at which they still can
} nx_steady_load;

extern const nx_component nx_battery;

double nx_battery_half_voltage(const void *instance); // at rest and half charge
// Seconds until a built battery is empty or too weak. `drawn` is the power that leaves it, in W.
double nx_battery_endurance(const void *instance, const void *attributes, nx_steady_load load, double *drawn);
#endif

#endif
