// Threads that wait to share jobs with their caller.
#ifndef NX_BACKENDS_CPU_POOL_H
#define NX_BACKENDS_CPU_POOL_H

#include <nexus/error.h>

#include <stddef.h>

typedef struct nx_pool nx_pool;
typedef void nx_job(void *context, int thread); // the caller is thread 0
typedef void nx_item_job(void *context, int thread, size_t item);

int nx_usable_cores(void);

// Destroy the pool even after a failure.
nx_status nx_pool_create(int threads, nx_pool **pool, nx_error *error);
// The caller does the job, and so does each other thread that wakes before the caller is done. Returns when all are.
void nx_pool_run(nx_pool *pool, nx_job *job, void *context);
// Does each of `count` items once. A thread takes `at_a_time` neighbours. With a null pool the caller does them all.
void nx_pool_share(nx_pool *pool, size_t count, size_t at_a_time, nx_item_job *job, void *context);
void nx_pool_destroy(nx_pool *pool);

#endif
