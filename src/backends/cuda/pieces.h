// A routine as short functions of PTX, which pass their values through an array in local memory: its *frame*. NVRTC's
// time grows much faster than a function's length, so this is how long code that runs now and then is compiled.
#ifndef NX_BACKENDS_CUDA_PIECES_H
#define NX_BACKENDS_CUDA_PIECES_H

#include "backends/graph/routine.h"

#include <stdio.h>

// Writes the function `name`(word *frame). Bank b starts at frame[starts[b]], and the temporaries at
// frame[temporaries].
nx_status nx_write_pieces(FILE *text, const char *name, const nx_routine *routine, const uint32_t *starts,
                          uint32_t temporaries, nx_error *error);

#endif
