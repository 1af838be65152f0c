#include "backends/cuda/cache.h"

#include "system/file.h"
#include "system/sha256.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

char *nx_cubin_path(const char *cache_dir, const char *recipe, nx_arena *arena) {
    char key[NX_SHA256_SIZE];
    nx_sha256(recipe, strlen(recipe), key);
    return nx_arena_format(arena, "%s/kernels/%s.cubin", cache_dir, key);
}

const void *nx_read_cubin(const char *path, nx_arena *arena) {
    int file;
    size_t size;
    if (nx_open_file(path, &file, &size, NULL) != NX_OK)
        return NULL;
    char *bytes = size > NX_SHA256_SIZE ? NX_NEW(arena, char, size) : NULL;
    bool whole = bytes && read(file, bytes, size) == (ssize_t)size;
    close(file);
    if (!whole)
        return NULL;
    char hash[NX_SHA256_SIZE];
    nx_sha256(bytes, size - sizeof hash, hash);
    return memcmp(bytes + size - sizeof hash, hash, sizeof hash) == 0 ? bytes : NULL;
}

void nx_write_cubin(const char *path, const void *cubin, size_t size, nx_arena *arena) {
    const char *folder = nx_arena_format(arena, "%.*s", (int)(strrchr(path, '/') - path), path);
    char *bytes = NX_NEW(arena, char, size + NX_SHA256_SIZE);
    if (!bytes || !folder || nx_make_folders(folder, NULL) != NX_OK)
        return;
    nx_sha256(memcpy(bytes, cubin, size), size, bytes + size);
    (void)nx_replace_file(path, bytes, size + NX_SHA256_SIZE, NULL);
}
