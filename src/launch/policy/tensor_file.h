// Files in the safetensors format: a length, a JSON header, and the tensors' bytes. They hold no code.
#ifndef NX_LAUNCH_POLICY_TENSOR_FILE_H
#define NX_LAUNCH_POLICY_TENSOR_FILE_H

#include "core/arena.h"

#include <jansson.h>
#include <stdbool.h>

typedef struct nx_tensor {
    const char *name;
    bool real;       // F32; else U8
    size_t shape[2]; // the second is 0 for a vector
    const void *values;
} nx_tensor;

// It lives in the arena that it was read into.
typedef struct nx_tensor_file {
    const char *path;
    json_t *header;
    const char *bytes;
    size_t size;
} nx_tensor_file;

// By a file's first bytes.
bool nx_is_tensor_file(const char *start, size_t size);

nx_status nx_read_tensor_file(nx_arena *arena, const char *path, size_t most_bytes, nx_tensor_file *file,
                              nx_error *error);
const char *nx_tensor_note(const nx_tensor_file *file, const char *key); // of its metadata, or null
nx_status nx_find_tensor(const nx_tensor_file *file, const char *name, bool real, nx_tensor *tensor, nx_error *error);

// Its metadata is `note` under `key`.
nx_status nx_write_tensor_file(const char *path, const char *key, const char *note, const nx_tensor *tensors,
                               size_t count, nx_error *error);

// Closes a stream of open_memstream, puts what it holds in place of `path`, and frees that.
nx_status nx_save_stream(FILE *stream, char **bytes, const size_t *size, const char *path, nx_error *error);

// Null if the text is no JSON object. The arena owns it.
json_t *nx_parse_object(nx_arena *arena, const char *text, size_t size);

#endif
