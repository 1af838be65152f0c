// A `*` in the prim's path of --set, --vary, --at or `live`, which stands for any letters of one name.
#ifndef NX_LAUNCH_PATTERNS_H
#define NX_LAUNCH_PATTERNS_H

#include "model/model.h"

#include <nexus/texts.h>

// Puts in a pattern's place a text for each prim that it matches and that has the attribute.
nx_status nx_expand_patterns(nx_model *model, const char *flag, nx_texts given, nx_texts *expanded, nx_error *error);

#endif
