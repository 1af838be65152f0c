// The steps of nx_read_airframe, and what they share.
#ifndef NX_MODEL_AIRFRAME_READER_H
#define NX_MODEL_AIRFRAME_READER_H

#include "model/airframe.h"
#include "model/prim_values.h"

// An enabled joint. Side 0 is physics:body0.
typedef struct nx_joint {
    const nx_prim *prim;
    const nx_prim *bodies[2]; // null for the world
    nx_dvec positions[2];     // of its two frames, in the stage's units and axes
    nx_dquat rotations[2];
    nx_joint_kind kind;
    int axis;     // 0, 1 or 2
    bool generic; // a PhysicsJoint
} nx_joint;

typedef struct nx_airframe_reader {
    nx_model *model;
    const nx_usd_stage *stage;
    nx_airframe *airframe;
    nx_error *error;
    nx_arena scratch;
    size_t joint_count;
    nx_joint *joints;
    const nx_joint *body_joints[NX_MAX_BODIES]; // each body's, to its parent
} nx_airframe_reader;

// In order:
nx_status nx_check_body_schemas(const nx_airframe_reader *reader);
nx_status nx_read_joints(nx_airframe_reader *reader);
nx_status nx_read_bodies(nx_airframe_reader *reader); // their order, joints, motors and labels
nx_status nx_read_frames(nx_airframe_reader *reader, bool forward_left_up);
nx_status nx_read_couplings(nx_airframe_reader *reader); // tethers and mimic joints
nx_status nx_read_masses(nx_airframe_reader *reader);
nx_status nx_read_supports(nx_airframe_reader *reader);

nx_status nx_attach_motors(const nx_airframe_reader *reader); // a step of nx_read_bodies

// Refuses one prim's mass or inertia as nx_read_masses would.
nx_status nx_check_authored_mass(const nx_usd_stage *stage, const nx_prim *prim, nx_error *error);

bool nx_is_joint(const nx_prim *prim); // an enabled one
// Refuses what a joint asks for that we do not simulate.
nx_status nx_check_joint_features(const nx_joint *joint, nx_error *error);
bool nx_mimics(const nx_prim *joint);
// Whether a drive, an actuator or another joint says where it is to stand.
bool nx_is_steered(const nx_usd_stage *stage, const nx_prim *joint);
// The joint's name if no other joint has it, else its path.
const char *nx_joint_label(const nx_airframe_reader *reader, const nx_prim *joint);

bool nx_is_body(const nx_prim *prim); // an enabled one
// The body that a prim moves with, which may be the prim itself. Null if there is none.
const nx_prim *nx_body_above(const nx_prim *prim);
bool nx_is_rotor(const nx_prim *body);
// Where that body is in airframe->bodies; body_count if it is not there.
size_t nx_body_index(const nx_airframe *airframe, const nx_prim *body);

// A prim's rotation in the stage, without its scale. Refuses a transform that mirrors or flattens.
nx_status nx_stage_rotation(const nx_prim *prim, nx_dquat *rotation, nx_error *error);
// From a prim's own coordinates to the vehicle frame, in metres.
nx_affine nx_placement(const nx_airframe *airframe, const nx_prim *prim);
// From the vehicle frame to the axes that a body's history reports.
nx_affine nx_to_axes_of(const nx_body *body);
// The base's limb's, in the vehicle frame, once the masses are read.
nx_dvec nx_centre_of_mass(const nx_airframe *airframe);

#endif
