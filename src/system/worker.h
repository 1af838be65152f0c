// A thread that does numbered jobs in order, until one fails. One other thread drives it.
#ifndef NX_SYSTEM_WORKER_H
#define NX_SYSTEM_WORKER_H

#include <nexus/error.h>

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct nx_worker {
    nx_status (*job)(void *self, int64_t number, nx_error *error);
    void (*idle)(void *self); // or null: the driver calls it after each second of a wait
    void *self;
    // The rest starts as zero.
    pthread_t thread;
    bool started;
    pthread_mutex_t lock; // over the rest
    pthread_cond_t change;
    int64_t queued, done; // jobs below these numbers
    bool closing;
    nx_error failure;
} nx_worker;

// The other calls do nothing to one that has not started, or has stopped.
nx_status nx_start_worker(nx_worker *worker, nx_error *error);
// Has it do the jobs below `number`.
void nx_queue_jobs(nx_worker *worker, int64_t number);
// While it has none: makes `number` its next.
void nx_renumber_jobs(nx_worker *worker, int64_t number);
// Until those below `number` are done, or one has failed.
nx_status nx_await_jobs(nx_worker *worker, int64_t number, nx_error *error);
// Waits for the job in hand, and drops the rest.
void nx_stop_worker(nx_worker *worker);

#endif
