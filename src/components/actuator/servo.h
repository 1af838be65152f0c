// The context of a servo's build.
#ifndef NX_COMPONENTS_ACTUATOR_SERVO_H
#define NX_COMPONENTS_ACTUATOR_SERVO_H

#include <nexus/component.h>

// NewtonPositionBasedClampingAPI's, as authored.
typedef struct nx_effort_lookup {
    bool applied;
    const double *positions, *efforts;
    size_t position_count, effort_count;
} nx_effort_lookup;

extern const nx_component nx_servo, nx_torque_motor;

#endif
