// An autopilot's MAVLink link as the process sees it, on sim time.
#ifndef NEXUS_MAVLINK_LINK_H
#define NEXUS_MAVLINK_LINK_H

#include <nexus/error.h>

#include <stddef.h>
#include <stdint.h>

// The link's name in a run: see nx_find_link and nx_run_link.
#define NX_OFFBOARD_LINK "offboard"

// Both calls come on the thread that steps the run.
typedef struct nx_mavlink_listener {
    void (*receive)(void *self, const uint8_t *bytes, size_t size); // the next bytes of the autopilot's stream
    void (*tick)(void *self, int64_t time_ns);                      // once a tick, after that tick's bytes
    void *self;
} nx_mavlink_listener;

typedef struct nx_mavlink_link nx_mavlink_link;

struct nx_mavlink_link {
    int system_id; // the autopilot's
    // A listener is copied, and known by its `self`. All three are harmless after the run has finished.
    nx_status (*listen)(nx_mavlink_link *, nx_mavlink_listener, nx_error *);
    void (*leave)(nx_mavlink_link *, const void *self);
    void (*send)(nx_mavlink_link *, const uint8_t *frame, size_t size); // one whole frame
};

#endif
