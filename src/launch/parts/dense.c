// The run keeps each dense layer's tables, and lists them among its searches.
#include "backends/cpu/dense.h"

#include "backends/cpu/cpu.h"
#include "launch/parts/adding.h"

// Sizes are fixed, so that a thread holds the inputs in registers. Every thread of a warp reads the same weights.
static const char gpu_source[] = "struct alignas(16) dense_four { float x, y, z, w; };\n"
                                 "template <int INPUTS, int OUTPUTS, int STRIDE>\n"
                                 "__device__ inline void dense(const void *table, const float *asked, float *found) {\n"
                                 "    const dense_four *rows = (const dense_four *)table + 4;\n"
                                 "    float inputs[INPUTS];\n"
                                 "#pragma unroll\n"
                                 "    for (int i = 0; i < INPUTS; i++) inputs[i] = asked[i];\n"
                                 "#pragma unroll 1\n"
                                 "    for (int o = 0; o < OUTPUTS; o += 4, rows++) {\n"
                                 "        word sums[] = {bits(rows->x), bits(rows->y), bits(rows->z), bits(rows->w)};\n"
                                 "#pragma unroll\n"
                                 "        for (int i = 0; i < INPUTS; i++) {\n"
                                 "            const dense_four weights = rows[(i + 1) * (STRIDE / 4)];\n"
                                 "            sums[0] = FMA(bits(weights.x), bits(inputs[i]), sums[0]);\n"
                                 "            sums[1] = FMA(bits(weights.y), bits(inputs[i]), sums[1]);\n"
                                 "            sums[2] = FMA(bits(weights.z), bits(inputs[i]), sums[2]);\n"
                                 "            sums[3] = FMA(bits(weights.w), bits(inputs[i]), sums[3]);\n"
                                 "        }\n"
                                 "#pragma unroll\n"
                                 "        for (int k = 0; k < 4; k++)\n"
                                 "            if (OUTPUTS % 4 == 0 || o + k < OUTPUTS) found[o + k] = real(sums[k]);\n"
                                 "    }\n"
                                 "}\n";
_Static_assert(sizeof(nx_dense_table) == 64, "the GPU's source skips this much");

static nx_status add_form(const nx_builder *b, const nx_dense_table *table, nx_dense *form) {
    nx_variant eight;
    NX_TRY(nx_cpu_variant(8, &eight, b->error));
    *form = (nx_dense){
        {.function = nx_dense_function,
         .name = nx_arena_format(b->arena, "dense<%d, %d, %d>", table->inputs, table->outputs, table->stride),
         .source = gpu_source,
         .table = table,
         .table_size = sizeof *table + nx_dense_floats(table) * sizeof(float),
         .asked_count = table->inputs,
         .found_count = table->outputs},
        {nx_dense_of_one->variants[eight], nx_dense_of_lanes->variants[eight], nx_dense_of_lanes->variants[NX_AVX512]}};
    return form->search.name ? nx_add_search(b->built->assembly, &form->search, b->error) : nx_out_of_memory(b->error);
}

nx_status nx_add_dense(const nx_build *build, const nx_layer *layer, const nx_dense **dense) {
    const nx_builder *b = build->builder;
    if (!layer->inputs || !layer->outputs || layer->inputs > NX_MAX_DENSE_WIDTH || layer->outputs > NX_MAX_DENSE_WIDTH)
        return nx_fail(b->error, NX_UNSUPPORTED,
                       "%s: a dense layer has %zu inputs and %zu outputs; give it 1 to %d of each", build->prim,
                       layer->inputs, layer->outputs, NX_MAX_DENSE_WIDTH);
    nx_dense *forms = NX_NEW(b->arena, nx_dense, NX_DENSE_FORMS);
    nx_dense_table *value = nx_new_dense_table(b->arena, layer->inputs, layer->outputs),
                   *tangent = nx_new_dense_table(b->arena, layer->inputs, layer->outputs),
                   *adjoint = nx_new_dense_table(b->arena, layer->outputs, layer->inputs);
    if (!forms || !value || !tangent || !adjoint)
        return nx_out_of_memory(b->error);
    nx_load_dense_table(value, layer);
    nx_load_dense_table(tangent, &(nx_layer){layer->inputs, layer->outputs, .weights = layer->weights});
    nx_transpose_dense_table(value, adjoint);
    *dense = forms;
    NX_TRY(add_form(b, value, &forms[NX_DENSE_VALUE]));
    NX_TRY(add_form(b, tangent, &forms[NX_DENSE_TANGENT]));
    return add_form(b, adjoint, &forms[NX_DENSE_ADJOINT]);
}
