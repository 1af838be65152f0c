// Adding one part to the run that is being built.
#ifndef NX_LAUNCH_ADDING_H
#define NX_LAUNCH_ADDING_H

#include "launch/built.h"

#include <nexus/maker.h>
#include <nexus/run.h>

typedef struct nx_builder {
    nx_model *model;
    const nx_launch *launch;
    nx_built *built;
    nx_arena *arena;
    nx_error *error;
} nx_builder;

// All that differs from one part to the next.
typedef struct nx_wanted_part {
    const nx_component *component;
    const nx_prim *prim;
    bool from_prim;         // its attributes and connections are the prim's
    const nx_body *body;    // its site, or null
    const char *key_folder; // its histories' key is this, then `key_name` or the prim's name; null for none
    const char *key_name;
    const void *context;
    nx_connection connection; // stands before the prim's own, unless it has no signal
    const nx_frame *mount;    // a sensor's
    const nx_request *made_from;
    const char *origin;
    bool whole_vehicle; // a fixed part whose lists gather every limb's signals
} nx_wanted_part;

nx_build nx_build_of(const nx_builder *b, nx_wanted_part asked);
// Reads its attributes and builds it. `added` may be null.
nx_status nx_add_wanted(const nx_builder *b, nx_wanted_part asked, const nx_part **added);

#endif
