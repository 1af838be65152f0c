// Files that end with the SHA-256 of the rest, so that damage shows.
#ifndef NX_SYSTEM_SEALED_H
#define NX_SYSTEM_SEALED_H

#include "core/arena.h"

// The content, and a terminator that `size` does not count. Null where the file is missing or damaged.
void *nx_read_sealed(nx_arena *arena, const char *path, size_t *size);
// The bytes of such a file, whose size replaces `size`. Null without memory.
const void *nx_seal(nx_arena *arena, const void *content, size_t *size);

#endif
