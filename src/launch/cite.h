// Files that a run reads beside its model. The receipt lists each with its hash, and a replay checks it.
#ifndef NX_LAUNCH_CITE_H
#define NX_LAUNCH_CITE_H

#include "model/model.h"

// `use` is a word such as "controls", and outlives the run. A file that is cited twice is listed once.
nx_status nx_cite_file(nx_arena *arena, nx_model *model, const char *use, const char *path, nx_error *error);

#endif
