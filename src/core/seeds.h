// What makes one world differ from the next: its noise, and its draws of the attributes that vary.
// Both depend only on the run's seed, the prim, the world's number and its episode.
#ifndef NX_CORE_SEEDS_H
#define NX_CORE_SEEDS_H

#include <nexus/component.h>

typedef enum nx_distribution {
    NX_UNIFORM,
    NX_LOG_UNIFORM,
    NX_NORMAL, // truncated at its ends
    NX_CHOICE, // each of its values is as likely
    NX_GRID,   // worlds take its values in turn, by their numbers
} nx_distribution;

// What a draw needs besides its two ends.
typedef struct nx_spread {
    nx_distribution distribution;
    float mean, deviation;
    const float *values; // they outlive the assembly
    int32_t count;
    int32_t stride; // worlds in a row that share a grid's value; times `count`, at most NX_LARGEST_GRID
} nx_spread;

enum { NX_LARGEST_GRID = 1 << 30 };

#if NX_HOST
#include "core/assembly.h"

// Gives the slots of an nx_noise for the stream `name` of a prim.
nx_status nx_add_noise(nx_assembly *assembly, const char *prim, const char *name, nx_slots *key, nx_error *error);

// Each world draws one number of an attribute from low to high.
typedef struct nx_draw {
    nx_slot slot;   // that gets it
    nx_slot stream; // elements of a vector with the same one rise and fall together
    float low, high;
    nx_slots by_hand; // none, or one that is nonzero in a world that keeps the value it has
    nx_spread spread;
} nx_draw;

nx_status nx_add_variation(nx_assembly *assembly, const nx_part *owner, const nx_attribute *attribute, nx_draw draw,
                           nx_error *error);
#endif

#endif
