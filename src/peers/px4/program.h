// The PX4 that a pin names: a built tree, an installed PX4 or an image.
#ifndef NX_PEERS_PX4_PROGRAM_H
#define NX_PEERS_PX4_PROGRAM_H

#include <nexus/child.h>

#include <limits.h>

typedef struct nx_px4_program {
    char image[NX_IMAGE_NAME_SIZE]; // empty for a bare process
    char prefix[PATH_MAX];          // a bare process's: it holds bin/px4 and etc
} nx_px4_program;

// Pulls an image if need be, and puts the binary's hash or the image's digest in the receipt.
nx_status nx_find_px4(const nx_context *context, nx_px4_program *program, nx_error *error);
// As nx_peer's `describe`.
nx_status nx_describe_px4(nx_pin pin, char *line, size_t size, nx_error *error);

#endif
