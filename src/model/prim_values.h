// A prim's values by name. One that is absent, blocked or of another shape reads as the fallback, or as null.
#ifndef NX_MODEL_PRIM_VALUES_H
#define NX_MODEL_PRIM_VALUES_H

#include "model/geometry.h"
#include "model/model.h"

const double *nx_prim_numbers(const nx_prim *prim, const char *name, size_t count);
double nx_prim_number(const nx_prim *prim, const char *name, double fallback);
bool nx_prim_flag(const nx_prim *prim, const char *name, bool fallback);
nx_dvec nx_prim_vector(const nx_prim *prim, const char *name);    // falls back to zero
nx_dquat nx_prim_rotation(const nx_prim *prim, const char *name); // unit; identity for USD's unset (0, 0, 0, 0)
const char *nx_prim_text(const nx_prim *prim, const char *name, const char *fallback); // or the first target
// 0, 1 or 2 for the token X, Y or Z; -1 for any other.
int nx_prim_axis(const nx_prim *prim, const char *name, const char *fallback);

#endif
