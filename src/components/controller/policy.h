// The controller `policy`. Its file decides which of three components flies, so the builder reads that first.
#ifndef NX_COMPONENTS_CONTROLLER_POLICY_H
#define NX_COMPONENTS_CONTROLLER_POLICY_H

#include "mixer.h"

#include <nexus/policy.h>

#define NX_POLICY_ATTRIBUTE "nexus:policy"

// The build's context.
typedef struct nx_policy_choice {
    const char *path;
    nx_policy policy;           // with no layers, where `network` runs in their place
    nx_network network;         // or zeroed
    double airframe_inertia[3]; // kg m^2, of the base body alone
} nx_policy_choice;

#ifdef __cplusplus
extern "C" {
#endif

// The first is the registry's row, and all device stages. The others run their network in a host stage.
extern const nx_component nx_policy_controller, nx_hosted_policy, nx_rl_policy;

// Those of the exports of nexus-rl.
extern const nx_conventions nx_rl_conventions;
nx_status nx_build_rl_mixer(nx_mixer *mixer, const double inertia[3], const nx_build *build);

#ifdef __cplusplus
}
#endif
#endif
