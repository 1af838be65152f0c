// What tests may see of an environment.
#ifndef NX_LAUNCH_ENVIRONMENT_H
#define NX_LAUNCH_ENVIRONMENT_H

#include "backends/graph/stepper.h"

const nx_stepping *nx_env_stepping(const nx_env *env);

#endif
