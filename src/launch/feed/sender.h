// The feed's queue, and the thread that empties it: it decodes stored slots into messages for the outlets.
#ifndef NX_LAUNCH_FEED_SENDER_H
#define NX_LAUNCH_FEED_SENDER_H

#include "core/decoder.h"
#include "core/logger.h"
#include "launch/feed/outlets.h"

#include <nexus/frames.h>

#include <pthread.h>

// As in JUMP.
typedef struct nx_jump {
    uint64_t row;
    double seconds;
} nx_jump;

typedef struct nx_feed_queue {
    nx_bytes jumps;
    nx_bytes rows;    // stored slots
    nx_bytes worlds;  // the time, then the shown worlds' stored slots; again and again
    nx_bytes entries; // as in LOGS
    nx_bytes frames;  // a size_t, then that many bytes as in FRAM; again and again
} nx_feed_queue;

typedef struct nx_sender {
    // Set these before it starts. They are the thread's from then until it has stopped.
    nx_outlets outlets;
    uint64_t sent_rows;
    const nx_histories *histories;
    size_t width, shown_worlds, first_body, body_count; // the third is an index among the histories
    nx_decoder *row_decoder, *body_decoder;             // the first is null where no outlet takes rows
    char **tables;                                      // room for a pointer for each history
    double period;                                      // s that anything waits in the queue

    nx_listener listener; // the launch's own, for the run's thread alone
    pthread_t thread;
    bool started;
    pthread_mutex_t lock; // over the rest
    pthread_cond_t work, room;
    nx_feed_queue queue;
    const char *head, *done;
    bool stopping, ended;
    nx_error failure;
    char viewer_words[sizeof((nx_feed_writer *)0)->last_words]; // why the viewer ended, until someone is told
    atomic_bool has_news;                                       // in those two
} nx_sender;

void nx_init_sender(nx_sender *self);
nx_status nx_start_sender(nx_sender *self, nx_error *error);
// Nothing is sent before the head, which must outlive the thread.
void nx_send_head(nx_sender *self, const char *head);

// Each waits while the queue is full, and does nothing after a stop. The last is for any thread.
void nx_queue_jump(nx_sender *self, nx_jump jump);
void nx_queue_rows(nx_sender *self, const uint32_t *rows, size_t count);
void nx_queue_worlds(nx_sender *self, double seconds, const uint32_t *stored);
void nx_queue_frame(nx_sender *self, double seconds, size_t index, const nx_world_frame *frame);
void nx_queue_entry(void *sender, nx_log_entry entry);

// Fails once something was lost. Tells the listener, once, if the viewer has failed.
nx_status nx_check_sender(nx_sender *self, nx_error *error);
// Sends what is left, then `done`, which may be null, and closes the outlets.
void nx_stop_sender(nx_sender *self, const char *done);

#endif
