// The components that the vehicle declares.
#ifndef NX_LAUNCH_DECLARED_PARTS_H
#define NX_LAUNCH_DECLARED_PARTS_H

#include "launch/parts/adding.h"

nx_status nx_add_declared_hardware(const nx_builder *b); // from the commands to the sensors
nx_status nx_add_declared_flight_stack(const nx_builder *b);
// For a planner's model: one role's, less the battery; and the cost on the prim of that name or path.
nx_status nx_add_declared_role(const nx_builder *b, nx_role role);
nx_status nx_add_declared_cost(const nx_builder *b, const char *asker, const char *name);

#endif
