// What every motor and actuator shares.
#ifndef NX_COMPONENTS_ACTUATOR_ACTUATOR_H
#define NX_COMPONENTS_ACTUATOR_ACTUATOR_H

#include <nexus/power.h>

// Stands for an infinite effort, which an efficiency of 0 would turn into NaN.
#define NX_NO_LIMIT 1e30f

NX_INLINE nx_real nx_flat_cap(nx_real one, nx_real other) { return nx_min(nx_min(one, other), nx_lit(NX_NO_LIMIT)); }

// From -1 to 1. NaN, which an autopilot sends for an output that is off, gives 0.
NX_INLINE nx_real nx_signed_command(nx_real control) {
    return nx_select(nx_equal(control, control), nx_clamp_size(control, nx_lit(1)), nx_lit(0));
}

// Of a joint's actuator, whose supply is regulated: it does not sag, and ends with the pack's charge.
NX_INLINE nx_real nx_strength(const nx_bus *bus, nx_real efficiency) {
    return bus ? nx_select(nx_less(nx_lit(0), bus->level), efficiency, nx_lit(0)) : efficiency;
}

// `heat` is the W that each effort squared wastes. Here and above, `bus` may be null.
NX_INLINE void nx_draw_power(nx_bus *bus, nx_real effort, nx_real speed, nx_real heat) {
    if (bus)
        bus->power = nx_fma(nx_fma(effort, heat, speed), effort, bus->power);
}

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
