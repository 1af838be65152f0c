// A run of bytes that grows at its end.
#ifndef NX_LAUNCH_FEED_BYTES_H
#define NX_LAUNCH_FEED_BYTES_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// Starts zeroed. Free its data.
typedef struct nx_bytes {
    char *data;
    size_t size, capacity;
    bool failed; // memory ran out, and something is missing
} nx_bytes;

// Gives the new end's place, or null.
static inline char *nx_extend(nx_bytes *bytes, size_t size) {
    if (!bytes->data || bytes->size + size > bytes->capacity) {
        size_t capacity = 2 * bytes->capacity + size + 1;
        char *grown = realloc(bytes->data, capacity);
        bytes->failed |= !grown;
        if (!grown)
            return NULL;
        bytes->data = grown;
        bytes->capacity = capacity;
    }
    bytes->size += size;
    return bytes->data + bytes->size - size;
}

static inline void nx_append(nx_bytes *bytes, const void *more, size_t size) {
    char *end = size ? nx_extend(bytes, size) : NULL;
    if (end)
        memcpy(end, more, size);
}

#endif
