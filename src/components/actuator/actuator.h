// What every motor and actuator shares.
#ifndef NX_COMPONENTS_ACTUATOR_ACTUATOR_H
#define NX_COMPONENTS_ACTUATOR_ACTUATOR_H

#include <nexus/power.h>

// Stands for an infinite effort, which an efficiency of 0 would turn into NaN.
#define NX_NO_LIMIT 1e30f

NX_INLINE nx_real nx_flat_cap(nx_real one, nx_real other) { return nx_min(nx_min(one, other), nx_lit(NX_NO_LIMIT)); }

// Rows of attributes, for a struct that has these members. No build may read an efficiency: the flight stack would
// learn of the fault.
#define NX_EFFICIENCY(values)                                                                                          \
    {"nexus:efficiency",                                                                                               \
     NX_FLOAT,                                                                                                         \
     offsetof(values, efficiency),                                                                                     \
     NX_DEFAULT(1),                                                                                                    \
     NX_BETWEEN,                                                                                                       \
     0,                                                                                                                \
     1,                                                                                                                \
     .meaning = "The share that it gives of a sound motor's thrust or effort; 0 is dead. No controller is told."}

#define NX_EFFORT_LIMIT(usd_name, values, member, effort, text)                                                        \
    {usd_name,        NX_FLOAT,         offsetof(values, member), NX_DEFAULT(__builtin_inf()),                         \
     NX_NOT_NEGATIVE, .unit = (effort), .meaning = (text)}

#define NX_NEWTON_EFFORTS(values, effort, speed, needs_speed)                                                          \
    {"newton:constEffort", NX_FLOAT, offsetof(values, const_effort), .unit = (effort), .meaning = "A bias."},          \
        NX_EFFORT_LIMIT("newton:saturationEffort", values, saturation_effort, effort, "Effort at a stall."),           \
        {"newton:velocityLimit",                                                                                       \
         NX_FLOAT,                                                                                                     \
         offsetof(values, velocity_limit),                                                                             \
         NX_DEFAULT(__builtin_inf()),                                                                                  \
         NX_POSITIVE,                                                                                                  \
         .unit = (speed),                                                                                              \
         .meaning = "No-load speed.",                                                                                  \
         .required = (needs_speed)},                                                                                   \
        NX_EFFORT_LIMIT("newton:maxMotorEffort", values, max_motor_effort, effort, "A flat cap on the effort."),       \
        NX_EFFORT_LIMIT("newton:maxEffort", values, max_effort, effort, "Another, from NewtonMaxEffortClampingAPI.")

#endif
