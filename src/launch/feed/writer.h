// A writer: the Python process that turns the feed into a recording or a live view. docs/viewer.md has its contract.
#ifndef NX_LAUNCH_FEED_WRITER_H
#define NX_LAUNCH_FEED_WRITER_H

#include "core/arena.h"

#include <stdbool.h>
#include <sys/types.h>

// Starts zeroed.
typedef struct nx_feed_writer {
    const char *flag, *python;
    pid_t process;             // 0 unless it runs
    int input, output, errors; // our ends of its streams; the first never blocks
    double began;              // s of wall time
    char last_words[512];      // once it has ended: why it failed, or empty
    bool explained;            // those words are a whole error, with its place and remedy
} nx_feed_writer;

// `job` is "save" or "view", and `flag` names it in errors. It does not wait for the process.
nx_status nx_start_writer(nx_arena *arena, const char *job, const char *flag, nx_feed_writer *writer, nx_error *error);
// Waits until it has found rerun-sdk, which is long before it has imported that. One that does not run passes.
nx_status nx_await_writer(nx_feed_writer *writer, nx_error *error);
// s of processor time that it has used.
double nx_writer_work(const nx_feed_writer *writer);
void nx_close_writer_input(nx_feed_writer *writer);
// Ends its input and waits for it, or kills it after that many milliseconds.
void nx_end_writer(nx_feed_writer *writer, int patience_ms);

#endif
