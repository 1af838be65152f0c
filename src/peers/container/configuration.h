// A child's description, as the body of the engine's call to create a container.
#ifndef NX_PEERS_CONTAINER_CONFIGURATION_H
#define NX_PEERS_CONTAINER_CONFIGURATION_H

#include "peers/container/engine.h"

// The caller frees `text` after a success.
nx_status nx_configure_container(const nx_engine_client *engine, nx_arena *arena, const nx_context *context,
                                 const nx_child_description *description, const nx_image *image, char **text,
                                 nx_error *error);

#endif
