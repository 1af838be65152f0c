// What a feed holds: feed.c opens and closes it, files.c makes its files, and follower.c fills it as the run flies.
#ifndef NX_LAUNCH_FEED_FEED_STATE_H
#define NX_LAUNCH_FEED_FEED_STATE_H

#include "launch/feed/feed.h"
#include "launch/feed/sender.h"

typedef struct nx_feed {
    nx_run *run;
    nx_sender sender;
    nx_run_log log;
    nx_logger logger, script_logger;
    nx_row_sink *next_sink; // the recorder's earlier one, or null
    void *next_context;
    int64_t taken;                   // of the recorder's rows
    int64_t first_row, first_row_ns; // the latest jump's row, and its place on the timeline
    uint32_t *shown;                 // room for the shown worlds' stored slots
    int64_t posed;                   // ns on the timeline when they were last queued
    double rtf_wall;                 // the pace's wall time when the speed was last logged
    int64_t rtf_ticks;               // and its ticks
    // Places among the stored slots, and the recorded world's last values there.
    nx_slot ending_place, reached_place;
    uint32_t ending, reached;
    bool made_rrd, begun, closed;
} nx_feed;

// Before the run has a folder: refuses an --rrd-out that exists or can't be made.
nx_status nx_check_rrd_out(nx_feed *self, const nx_launch *launch, nx_error *error);
nx_status nx_make_feed_files(nx_feed *self, const nx_launch *launch, nx_error *error);
// Removes the recording of a run that never began, which is empty.
void nx_remove_rrd(const nx_feed *self);

// Joins the recorder and the pace.
void nx_follow_run(nx_feed *self);
void nx_take_last(nx_feed *self);

#endif
