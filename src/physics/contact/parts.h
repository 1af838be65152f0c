// The parts that find and resolve contact. The builder's context for each is named beside it.
#ifndef NX_PHYSICS_CONTACT_PARTS_H
#define NX_PHYSICS_CONTACT_PARTS_H

#include "physics/parts.h"

#if NX_HOST
typedef struct nx_limb_context {
    const nx_airframe *airframe;
    size_t limb;
} nx_limb_context;

// rigid_solver.c, for a vehicle of one limb. The first finds its own touches, where the nx_contact_law is plain.
extern const nx_component nx_plain_contact_part, nx_contact_part; // the nx_airframe

// find_touches.c
extern const nx_component nx_touches_part; // an nx_limb_context
extern const nx_component nx_contact_report_part;

// A blow sends a limb along a path that was not swept, so these two follow the others, as those are, once more.
extern const nx_component nx_touches_again_part, nx_contact_again_part;

extern const nx_component nx_clearance_part; // clearance.c
extern const nx_component nx_strike_part;    // strike.c: an nx_limb_context

// start_place.c. Sets the vehicle's `start` and `in_the_air`, or refuses them. `wanted` is null for the origin.
struct nx_searches;
nx_status nx_start_among_obstacles(const struct nx_searches *searches, const nx_airframe *airframe,
                                   const double *wanted, nx_vehicle *vehicle, nx_error *error);

// How far the vehicle reaches below its origin, at an attitude.
double nx_depth_below_origin(const nx_airframe *airframe, const double attitude[4]);
#endif

#endif
