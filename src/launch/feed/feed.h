// The feed: all that --log, --view and --record show of a run. It only ever reads the run.
// A run with none of those has no feed, and these calls then do nothing. They come in this order.
#ifndef NX_LAUNCH_FEED_FEED_H
#define NX_LAUNCH_FEED_FEED_H

#include "launch/run_state.h"

#include <nexus/frames.h>

#define NX_RRD_FILE "nexus.rrd"
#define NX_FEED_FILE "feed.bin"
#define NX_MODEL_FILE "model.nxmodel"

// Starts the writers, so that they get ready while the run is built, and has the launch's notes logged too.
// Close the feed even after a failure.
nx_status nx_open_feed(nx_run *run, nx_launch *launch, nx_error *error);
// Fails, saying what to install, if a writer can't work.
nx_status nx_check_feed(nx_run *run, nx_error *error);
// Once the run has its folder and its recorder, and before a peer can pin this thread to a core. Hands out the loggers.
nx_status nx_attach_feed(nx_run *run, const nx_launch *launch, nx_error *error);
// Once the receipt is final.
nx_status nx_begin_feed(nx_run *run, const nx_launch *launch, nx_error *error);
// After the start pass. From then on the pace calls it.
nx_status nx_update_feed(void *feed, nx_error *error);
// Before a reset or a restore that gives the recorded world a row, and leaves the loop at `tick`.
void nx_jump_feed(struct nx_feed *self, int64_t tick);
// The recorded world's frame of the run's sensor `index`, which was taken after the loop's `tick`.
void nx_feed_frame(struct nx_feed *self, size_t index, int64_t tick, const nx_world_frame *frame);
// That tick's place on the timeline, or the latest jump's if that is later.
double nx_feed_seconds(const struct nx_feed *self, int64_t tick);
bool nx_feed_shows_frames(const struct nx_feed *self);
// Once the peers have named their artifacts. It does nothing the second time.
nx_status nx_close_feed(nx_run *run, nx_error *error);

#endif
