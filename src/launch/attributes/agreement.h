// Whether a part's attributes still go together, by its component's `check`, as the run varies and changes them.
#ifndef NX_LAUNCH_AGREEMENT_H
#define NX_LAUNCH_AGREEMENT_H

#include "launch/built.h"

// At the start and after each timed change, with the drawn attributes at the ends of their ranges.
nx_status nx_check_agreement(const nx_built *built, nx_error *error);

// Of a world's stored slots, were `live` to take these values, in SI.
nx_status nx_check_world_agrees(const nx_built *built, const nx_live *live, const float *values, const uint32_t *stored,
                                nx_error *error);

#endif
