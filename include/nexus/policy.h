// Policies: networks from a task's observation to its action. docs/policies.md gives the file's format.
#ifndef NEXUS_POLICY_H
#define NEXUS_POLICY_H

#include <nexus/dense.h>
#include <nexus/task.h>

enum { NX_MAX_LAYERS = 8 };

// A multilayer perceptron.
typedef struct nx_policy {
    nx_conventions conventions;
    size_t layer_count;
    nx_layer layers[NX_MAX_LAYERS];
    const char *origin; // a JSON object that says how it was made, or null
} nx_policy;

typedef enum nx_policy_format { NX_SAFETENSORS, NX_ONNX, NX_TORCHSCRIPT } nx_policy_format;

// As safetensors or ONNX. A reader sees the old file or the new, and never a part.
NX_API nx_status nx_write_policy(const nx_policy *policy, nx_policy_format format, const char *path, nx_error *error);

// A network that another library runs, in a host stage. A launch's maker opens it.
typedef struct nx_network {
    size_t inputs, outputs;  // the maker finds the first set to what the flight would give
    const char *description; // its metadata under NX_POLICY_KEY, or null
    // Arrays are [world][value].
    nx_status (*run)(void *self, const float *inputs, float *outputs, size_t worlds, nx_error *error);
    void *self;
} nx_network;

#define NX_POLICY_KEY "nexus.policy"

#endif
