// The numbers of the fields are those of onnx.proto, whose name for each stands beside it.
#include "launch/policy/onnx_file.h"

#include "launch/policy/tensor_file.h"

#include <stdio.h>
#include <string.h>

enum { IR_VERSION = 7, OPSET = 13, FLOAT = 1, INT_ATTRIBUTE = 2 };
enum { LENGTH_BYTES = 4 }; // a varint may be padded, so a message's length is filled in afterwards

nx_layer_names nx_name_layer(size_t index) {
    nx_layer_names names;
    (void)snprintf(names.weights, sizeof names.weights, "layers.%zu.weight", index);
    (void)snprintf(names.biases, sizeof names.biases, "layers.%zu.bias", index);
    return names;
}

// ---- Protocol buffers ----

static void put_varint(FILE *to, size_t value, int least_bytes) {
    for (; value > 127 || least_bytes > 1; value >>= 7, least_bytes--)
        (void)fputc((int)(value & 127) | 128, to);
    (void)fputc((int)value, to);
}

static void put_number(FILE *to, size_t field, size_t value) {
    put_varint(to, field << 3, 1);
    put_varint(to, value, 1);
}

static void put_bytes(FILE *to, size_t field, const void *bytes, size_t size) {
    put_varint(to, field << 3 | 2, 1);
    put_varint(to, size, 1);
    (void)fwrite(bytes, 1, size, to); // NOLINT(clang-analyzer-unix.StdCLibraryFunctions): a text fits its array
}

static void put_text(FILE *to, size_t field, const char *text) { put_bytes(to, field, text, strlen(text)); }

static long open_message(FILE *to, size_t field) {
    put_varint(to, field << 3 | 2, 1);
    put_varint(to, 0, LENGTH_BYTES);
    return ftell(to);
}

static void close_message(FILE *to, long start) {
    long end = ftell(to);
    (void)fseek(to, start - LENGTH_BYTES, SEEK_SET);
    put_varint(to, (size_t)(end - start), LENGTH_BYTES);
    (void)fseek(to, end, SEEK_SET);
}

// ---- The graph ----

static void put_node(FILE *to, const char *type, const char *input, const nx_layer_names *names, const char *output) {
    long node = open_message(to, 1);
    put_text(to, 1, input);
    if (names) {
        put_text(to, 1, names->weights);
        put_text(to, 1, names->biases);
        long attribute = open_message(to, 5);
        put_text(to, 1, "transB");         // name
        put_number(to, 3, 1);              // i
        put_number(to, 20, INT_ATTRIBUTE); // type
        close_message(to, attribute);
    }
    put_text(to, 2, output);
    put_text(to, 4, type); // op_type
    close_message(to, node);
}

static void put_tensor(FILE *to, const char *name, const float *values, size_t rows, size_t columns) {
    long initializer = open_message(to, 5);
    put_number(to, 1, rows); // dims
    if (columns)
        put_number(to, 1, columns);
    put_number(to, 2, FLOAT); // data_type
    put_text(to, 8, name);
    put_bytes(to, 9, values, rows * (columns ? columns : 1) * sizeof *values); // raw_data
    close_message(to, initializer);
}

static void put_end(FILE *to, size_t field, const char *name, size_t width) {
    long info = open_message(to, field);
    put_text(to, 1, name);
    long type = open_message(to, 2), tensor_type = open_message(to, 1);
    put_number(to, 1, FLOAT); // elem_type
    long shape = open_message(to, 2), dim = open_message(to, 1);
    put_text(to, 2, "worlds"); // dim_param
    close_message(to, dim);
    dim = open_message(to, 1);
    put_number(to, 1, width); // dim_value
    const long opened[] = {dim, shape, tensor_type, type, info};
    for (size_t i = 0; i < NX_COUNT(opened); i++)
        close_message(to, opened[i]);
}

static void put_graph(FILE *to, const nx_policy *policy) {
    static const char *const operators[NX_ACTIVATIONS] = {"Identity", "Relu", "Tanh", "Elu"};
    long graph = open_message(to, 7);
    char value[40] = "observation", sum[40];
    for (size_t i = 0; i < policy->layer_count; i++) {
        const nx_layer *layer = &policy->layers[i];
        nx_layer_names names = nx_name_layer(i);
        (void)snprintf(sum, sizeof sum, "layers.%zu.sum", i);
        put_node(to, "Gemm", value, &names, sum);
        (void)snprintf(value, sizeof value, "layers.%zu.output", i);
        put_node(to, operators[layer->activation], sum, NULL, i + 1 < policy->layer_count ? value : "action");
        put_tensor(to, names.weights, layer->weights, layer->outputs, layer->inputs);
        put_tensor(to, names.biases, layer->biases, layer->outputs, 0);
    }
    put_text(to, 2, "policy");                                        // name
    put_end(to, 11, "observation", policy->conventions.observations); // input
    put_end(to, 12, "action", policy->conventions.actions);           // output
    close_message(to, graph);
}

nx_status nx_write_onnx(const nx_policy *policy, const char *description, const char *path, nx_error *error) {
    char *bytes;
    size_t size;
    FILE *to = open_memstream(&bytes, &size);
    if (!to)
        return nx_out_of_memory(error);
    put_number(to, 1, IR_VERSION);
    put_graph(to, policy);
    long opset_import = open_message(to, 8);
    put_number(to, 2, OPSET); // version
    close_message(to, opset_import);
    long metadata_props = open_message(to, 14);
    put_text(to, 1, NX_POLICY_KEY);
    put_text(to, 2, description);
    close_message(to, metadata_props);
    put_text(to, 2, "nexus"); // producer_name
    return nx_save_stream(to, &bytes, &size, path, error);
}
