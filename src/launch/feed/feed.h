// The feed: all that --log, --view and --record show of a run. It only ever reads the run.
// A run with none of those has no feed, and these calls then do nothing. They come in this order.
#ifndef NX_LAUNCH_FEED_FEED_H
#define NX_LAUNCH_FEED_FEED_H

#include "launch/run_state.h"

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
// Once the peers have named their artifacts. It does nothing the second time.
nx_status nx_close_feed(nx_run *run, nx_error *error);

#endif
