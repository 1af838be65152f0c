// How a motor turns under a steady load, for those who do not fly it.
#ifndef NX_COMPONENTS_ACTUATOR_STEADY_LAW_H
#define NX_COMPONENTS_ACTUATOR_STEADY_LAW_H

#include <nexus/component.h>

#if NX_HOST
// Its speed is a volt's, less what its torque costs.
typedef struct nx_steady_law {
    double speed_a_volt, speed_a_torque; // rad/s for each V, and for each N m
} nx_steady_law;

extern const nx_component nx_motor, nx_dc_motor;

nx_steady_law nx_motor_law(const void *attributes, double nominal_voltage);
nx_steady_law nx_dc_motor_law(const void *attributes);
#endif

#endif
