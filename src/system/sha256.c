#include "system/sha256.h"

#include "system/file.h"

// The EVP calls first load OpenSSL's providers, which takes longer than all the rest of a cached import.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_GIB = 4 };

static void finish(SHA256_CTX *context, char hex[NX_SHA256_SIZE]) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256_Final(digest, context);
    for (size_t i = 0; i < sizeof digest; i++)
        (void)snprintf(hex + 2 * i, 3, "%02x", digest[i]);
}

void nx_sha256(const void *bytes, size_t size, char hex[NX_SHA256_SIZE]) {
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, bytes, size);
    finish(&context, hex);
}

nx_status nx_sha256_file(const char *path, char hex[NX_SHA256_SIZE], nx_error *error) {
    int file;
    size_t size;
    NX_TRY(nx_open_file(path, &file, &size, error));
    SHA256_CTX context;
    SHA256_Init(&context);
    char block[1 << 15];
    ssize_t count = 0;
    size_t most = (size_t)LARGEST_GIB << 30, done = size > most ? size : 0; // one in /proc may never end
    for (; done <= most && (count = read(file, block, sizeof block)) > 0; done += (size_t)count)
        SHA256_Update(&context, block, (size_t)count);
    nx_status status = count < 0 ? nx_cannot_read(path, errno, error) : NX_OK;
    if (done > most)
        status =
            nx_fail(error, NX_UNSUPPORTED, "%s: it is over %d GiB; check that it is the right file", path, LARGEST_GIB);
    close(file);
    finish(&context, hex);
    return status;
}

bool nx_file_has_hash(const char *path, const char *hex) {
    char found[NX_SHA256_SIZE];
    return nx_sha256_file(path, found, NULL) == NX_OK && strcmp(found, hex) == 0;
}
