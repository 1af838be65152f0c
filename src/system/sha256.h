// SHA-256, as 64 lower-case hexadecimal digits and a terminator.
#ifndef NX_SYSTEM_SHA256_H
#define NX_SYSTEM_SHA256_H

#include <nexus/error.h>

#include <stdbool.h>
#include <stddef.h>

enum { NX_SHA256_SIZE = 65 };

void nx_sha256(const void *bytes, size_t size, char hex[NX_SHA256_SIZE]);
nx_status nx_sha256_file(const char *path, char hex[NX_SHA256_SIZE], nx_error *error);
bool nx_file_has_hash(const char *path, const char *hex); // false for a file that cannot be read

#endif
