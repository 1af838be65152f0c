// How quickly a built vehicle can turn its thrust.
#ifndef NX_LAUNCH_PARTS_AGILITY_H
#define NX_LAUNCH_PARTS_AGILITY_H

#include "launch/built.h"

// rad/s^2 at a hover, in the slower of roll and pitch. Infinite for a vehicle that the mixer cannot fly.
double nx_tilt_authority(const nx_built *built);

#endif
