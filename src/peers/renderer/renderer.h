// What the outside renderers and their fakes share: the run's end of the render link.
#ifndef NX_PEERS_RENDERER_RENDERER_H
#define NX_PEERS_RENDERER_RENDERER_H

#include "peers/renderer/link.h"

#include <nexus/child.h>
#include <nexus/frames.h>

#include <pthread.h>
#include <stdatomic.h>

enum { NX_MOST_OUTSIDE_SENSORS = 32, NX_RENDER_KEY_SIZE = 33 };

typedef struct nx_outside_renderer {
    // Attributes.
    nx_texts sensor_names, options;
    double start_timeout, frame_timeout; // s on the wall clock

    const char *prim;
    const nx_stages *stages;
    const nx_frames *sensors[NX_MOST_OUTSIDE_SENSORS];
    size_t sensor_count;
    char program[4096];

    // From the start on.
    const nx_context *context;
    int listener, port;
    char key[NX_RENDER_KEY_SIZE]; // by which the run knows its own renderer
    nx_render_link link;
    int64_t requests;
    atomic_bool unwanted;       // its frames, once the run has ended
    pthread_mutex_t child_lock; // frames may be asked for on another thread than `alive`
    nx_child *child;
    pthread_t fake;
    bool fake_runs;
} nx_outside_renderer;

nx_status nx_build_renderer(void *instance, const nx_build *build);
// Fails unless each of nexus:sensors named one, and there is something to render.
nx_status nx_check_rendered_sensors(void *instance, nx_context *context, nx_error *error);

// A start opens the link, sets the other end going, and then greets it.
nx_status nx_open_render_link(nx_outside_renderer *self, const nx_context *context, nx_error *error);
nx_status nx_greet_renderer(nx_outside_renderer *self, nx_error *error);
// All three, where the other end is a program.
nx_status nx_start_renderer(nx_outside_renderer *self, const nx_context *context, const char *const *argv,
                            nx_error *error);
nx_status nx_renderer_alive(void *instance, nx_context *context, nx_error *error);
nx_status nx_stop_renderer(void *instance, nx_context *context, nx_error *error);

nx_status nx_start_fake_renderer(void *instance, nx_context *context, nx_error *error);

// The heads that the run sends; null where a text is not UTF-8, or memory runs out. The body of the first is each
// lidar's rays.
json_t *nx_setup_head(const nx_outside_renderer *self);
json_t *nx_request_head(const nx_outside_renderer *self, size_t sensor, const nx_frame_request *request);

#endif
