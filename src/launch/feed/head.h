// The feed's two JSON messages, which docs/viewer.md describes. The run's arena holds each; null without memory.
#ifndef NX_LAUNCH_FEED_HEAD_H
#define NX_LAUNCH_FEED_HEAD_H

#include "launch/feed/sender.h"
#include "launch/run_state.h"

const char *nx_feed_head(nx_run *run, const nx_sender *sender, bool debug);
const char *nx_feed_done(nx_run *run);

#endif
