// Whether a package has been installed since a model was imported.
#ifndef NX_MODEL_SITES_H
#define NX_MODEL_SITES_H

#include "model/model.h"

// True if a distribution in one of the model's sites has nexus.registry entry points that are not among its tools.
bool nx_has_new_entry_points(const nx_model *model, nx_arena *scratch);

#endif
