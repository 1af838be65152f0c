// The model file's index: JSON, which points into the arrays that follow it.
#ifndef NX_MODEL_MODEL_INDEX_H
#define NX_MODEL_MODEL_INDEX_H

#include "model/model.h"

// Gives NX_SYSTEM when memory runs out, or NX_INVALID with the name of the part that is `malformed`.
nx_status nx_read_model_index(nx_model *model, const char *text, size_t size, size_t arrays_size,
                              const char **malformed);

#endif
