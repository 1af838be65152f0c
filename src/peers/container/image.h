// Images, on an engine that is already connected.
#ifndef NX_PEERS_CONTAINER_IMAGE_H
#define NX_PEERS_CONTAINER_IMAGE_H

#include "peers/container/engine.h"

// As nx_pull_image.
nx_status nx_obtain_image(const nx_engine_client *engine, nx_arena *arena, const nx_context *context, const char *name,
                          nx_image *image, nx_error *error);

#endif
