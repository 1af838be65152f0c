// A pull or a build: a long call whose answer is a stream of JSON events, and which can fail after a good status.
#ifndef NX_PEERS_CONTAINER_PROGRESS_H
#define NX_PEERS_CONTAINER_PROGRESS_H

#include "peers/container/engine.h"

// Posts to `path` and notes the progress under `subject`. It gives NX_OK, early, once the run is asked to stop.
nx_status nx_engine_follow(const nx_engine_client *engine, const nx_context *context, const char *subject,
                           nx_engine_call call, const char *path, nx_error *error);

#endif
