// Leaving out the ports and stages of features that are off; see <nexus/component.h>.
#ifndef NX_CORE_FEATURES_H
#define NX_CORE_FEATURES_H

#include "core/assembly.h"

// Where any is left out, the part's component becomes a copy without it.
nx_status nx_drop_unused_features(nx_assembly *assembly, nx_part *part, nx_error *error);

#endif
