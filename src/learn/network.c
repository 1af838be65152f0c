// Compiled as a kernel is, for each width of lanes, but never traced.
#ifdef NX_BACKEND_TRACE
#include <nexus/kernel.h>
NX_KERNEL(think, char) { (void)self; }
NX_KERNEL(think_back, char) { (void)self; }
NX_KERNEL(ascend, char) { (void)self; }
#else
#include "learn/network.h"

#include "backends/cpu/transpose.h"

typedef nx_real cell __attribute__((may_alias));
typedef float number __attribute__((may_alias));

// A world that diverges must not spoil the others' gradient.
NX_INLINE nx_real tamed(nx_real value) { return nx_select(nx_less(nx_abs(value), nx_lit(1e15f)), value, nx_lit(0)); }

NX_KERNEL(think, nx_thought) {
    const nx_learner *learner = self->learner;
    cell *values = self->kept;
    for (int i = 0; i < learner->layers[0]->inputs; i++)
        values[i] = tamed(((const cell *)self->observation)[i]);
    for (size_t layer = 0; layer < learner->layer_count; layer++) {
        const nx_dense_table *table = learner->layers[layer];
        nx_activation activation = learner->activations[layer];
        learner->dense(&(nx_dense_call){table, values, values + table->inputs}, 1);
        values += table->inputs;
        for (int o = 0, count = table->outputs; o < count; o++)
            values[o] = nx_activate(activation, values[o]);
    }
}

// From the activation's result.
NX_INLINE nx_real slope_of(nx_activation activation, nx_real value) {
    if (activation == NX_TANH)
        return nx_fma(-value, value, nx_lit(1));
    return nx_select(nx_less(nx_lit(0), value), nx_lit(1), activation == NX_ELU ? value + nx_lit(1) : nx_lit(0));
}

// For one group and one vector of outputs. Here the lanes are outputs, so worlds are summed one after another.
NX_INLINE void add_group(const nx_dense_table *table, const number *inputs, const number *changes, float *gradient) {
    nx_real held[NX_GROUP], sum = *(cell *)gradient;
    size_t stride = (size_t)table->stride;
#pragma GCC unroll 8
    for (size_t world = 0; world < NX_GROUP; world++)
        sum = sum + (held[world] = *(const cell *)(changes + world * NX_MAX_DENSE_WIDTH));
    *(cell *)gradient = sum;
    for (int i = table->inputs; i > 0; i--, inputs += NX_LANES) {
        sum = *(cell *)(gradient += stride);
#pragma GCC unroll 8
        for (size_t world = 0; world < NX_GROUP; world++)
            sum = nx_fma(nx_lit(inputs[world]), held[world], sum);
        *(cell *)gradient = sum;
    }
}

NX_INLINE void add_gradients(const nx_thought *self, const nx_dense_table *table, const cell *inputs,
                             const cell *changes, float *gradient) {
    _Alignas(64) uint32_t by_world[NX_LANES][NX_MAX_DENSE_WIDTH];
    for (int world = 0; world < NX_LANES; world++)
        memset(&by_world[world][table->stride - NX_DENSE_PADDING], 0, NX_DENSE_PADDING * sizeof(float));
    nx_transpose((const uint32_t *)changes, NX_LANES, (size_t)table->outputs, NX_LANES, *by_world, NX_MAX_DENSE_WIDTH);
    for (int first = 0; first + NX_GROUP <= NX_LANES; first += NX_GROUP, gradient += self->learner->floats)
        for (int o = 0; o < table->outputs; o += NX_LANES)
            add_group(table, (const number *)inputs + first, (const number *)by_world[first] + o, gradient + o);
}

NX_INLINE void clip_adjoint(const nx_thought *self, int actions, cell *clipped) {
    nx_real square = nx_lit(0), limit = nx_lit(self->limit);
    for (int i = 0; i < actions; i++) {
        clipped[i] = tamed(((const cell *)self->action)[i]);
        square = nx_fma(clipped[i], clipped[i], square);
    }
    nx_real length = nx_sqrt(square), share = limit / nx_max(length, limit);
    *(cell *)self->lengths = nx_fma(length, share, *(cell *)self->lengths);
    for (int i = 0; i < actions; i++)
        clipped[i] = clipped[i] * share;
}

NX_KERNEL(think_back, nx_thought) {
    const nx_learner *learner = self->learner;
    cell both[2][NX_MAX_DENSE_WIDTH];
    const cell *values = (const cell *)self->kept + learner->cells;
    float *gradient = self->gradients + learner->floats;
    clip_adjoint(self, learner->layers[learner->layer_count - 1]->outputs, both[(learner->layer_count - 1) % 2]);
    for (size_t layer = learner->layer_count; layer-- > 0;) {
        const nx_dense_table *table = learner->layers[layer];
        nx_activation activation = learner->activations[layer];
        cell *changes = both[layer % 2];
        values -= table->outputs;
        gradient -= nx_dense_floats(table);
        for (int o = 0, count = table->outputs; o < count; o++)
            changes[o] = changes[o] * slope_of(activation, values[o]);
        add_gradients(self, table, values - table->inputs, changes, gradient);
        learner->dense(
            &(nx_dense_call){learner->transposed[layer], changes, layer ? both[(layer + 1) % 2] : self->observation},
            1);
    }
}

NX_KERNEL(ascend, nx_ascent) {
    const nx_learner *learner = self->learner;
    for (size_t layer = 0, at = 0; layer < learner->layer_count; layer++) {
        cell *weight = (cell *)learner->layers[layer]->rows;
        for (size_t end = at + nx_dense_floats(learner->layers[layer]); at < end; at += NX_LANES, weight++) {
            nx_real slope = nx_lit(0);
            for (size_t group = 0; group < self->groups; group++) {
                cell *each = (cell *)(self->gradients + group * learner->floats + at);
                slope = slope + *each;
                *each = nx_lit(0);
            }
            slope = tamed(slope);
            cell *mean = (cell *)(learner->means + at), *square = (cell *)(learner->squares + at);
            *mean = nx_fma(slope - *mean, nx_lit(self->mean_share), *mean);
            *square = nx_fma(nx_fma(slope, slope, -*square), nx_lit(self->square_share), *square);
            *weight = nx_fma(*mean / (nx_sqrt(*square) + nx_lit(1e-12f)), nx_lit(self->rate), *weight);
        }
    }
}

#if NX_HOST
#include "backends/cpu/state.h"
#include "core/hash.h"

// Uniform, with a deviation of `gain` over the root of the count of inputs.
static void draw_weights(nx_dense_table *table, uint64_t seed, float gain) {
    float size = gain * nx_sqrt(3.f / (float)table->inputs);
    for (int i = 1; i <= table->inputs; i++)
        for (int o = 0; o < table->outputs; o++) {
            int at = i * table->stride + o;
            table->rows[at] = size * ((float)(nx_hash_word(seed, (uint64_t)at) >> 40) * 0x1p-23f - 1);
        }
}

bool nx_new_learner(nx_arena *arena, const nx_trainer_facts *facts, uint64_t seed, nx_variant variant,
                    nx_learner *made) {
    *made = (nx_learner){facts->layer_count, .cells = facts->widths[0], .dense = nx_dense_of_lanes->variants[variant],
                         variant};
    for (size_t i = 0; i < facts->layer_count; i++) {
        bool last = i + 1 == facts->layer_count;
        made->layers[i] = nx_new_dense_table(arena, facts->widths[i], facts->widths[i + 1]);
        made->transposed[i] = nx_new_dense_table(arena, facts->widths[i + 1], facts->widths[i]);
        if (!made->layers[i] || !made->transposed[i])
            return false;
        draw_weights(made->layers[i], nx_hash_word(nx_hash_word(0, seed), i),
                     last ? 0.01f : 1); // so that it starts by hovering
        made->activations[i] = last ? NX_TANH : NX_ELU;
        made->floats += nx_dense_floats(made->layers[i]);
        made->cells += facts->widths[i + 1];
    }
    nx_transpose_layers(made);
    made->means = nx_aligned_array(arena, made->floats, sizeof(float));
    made->squares = nx_aligned_array(arena, made->floats, sizeof(float));
    return made->means && made->squares;
}

void nx_transpose_layers(const nx_learner *self) {
    for (size_t i = 0; i < self->layer_count; i++)
        nx_transpose_dense_table(self->layers[i], self->transposed[i]);
}

void nx_think(const nx_thought *thought) { think.variants[thought->learner->variant](thought, 1); }
void nx_think_back(const nx_thought *thought) { think_back.variants[thought->learner->variant](thought, 1); }

void nx_ascend(const nx_ascent *ascent) {
    ascend.variants[ascent->learner->variant](ascent, 1);
    nx_transpose_layers(ascent->learner);
}

bool nx_learned_layers(nx_arena *arena, const nx_learner *self, nx_layer *layers) {
    for (size_t i = 0; i < self->layer_count; i++) {
        const nx_dense_table *table = self->layers[i];
        size_t inputs = (size_t)table->inputs, outputs = (size_t)table->outputs;
        float *weights = NX_NEW(arena, float, inputs *outputs);
        if (!weights)
            return false;
        nx_transpose((const uint32_t *)table->rows + table->stride, (size_t)table->stride, inputs, outputs,
                     (uint32_t *)weights, inputs);
        layers[i] = (nx_layer){inputs, outputs, weights, table->rows, self->activations[i]};
    }
    return true;
}
#endif
#endif
