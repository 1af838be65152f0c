// What a vehicle's UsdPhysics prims mean: bodies, rotors and colliders, in SI units and one frame.
//
// That frame, the vehicle frame, sits at the base body's origin and points forward, right and down, whatever
// the file's units, up axis and nexus:bodyAxes are.
#ifndef NX_MODEL_AIRFRAME_H
#define NX_MODEL_AIRFRAME_H

#include "model/colliders.h"
#include "model/model.h"

#include <nexus/vehicle.h>

enum { NX_MAX_BODIES = 128, NX_MAX_LIMBS = 32 };

// Mass properties, on the body prim's own axes as authored (scale applied), so that they match the attributes.
typedef struct nx_mass {
    double mass;              // kg; 0 for a massless fixed body
    double centre[3];         // m
    double moments[3];        // kg m^2, about the centre, on the principal axes
    double principal_axes[4]; // x, y, z, w: principal axes to the prim's axes
    bool moments_follow_mass; // not authored, so they scale with physics:mass
    double centre_scale[3];   // m for each unit of physics:centerOfMass
} nx_mass;

typedef struct nx_body {
    const nx_prim *prim;
    const nx_prim *joint; // to its parent; null for the base
    const char *label;    // the prim's name if unique among bodies, else its path
    nx_frame authored;    // the prim's own axes
    nx_frame frame; // the axes that its history reports: forward-right-down like the base's, a rotor's as authored
    nx_mass mass;
    size_t limb; // bodies that are fixed together make one, with their rotors. The base's is 0
    // A rotor only:
    const nx_prim *motor;    // the NewtonActuator aimed at its joint
    const char *joint_label; // as `label`, among joints
    double axis[3];          // unit; the rotor turns positively about it
    double pivot[3];         // m: a point on the axis
} nx_body;

typedef struct nx_airframe {
    size_t body_count;
    nx_body bodies[NX_MAX_BODIES]; // the base, then fixed bodies, then rotors, each in the file's order
    size_t rotor_count;            // the last of `bodies`; at most NX_MAX_ROTORS
    size_t limb_count;
    nx_colliders colliders;
    double attitude[4];                      // x, y, z, w: vehicle frame to world at the start
    double velocity[3], angular_velocity[3]; // m/s and rad/s in the vehicle frame: the base's, as authored
    // For nx_airframe_site; private to src/model.
    double stage_to_vehicle[3][4], axes_turn[4];
} nx_airframe;

static inline size_t nx_first_rotor(const nx_airframe *airframe) {
    return airframe->body_count - airframe->rotor_count;
}

// `forward_left_up` is the root prim's nexus:bodyAxes. Strings come from the model's arena.
nx_status nx_read_airframe(nx_model *model, bool forward_left_up, nx_airframe *airframe, nx_error *error);

// The frame of a sensor's prim, forward-right-down when it is not turned against the base. Refuses a prim that
// rides no body or a rotor, or whose transform shears or mirrors.
nx_status nx_airframe_site(const nx_airframe *airframe, const nx_prim *prim, nx_frame *site, nx_error *error);

#endif
