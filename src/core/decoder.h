// From a world's stored slots to rows of its histories. A decoder has a scalar world of its own, so any one thread
// may use it while the run goes on.
#ifndef NX_CORE_DECODER_H
#define NX_CORE_DECODER_H

#include "core/view.h"

typedef struct nx_decoder nx_decoder;

// For `count` histories from the index `first`. It lives in the assembly's arena.
nx_status nx_new_decoder(const nx_ring *ring, const nx_histories *histories, size_t first, size_t count,
                         nx_decoder **decoder, nx_error *error);

// Writes the row numbered `row` in each history's table. Call it with denormals flushed (core/float_mode.h).
void nx_decode(nx_decoder *self, const uint32_t *stored, char *const *tables, size_t row);

#endif
