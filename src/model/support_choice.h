// Chooses, from everything that could touch the ground, the few supports that stand for it all.
#ifndef NX_MODEL_SUPPORT_CHOICE_H
#define NX_MODEL_SUPPORT_CHOICE_H

#include "model/airframe.h"
#include "model/geometry.h"

typedef struct nx_candidate {
    nx_support support;
    nx_dvec spoke; // of a cap that the vehicle may rest on: from its centre to its rim. Zero otherwise
} nx_candidate;

enum { NX_DIRECTION_COUNT = 386 };

// Unit vectors all round, the axes and diagonals among them, at most 14 degrees apart.
void nx_list_directions(nx_dvec directions[NX_DIRECTION_COUNT]);

// Fills an empty list, with room for NX_MAX_SUPPORTS, from at least one candidate. Their hull is exact straight down
// and within about 1% of its size elsewhere, or 2% where it is curved all over and room runs out. False when memory
// runs out.
bool nx_choose_supports(nx_arena *scratch, const nx_candidate *candidates, size_t count, nx_colliders *chosen);

#endif
