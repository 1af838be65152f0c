#include "system/sealed.h"

#include "system/file.h"
#include "system/sha256.h"

#include <string.h>
#include <unistd.h>

enum { LARGEST_FILE = 1 << 30 };

void *nx_read_sealed(nx_arena *arena, const char *path, size_t *size) {
    int file;
    if (nx_open_file(path, &file, size, NULL) != NX_OK)
        return NULL;
    char hash[NX_SHA256_SIZE];
    char *bytes = *size >= sizeof hash && *size < LARGEST_FILE ? NX_NEW(arena, char, *size) : NULL;
    bool whole = bytes && read(file, bytes, *size) == (ssize_t)*size;
    close(file);
    if (!whole)
        return NULL;
    nx_sha256(bytes, *size -= sizeof hash, hash);
    if (memcmp(bytes + *size, hash, sizeof hash) != 0)
        return NULL;
    bytes[*size] = '\0';
    return bytes;
}

const void *nx_seal(nx_arena *arena, const void *content, size_t *size) {
    char *sealed = NX_NEW(arena, char, *size + NX_SHA256_SIZE);
    if (!sealed)
        return NULL;
    nx_sha256(memcpy(sealed, content, *size), *size, sealed + *size);
    *size += NX_SHA256_SIZE;
    return sealed;
}
