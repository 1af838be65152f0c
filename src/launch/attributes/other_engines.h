// What a file says to PhysX or MuJoCo alone, where passing it over would change the flight.
#ifndef NX_LAUNCH_OTHER_ENGINES_H
#define NX_LAUNCH_OTHER_ENGINES_H

#include "model/model.h"

// Refuses it, unless the prim also says the same in the terms that we read.
nx_status nx_check_other_engines(const nx_prim *prim, nx_error *error);

#endif
