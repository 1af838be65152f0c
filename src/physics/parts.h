// The plant's fixed parts. The builder's context for each is named beside it.
#ifndef NX_PHYSICS_PARTS_H
#define NX_PHYSICS_PARTS_H

#include <nexus/signals.h>

// One body's share of the airframe's mass: vehicle frame, with a rotor averaged over a turn.
typedef struct nx_body_mass {
    nx_real mass;
    nx_vec3 centre;
    nx_mat3 inertia;       // about that centre, less `axial_inertia`
    nx_real axial_inertia; // a rotor's, about its axis
    nx_real armature;      // of a rotor's joint
} nx_body_mass;

enum { NX_MAX_MASSES = 128 };

#if NX_HOST
#include "model/airframe.h"

extern const nx_type nx_body_mass_type;

// mass.c
extern const nx_component nx_body_part;       // an nx_body
extern const nx_component nx_borne_body_part; // the same, for a rotor on a bearing
extern const nx_component nx_mass_part;
extern const nx_component nx_hub_part; // an nx_body
// As authored, by the kernels that give the true values.
nx_body_mass nx_weigh_body(const nx_body *from);
nx_mass_properties nx_weigh_limb(const nx_airframe *airframe, size_t limb);
// Fills in the vehicle's mass, centre and inertia, and its rotors' places. What swings or is slung counts as a point
// mass where it hangs, which is how the rotors feel it.
void nx_weigh(const nx_airframe *airframe, nx_vehicle *vehicle);

// step.c
extern const nx_component nx_clear_part, nx_kick_part, nx_drift_part;

// poses.c
extern const nx_component nx_pose_part;       // an nx_body
extern const nx_component nx_rotor_pose_part; // an nx_body
extern const nx_component nx_rotor_joint_part, nx_joint_part, nx_free_joint_part;

// scene.c
typedef struct nx_gravity_context {
    double metres_per_unit;
    bool y_up;
    double *gravity; // gets the authored value: m/s^2, world axes
} nx_gravity_context;

extern const nx_component nx_gravity_part; // an nx_gravity_context
extern const nx_component nx_scene_part;
nx_geodetic nx_scene_origin(const void *scene_instance);

// vehicle.c
extern const nx_component nx_vehicle_part;
bool nx_is_forward_left_up(const void *vehicle_instance);
#endif

#endif
