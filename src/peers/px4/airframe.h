// nexus:airframe = "auto": PX4's parameters for a multirotor, from the vehicle as authored.
#ifndef NX_PEERS_PX4_AIRFRAME_H
#define NX_PEERS_PX4_AIRFRAME_H

#include "peers/px4/parameters.h"

#include <nexus/component.h>

// The airframe of PX4's that they are laid over.
#define NX_AUTO_BASE_AIRFRAME "iris"

nx_status nx_derive_airframe(const nx_build *build, nx_px4_parameters *parameters);

// Less the none_ with which PX4's own name for it starts.
const char *nx_airframe_name(const char *authored);

#endif
