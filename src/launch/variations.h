// --vary: each world draws the true value of an attribute from a range.
#ifndef NX_LAUNCH_VARIATIONS_H
#define NX_LAUNCH_VARIATIONS_H

#include "launch/built.h"

// `text` is "/prim/path.attribute=LOW:HIGH", in the units that the file would author. A vector takes vectors, or
// one range for each of its numbers. Call it after the parts are built, and before they are wired.
nx_status nx_apply_variation(nx_model *model, nx_built *built, const char *text, nx_error *error);

#endif
