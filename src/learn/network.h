// A network that learns on the CPU's lanes. Each sum has one order, whatever the lanes and threads.
#ifndef NX_LEARN_NETWORK_H
#define NX_LEARN_NETWORK_H

#include "backends/cpu/dense.h"

#include <nexus/train.h>

enum { NX_GROUP = 8 }; // worlds whose gradients are summed together

typedef struct nx_learner {
    size_t layer_count;
    nx_dense_table *layers[NX_MAX_LAYERS], *transposed[NX_MAX_LAYERS];
    nx_activation activations[NX_MAX_LAYERS];
    size_t floats; // of all layers' rows, which is the length of a gradient and of each moment
    size_t cells;  // that a thought keeps: the observation, and each layer's outputs
    float *means, *squares;
    nx_kernel_function *dense;
    nx_variant variant;
} nx_learner;

// One step of a block of worlds. Each array but the last has a cell for each value, and a world in each lane.
typedef struct nx_thought {
    const nx_learner *learner;
    void *kept;         // which ends with the action
    void *observation;  // going back, it gets the adjoint
    const void *action; // its adjoint
    float limit;        // of that adjoint's length, in each world
    float *gradients;   // of the block's groups, which going back adds to
    float *lengths;     // of its worlds' adjoints, likewise
} nx_thought;

// A step of Adam, up the sum of the groups' gradients, which it clears.
typedef struct nx_ascent {
    const nx_learner *learner;
    float *gradients;
    size_t groups;
    float rate;
    float mean_share, square_share; // of the new gradient in each moment
} nx_ascent;

// With weights drawn from the seed. False if memory runs out.
bool nx_new_learner(nx_arena *arena, const nx_trainer_facts *facts, uint64_t seed, nx_variant variant,
                    nx_learner *made);
void nx_transpose_layers(const nx_learner *self); // after the weights have been set from outside
void nx_think(const nx_thought *thought);
void nx_think_back(const nx_thought *thought);
void nx_ascend(const nx_ascent *ascent);
bool nx_learned_layers(nx_arena *arena, const nx_learner *self, nx_layer *layers); // false if memory runs out

#endif
