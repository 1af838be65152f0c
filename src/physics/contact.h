// The parts that find and resolve contact. The builder's context for each is named beside it.
#ifndef NX_PHYSICS_CONTACT_H
#define NX_PHYSICS_CONTACT_H

#include "physics/parts.h"

#if NX_HOST
extern const nx_component nx_contact_part; // the nx_airframe
// How far the vehicle reaches below its origin, at an attitude.
double nx_depth_below_origin(const nx_airframe *airframe, const double attitude[4]);
#endif

#endif
