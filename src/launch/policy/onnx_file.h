// Writing a policy as an ONNX model from "observation" to "action", for any number of worlds.
#ifndef NX_LAUNCH_POLICY_ONNX_FILE_H
#define NX_LAUNCH_POLICY_ONNX_FILE_H

#include <nexus/policy.h>

// Of a layer's tensors, in either format.
typedef struct nx_layer_names {
    char weights[40], biases[40];
} nx_layer_names;

nx_layer_names nx_name_layer(size_t index);

nx_status nx_write_onnx(const nx_policy *policy, const char *description, const char *path, nx_error *error);

#endif
