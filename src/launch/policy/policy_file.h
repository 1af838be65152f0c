// The policy file, and the description that both of its formats carry.
#ifndef NX_LAUNCH_POLICY_POLICY_FILE_H
#define NX_LAUNCH_POLICY_POLICY_FILE_H

#include "core/arena.h"

#include <nexus/policy.h>

extern const char *const nx_activation_names[]; // ends in null

// The policy lives in the arena.
nx_status nx_read_policy(nx_arena *arena, const char *path, nx_policy *policy, nx_error *error);
// Fills in the conventions, the count of layers and their activations.
nx_status nx_read_description(nx_arena *arena, const char *path, const char *text, nx_policy *policy, nx_error *error);
// Refuses sizes that are not those of the conventions.
nx_status nx_check_policy_ends(const char *path, const nx_conventions *conventions, size_t inputs, size_t outputs,
                               nx_error *error);

#endif
