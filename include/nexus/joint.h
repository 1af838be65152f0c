// The signals of a joint with one freedom. A part whose site is the body that the joint moves takes that joint's.
#ifndef NEXUS_JOINT_H
#define NEXUS_JOINT_H

#include <nexus/component.h>

// `joint`: rad or m, and their rates. It is fresh in every substep.
typedef struct nx_joint_state {
    nx_real q, qd;
} nx_joint_state;

// `joint_load`, which actuators add to.
typedef struct nx_joint_load {
    nx_real effort; // N m or N, at the state that the substep starts from
    // How fast that effort falls with q and with qd. The step takes both implicitly, so a stiff servo stays stable.
    nx_real stiffness, damping;
} nx_joint_load;

NX_API const nx_type nx_joint_state_type, nx_joint_load_type;

#endif
