// Leaving out the ports and stages of features that are off; see <nexus/component.h>.
#ifndef NX_CORE_FEATURES_H
#define NX_CORE_FEATURES_H

#include "core/assembly.h"

// Whether it is off its default, or the run can change it.
bool nx_is_in_use(nx_assembly *assembly, const nx_part *part, const nx_attribute *attribute);

// Where any is left out, the part's component becomes a copy without it.
nx_status nx_drop_unused_features(nx_assembly *assembly, nx_part *part, nx_error *error);

#endif
