// The builder's dealings with a launch's maker.
#ifndef NX_LAUNCH_MAKING_H
#define NX_LAUNCH_MAKING_H

#include "core/assembly.h"
#include "launch/attributes/prim_schemas.h"

// Completes `request`, which holds what only the builder knows, and has it made. It declares the peers that it
// requires.
nx_status nx_make_part(nx_model *model, const nx_launch *launch, const nx_unmade *unmade, const nx_prim *prim,
                       nx_request *request, nx_made *made, nx_error *error);

// Whether a part reads the signal, with no default, and none writes it.
bool nx_is_missed(const nx_assembly *assembly, const char *signal);

// Tells the maker who writes each input of its parts.
nx_status nx_tell_writers(const nx_assembly *assembly, const nx_maker *maker, nx_error *error);

#endif
