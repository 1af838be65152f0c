// The scene's obstacles, and the parts that find and resolve contact.
#ifndef NX_LAUNCH_CONTACT_PARTS_H
#define NX_LAUNCH_CONTACT_PARTS_H

#include "launch/parts/adding.h"

// Once the airframe is read.
nx_status nx_add_obstacles(const nx_builder *b);
// Once the start is chosen: moves it onto the obstacle beneath, or refuses it.
nx_status nx_stand_on_surface(const nx_builder *b);

// Between the kick and the drift, one of these two. The first finds and resolves the touches of a vehicle of one limb.
nx_status nx_add_contact(const nx_builder *b);
// Gives a limb that can touch the signals `near`, `touches` and `contact`; see physics/contact/touch.h.
nx_status nx_add_touches(const nx_builder *b, size_t limb);
// Among obstacles, after a solver: finds every limb's touches again where that has `deflected` it.
enum { NX_FURTHER_SWEEPS = 2 };
nx_status nx_add_further_sweep(const nx_builder *b);

// Once features are settled. The first says whether one of the limb's propellers has a radius, or may get one.
bool nx_can_strike(nx_assembly *assembly, size_t limb);
nx_status nx_add_strikes(const nx_builder *b);

#endif
