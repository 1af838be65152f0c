// The components that the vehicle declares.
#ifndef NX_LAUNCH_DECLARED_PARTS_H
#define NX_LAUNCH_DECLARED_PARTS_H

#include "launch/adding.h"

nx_status nx_add_declared_parts(const nx_builder *b);

#endif
