// The kinds of joint, and how much a vehicle may hold. Kernels include this too.
#ifndef NX_MODEL_KINDS_H
#define NX_MODEL_KINDS_H

enum { NX_MAX_BODIES = 128, NX_MAX_LIMBS = 32, NX_MAX_TETHERS = 16, NX_THE_WORLD = NX_MAX_LIMBS };
enum { NX_MAX_FREEDOMS = 96 }; // six for each floating limb, and the joints'
enum { NX_MAX_SUPPORTS = 96 }; // of a limb

typedef enum nx_joint_kind { NX_FIXED, NX_REVOLUTE, NX_PRISMATIC, NX_SPHERICAL, NX_TETHER, NX_FLOATING } nx_joint_kind;

#endif
