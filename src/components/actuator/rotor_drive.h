// What the two kinds of rotor motor share.
#ifndef NX_COMPONENTS_ACTUATOR_ROTOR_DRIVE_H
#define NX_COMPONENTS_ACTUATOR_ROTOR_DRIVE_H

#include <nexus/signals.h>

typedef struct nx_rotor_drive {
    const nx_real *drag;
    const nx_hub *hub;
    const nx_mass_properties *mass;
    const nx_spin *spin;
    nx_shaft *shaft;
    float rotors;
} nx_rotor_drive;

// A torque that falls with speed.
//
// Where the slope would carry the rotor past the speed that it aims for within one substep, only a share of the
// torque is applied, and the rest is the load's. That is the implicit step: it lands on that speed, which it does
// not move. A gentler slope is applied whole.
typedef struct nx_torque_line {
    nx_real share, slope, load_share;
} nx_torque_line;

NX_INLINE nx_torque_line nx_make_line(const nx_rotor_drive *rotor, nx_real slope, nx_real top_speed) {
    nx_real steepest_drag = nx_lit(2) * *rotor->drag * top_speed;
    // The speed is against the airframe, which every motor turns the other way.
    const nx_hub *hub = rotor->hub;
    nx_real recoil =
        nx_lit(rotor->rotors) * hub->inertia * nx_dot(hub->axis, nx_times(rotor->mass->inverse_inertia, hub->axis));
    nx_real gain = nx_fma(recoil, hub->speed_gain, hub->speed_gain);
    nx_real share = nx_lit(1) / nx_max((slope + steepest_drag) * gain, nx_lit(1));
    return (nx_torque_line){share, slope * share, nx_lit(1) - share};
}

// A weak motor's torques shrink by its efficiency and its speeds by this, so that its thrust shrinks by the efficiency.
NX_INLINE nx_real nx_speed_share(nx_real efficiency) { return nx_sqrt(nx_max(efficiency, nx_lit(1e-12f))); }

#if NX_HOST
#include <nexus/vehicle.h>

#include <math.h>

// The slower of the motor's own lag, and the time that its spare torque at NX_LAG_SPEED takes over a sixth of that
// speed.
static inline double nx_rotor_lag(const nx_rotor *rotor, double slope, double spare_torque) {
    double speed = NX_LAG_SPEED * rotor->reachable_speed;
    double damping = slope + 2 * rotor->thrust_factor * rotor->drag_arm * speed;
    return rotor->inertia * fmax(1 / damping, speed / 6 / spare_torque);
}

// For an instance with the member `rotor`.
#define NX_ROTOR_PORT(port_kind, instance, member, signal_type)                                                        \
    {.kind = (port_kind),                                                                                              \
     .name = #member,                                                                                                  \
     .pointer = offsetof(instance, rotor.member),                                                                      \
     .size = sizeof *((nx_rotor_drive *)0)->member,                                                                    \
     .type = &(signal_type)}
#define NX_ROTOR_DRIVE_PORTS(instance)                                                                                 \
    NX_ROTOR_PORT(NX_PORT_INPUT, instance, drag, nx_constant_type),                                                    \
        NX_ROTOR_PORT(NX_PORT_INPUT, instance, hub, nx_hub_type),                                                      \
        NX_ROTOR_PORT(NX_PORT_INPUT, instance, mass, nx_mass_properties_type),                                         \
        NX_ROTOR_PORT(NX_PORT_INPUT, instance, spin, nx_spin_type),                                                    \
        NX_ROTOR_PORT(NX_PORT_UPDATE, instance, shaft, nx_shaft_type)
#endif

#endif
