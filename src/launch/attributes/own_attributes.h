// Giving each world an attribute of its own, to draw, to set in flight, or to change at a set time.
#ifndef NX_LAUNCH_OWN_ATTRIBUTES_H
#define NX_LAUNCH_OWN_ATTRIBUTES_H

#include "launch/built.h"
#include "launch/overrides.h"

// Components that share a prim share its attributes, so `each` is called for every one that has it. `flag` starts
// an error. Call it after the parts are built, and before they are wired.
typedef nx_status nx_live_visitor(nx_built *built, const nx_part *part, nx_live *live, const void *context,
                                  nx_error *error);
nx_status nx_give_to_each_world(nx_model *model, nx_built *built, const char *flag, nx_assignment to,
                                nx_live_visitor *each, const void *context, nx_error *error);

bool nx_is_named(const nx_live *live, const char *path);
// Null unless the attribute that starts at this slot is each world's own.
nx_live *nx_live_at(const nx_built *built, nx_slot now);

bool nx_can_change(nx_assembly *assembly, const nx_part *part, const nx_attribute *attribute);
// What a part holds for each unit that a file authors: UsdPhysics is in the stage's units, and parts hold SI.
double nx_si_for_each_unit(const nx_model *model, const nx_built *built, const char *prim, const char *name,
                           size_t element);
// Refuses values, in the authored units, that the attribute can't take in flight.
nx_status nx_check_live_values(const char *flag, const nx_live *live, const double *values, size_t count,
                               nx_error *error);

#endif
