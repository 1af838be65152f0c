// What a vehicle's UsdPhysics prims mean: bodies, rotors and colliders, in SI units and one frame.
//
// That frame, the vehicle frame, sits at the base body's origin and points forward, right and down, whatever
// the file's units, up axis and nexus:bodyAxes are.
#ifndef NX_MODEL_AIRFRAME_H
#define NX_MODEL_AIRFRAME_H

#include "model/colliders.h"
#include "model/kinds.h"
#include "model/model.h"

#include <nexus/vehicle.h>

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
    const nx_prim *joint; // to its parent; null for the base, and for the first body of a load
    const char *label;    // the prim's name if unique among bodies, else its path
    nx_frame authored;    // the prim's own axes
    nx_frame frame; // the axes that its history reports: forward-right-down like the base's, a rotor's as authored
    nx_mass mass;
    size_t limb;             // bodies that are fixed together make one, with their rotors. The base's is 0
    const char *joint_label; // as `label`, among joints; null unless its joint moves
    bool is_rotor;
    // A rotor only:
    const nx_prim *motor; // the NewtonActuator aimed at its joint
    double axis[3];       // unit; the rotor turns positively about it
    double pivot[3];      // m: a point on the axis
} nx_body;

// A limb floats, as the base's and a load's do, or hangs on a joint. Its coordinates are the vehicle frame's at the
// authored pose.
typedef struct nx_limb {
    nx_joint_kind kind;
    size_t body;         // the one that its joint moves, or the first of a floating limb
    size_t parent, root; // limbs that come no later than this one; a floating one is its own
    // As authored on `body`, in the vehicle frame: m/s at that body's centre of mass, and rad/s.
    double velocity[3], angular_velocity[3];
    bool has_velocity, has_angular_velocity;
    // Of a joint:
    nx_frame frames[2]; // on the parent, and on this limb
    int axis;           // of those frames: 0, 1 or 2
    bool reversed;      // this limb is physics:body0
    bool generic;       // a PhysicsJoint, which names its limits and drives after their axes
    bool swings;        // it turns, and nothing steers it
    size_t leader;      // the limb whose joint it mimics, or 0
} nx_limb;

// A distance joint.
typedef struct nx_tether {
    const nx_prim *prim;
    const char *label;
    size_t limbs[2]; // either may be NX_THE_WORLD
    double points[2][3];
} nx_tether;

typedef struct nx_airframe {
    size_t body_count;
    nx_body bodies[NX_MAX_BODIES]; // the base, then fixed bodies, then rotors, each in the file's order
    size_t rotor_count;            // the last of `bodies`; at most NX_MAX_ROTORS
    size_t limb_count, tether_count;
    nx_limb limbs[NX_MAX_LIMBS]; // each tree in one stretch, the base's first
    nx_tether tethers[NX_MAX_TETHERS];
    nx_colliders colliders;
    double attitude[4]; // x, y, z, w: vehicle frame to world at the start
    // For nx_airframe_site; private to src/model.
    double stage_to_vehicle[3][4], axes_turn[4];
} nx_airframe;

static inline size_t nx_first_rotor(const nx_airframe *airframe) {
    return airframe->body_count - airframe->rotor_count;
}

static inline bool nx_is_rigid(const nx_airframe *airframe) {
    return airframe->limb_count + airframe->tether_count == 1;
}

static inline size_t nx_freedoms_of(nx_joint_kind kind) {
    return kind == NX_FLOATING ? 6 : kind == NX_SPHERICAL ? 3 : 1;
}

// The limb that a prim moves with; the base's for one that rides no body.
size_t nx_limb_of(const nx_airframe *airframe, const nx_prim *prim);
// The limb that hangs on a joint; null for a fixed joint, a tether or a rotor's.
const nx_limb *nx_moving_limb(const nx_airframe *airframe, const nx_prim *joint);
// What USD calls one of its joint's freedoms, in the names of drives and limits: "angular", "rotX".
const char *nx_freedom_name(const nx_limb *limb, size_t freedom);

// `forward_left_up` is the root prim's nexus:bodyAxes. Strings come from the model's arena.
nx_status nx_read_airframe(nx_model *model, bool forward_left_up, nx_airframe *airframe, nx_error *error);

// The frame of a sensor's prim, forward-right-down when it is not turned against the base. Refuses a prim that
// rides no body or a rotor, or whose transform shears or mirrors.
nx_status nx_airframe_site(const nx_airframe *airframe, const nx_prim *prim, nx_frame *site, nx_error *error);

#endif
