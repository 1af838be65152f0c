// Compiled kernels on disk. A file is a cubin and then its SHA-256, since the driver trusts what it is given.
#ifndef NX_BACKENDS_CUDA_CACHE_H
#define NX_BACKENDS_CUDA_CACHE_H

#include "core/arena.h"

// The file for `recipe`, which is all that decides a cubin; null when memory runs out.
char *nx_cubin_path(const char *cache_dir, const char *recipe, nx_arena *arena);

// Null if the file is missing or damaged.
const void *nx_read_cubin(const char *path, nx_arena *arena);

// Others see the whole file or none. A failure leaves none.
void nx_write_cubin(const char *path, const void *cubin, size_t size, nx_arena *arena);

#endif
