// Attributes that each world has of its own: --vary draws them from a range, and `live` leaves them to be set.
#ifndef NX_LAUNCH_VARIATIONS_H
#define NX_LAUNCH_VARIATIONS_H

#include "launch/built.h"

// `text` is "/prim/path.attribute=LOW:HIGH", or has a distribution of docs/scenarios.md, in the units that the file
// would author. A vector takes vectors, or one range for each of its numbers. Call it after the parts are built, and
// before they are wired.
nx_status nx_apply_variation(nx_model *model, nx_built *built, const char *text, nx_error *error);
// The same for "/prim/path.attribute", after every variation.
nx_status nx_make_live(nx_model *model, nx_built *built, const char *path, nx_error *error);

// The worlds that it takes to meet every point of the grids once; 1 with no grid.
int32_t nx_grid_size(const nx_built *built);

#endif
