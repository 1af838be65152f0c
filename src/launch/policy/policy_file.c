#include "launch/policy/policy_file.h"

#include "launch/policy/onnx_file.h"
#include "launch/policy/tensor_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION = 1, MOST_POLICY_BYTES = 1 << 22 };

const char *const nx_activation_names[] = {"identity", "relu", "tanh", "elu", NULL};

// ---- What a policy must be ----

nx_status nx_check_policy_ends(const char *path, const nx_conventions *conventions, size_t inputs, size_t outputs,
                               nx_error *error) {
    if (inputs == conventions->observations && outputs == conventions->actions)
        return NX_OK;
    return nx_fail(error, NX_INVALID,
                   "%s: its network takes %zu values to %zu, and its conventions have %zu observations and %zu "
                   "actions; export it again",
                   path, inputs, outputs, conventions->observations, conventions->actions);
}

static bool all_finite(const float *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

static nx_status check_layer(const char *path, const nx_layer *layers, size_t index, nx_error *error) {
    const nx_layer *layer = &layers[index];
    if (layer->inputs - 1 >= NX_MAX_DENSE_WIDTH || layer->outputs - 1 >= NX_MAX_DENSE_WIDTH)
        return nx_fail(
            error, NX_UNSUPPORTED,
            "%s: layer %zu takes %zu values to %zu, and a device stage allows 1 to %d; fly a wider network as ONNX",
            path, index, layer->inputs, layer->outputs, NX_MAX_DENSE_WIDTH);
    if (index && layer->inputs != layer[-1].outputs)
        return nx_fail(
            error, NX_INVALID,
            "%s: layer %zu takes %zu values, and the one before gives %zu; store weights as [outputs, inputs]", path,
            index, layer->inputs, layer[-1].outputs);
    if ((unsigned)layer->activation >= NX_ACTIVATIONS)
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: the activation of layer %zu is unknown; use identity, relu, tanh or elu, or fly it as ONNX",
                       path, index);
    if (!all_finite(layer->weights, layer->inputs * layer->outputs) || !all_finite(layer->biases, layer->outputs))
        return nx_fail(error, NX_INVALID,
                       "%s: layer %zu has a weight that is not finite; train again with a lower learning rate", path,
                       index);
    return NX_OK;
}

static nx_status check_layer_count(const char *path, size_t count, nx_error *error) {
    return count - 1 < NX_MAX_LAYERS
               ? NX_OK
               : nx_fail(error, NX_UNSUPPORTED, "%s: it has %zu layers; give it 1 to %d", path, count, NX_MAX_LAYERS);
}

static nx_status check_policy(const char *path, const nx_policy *policy, nx_error *error) {
    NX_TRY(check_layer_count(path, policy->layer_count, error));
    for (size_t i = 0; i < policy->layer_count; i++)
        NX_TRY(check_layer(path, policy->layers, i, error));
    return nx_check_policy_ends(path, &policy->conventions, policy->layers->inputs,
                                policy->layers[policy->layer_count - 1].outputs, error);
}

// ---- Reading ----

// Past the last name if it is none of them.
static int index_among(const char *const *names, const char *name) {
    int index = 0;
    while (names[index] && (!name || strcmp(names[index], name) != 0))
        index++;
    return index;
}

// Messages quote these texts, so they must be plain.
static bool copy_text(char *to, size_t size, const char *text) {
    for (const char *letter = text; *letter; letter++)
        if (*letter < ' ' || *letter > '~')
            return false;
    return (size_t)snprintf(to, size, "%s", text) < size;
}

static bool read_conventions(json_t *description, nx_conventions *to) {
    const char *task, *observation, *action, *kind;
    int observations, actions;
    double rate;
    if (json_unpack(description, "{s:s, s:s, s:s, s:s, s:i, s:i, s:F}", "task", &task, "observation", &observation,
                    "action", &action, "action_kind", &kind, "observations", &observations, "actions", &actions, "rate",
                    &rate) != 0 ||
        !(rate > 1e-3 && rate < 1e6))
        return false;
    *to = (nx_conventions){.observations = (size_t)observations,
                           .actions = (size_t)actions,
                           .action_kind = (nx_action_kind)index_among(nx_action_kinds, kind),
                           .rate = (float)rate};
    return nx_action_kinds[to->action_kind] && copy_text(to->task, sizeof to->task, task) &&
           copy_text(to->observation, sizeof to->observation, observation) &&
           copy_text(to->action, sizeof to->action, action);
}

nx_status nx_read_description(nx_arena *arena, const char *path, const char *text, nx_policy *policy, nx_error *error) {
    json_t *description = nx_parse_object(arena, text, strlen(text));
    json_int_t version = json_integer_value(json_object_get(description, "version"));
    if (version > VERSION)
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: it is a policy of version %lld, and this nexus reads %d; upgrade nexus", path, version,
                       VERSION);
    if (version < 1 || !read_conventions(description, &policy->conventions))
        return nx_fail(error, NX_INVALID,
                       "%s: its " NX_POLICY_KEY " lacks a valid version, task, observation, observations, action, "
                       "actions, action_kind or rate; export it again",
                       path);
    char *origin = json_dumps(json_object_get(description, "origin"), 0);
    NX_TRY(origin ? nx_arena_adopt(arena, origin, free, error) : NX_OK);
    policy->origin = origin;
    const json_t *activations = json_object_get(description, "activations");
    policy->layer_count = json_array_size(activations);
    for (size_t i = 0; i < policy->layer_count && i < NX_MAX_LAYERS; i++)
        policy->layers[i].activation =
            (nx_activation)index_among(nx_activation_names, json_string_value(json_array_get(activations, i)));
    return NX_OK;
}

static nx_status read_layer(const nx_tensor_file *file, size_t index, nx_layer *layer, nx_error *error) {
    nx_tensor weights, biases;
    nx_layer_names names = nx_name_layer(index);
    NX_TRY(nx_find_tensor(file, names.weights, true, &weights, error));
    NX_TRY(nx_find_tensor(file, names.biases, true, &biases, error));
    if (!weights.shape[1] || biases.shape[1] || biases.shape[0] != weights.shape[0])
        return nx_fail(error, NX_INVALID,
                       "%s: %s and %s do not fit each other; store them as [outputs, inputs] and [outputs]", file->path,
                       names.weights, names.biases);
    *layer = (nx_layer){weights.shape[1], weights.shape[0], weights.values, biases.values, layer->activation};
    return NX_OK;
}

nx_status nx_read_policy(nx_arena *arena, const char *path, nx_policy *policy, nx_error *error) {
    nx_tensor_file file;
    NX_TRY(nx_read_tensor_file(arena, path, MOST_POLICY_BYTES, &file, error));
    const char *description = nx_tensor_note(&file, NX_POLICY_KEY);
    if (!description)
        return nx_fail(error, NX_INVALID,
                       "%s: its metadata has no " NX_POLICY_KEY
                       ", so its conventions are unknown; give the file that `nexus train -o` named",
                       path);
    NX_TRY(nx_read_description(arena, path, description, policy, error));
    NX_TRY(check_layer_count(path, policy->layer_count, error));
    for (size_t i = 0; i < policy->layer_count; i++)
        NX_TRY(read_layer(&file, i, &policy->layers[i], error));
    if (json_object_size(file.header) != 2 * policy->layer_count + 1)
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: it has tensors besides those of its %zu layers, which would be ignored; fold them in, or "
                       "fly it as ONNX",
                       path, policy->layer_count);
    return check_policy(path, policy, error);
}

// ---- Writing ----

// Null if memory runs out, or the origin is no JSON.
static char *describe(const nx_policy *policy) {
    const nx_conventions *is = &policy->conventions;
    json_t *activations = json_array();
    for (size_t i = 0; i < policy->layer_count; i++)
        json_array_append_new(activations, json_string(nx_activation_names[policy->layers[i].activation]));
    json_t *description = json_pack("{s:i, s:s, s:s, s:i, s:s, s:s, s:i, s:f, s:o, s:o}", "version", VERSION, "task",
                                    is->task, "observation", is->observation, "observations", (int)is->observations,
                                    "action_kind", nx_action_kinds[is->action_kind], "action", is->action, "actions",
                                    (int)is->actions, "rate", (double)is->rate, "activations", activations, "origin",
                                    json_loads(policy->origin ? policy->origin : "{}", 0, NULL));
    char *text = json_dumps(description, JSON_REAL_PRECISION(9));
    json_decref(description);
    return text;
}

static nx_status write_tensors(const nx_policy *policy, const char *description, const char *path, nx_error *error) {
    nx_tensor tensors[2 * NX_MAX_LAYERS];
    nx_layer_names names[NX_MAX_LAYERS];
    for (size_t i = 0; i < policy->layer_count; i++) {
        const nx_layer *layer = &policy->layers[i];
        names[i] = nx_name_layer(i);
        tensors[2 * i] = (nx_tensor){names[i].weights, true, {layer->outputs, layer->inputs}, layer->weights};
        tensors[2 * i + 1] = (nx_tensor){names[i].biases, true, {layer->outputs}, layer->biases};
    }
    return nx_write_tensor_file(path, NX_POLICY_KEY, description, tensors, 2 * policy->layer_count, error);
}

nx_status nx_write_policy(const nx_policy *policy, nx_policy_format format, const char *path, nx_error *error) {
    if (format != NX_SAFETENSORS && format != NX_ONNX)
        return nx_fail(error, NX_UNSUPPORTED, "%s: only PyTorch writes TorchScript; ask for safetensors or ONNX", path);
    NX_TRY(check_policy(path, policy, error));
    char *description = describe(policy);
    if (!description)
        return nx_fail(error, NX_INVALID, "%s: the policy's origin is no JSON in UTF-8; give that, or none", path);
    nx_status status = (format == NX_ONNX ? nx_write_onnx : write_tensors)(policy, description, path, error);
    free(description);
    return status;
}
