// What the authored rotors can lift.
#include <nexus/vehicle.h>

#include "model/geometry.h"

double nx_gravity_size(const nx_scene *scene) { return nx_dvec_length(nx_dvec_load(scene->gravity)); }

double nx_reachable_thrust(const nx_rotor *rotor) {
    return rotor->thrust_factor * rotor->reachable_speed * rotor->reachable_speed;
}

double nx_total_lift(const nx_vehicle *vehicle) {
    double lift = 0;
    for (size_t i = 0; i < vehicle->rotor_count; i++)
        lift -= vehicle->rotors[i].thrust_direction[2] * nx_reachable_thrust(&vehicle->rotors[i]);
    return lift;
}

nx_status nx_check_lift(const nx_vehicle *vehicle, const nx_scene *scene, double lift, nx_error *error) {
    const double margin = 1.05;
    double weight = vehicle->mass * nx_gravity_size(scene);
    if (lift > margin * weight)
        return NX_OK;
    return nx_fail(error, NX_INVALID,
                   "%s: the vehicle can't lift itself: its %zu rotors reach %.4g N of level thrust, and its %.4g kg "
                   "weigh %.4g N; lower physics:mass, or raise nexus:ct or the motors' limits until thrust is over "
                   "%g times weight",
                   vehicle->prim, vehicle->rotor_count, lift, vehicle->mass, weight, margin);
}
