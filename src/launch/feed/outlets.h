// Where the feed's messages go: the recording's writer, the viewer's, and the file that --record keeps.
#ifndef NX_LAUNCH_FEED_OUTLETS_H
#define NX_LAUNCH_FEED_OUTLETS_H

#include "launch/feed/bytes.h"
#include "launch/feed/writer.h"

#include <stdatomic.h>
#include <stdio.h>

// Starts zeroed. Any of the three may be missing. Use it from a thread that blocks SIGPIPE.
typedef struct nx_outlets {
    nx_feed_writer saver, viewer;
    FILE *copy;
    const char *folder, *rrd, *copy_path;
    atomic_bool *stopped; // the run's
    nx_bytes backlog;     // what the viewer has yet to take
    nx_error failure;     // the first that lost something; the viewer causes none
} nx_outlets;

// `kind` is the message's four letters. It waits for a saver that is not stuck, and never for the viewer.
void nx_send_message(nx_outlets *self, const char *kind, const void *content, size_t size);
void nx_flush_outlets(nx_outlets *self);
void nx_close_outlets(nx_outlets *self);

#endif
