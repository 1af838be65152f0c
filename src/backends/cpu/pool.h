// Threads that wait to share jobs with their caller.
#ifndef NX_BACKENDS_CPU_POOL_H
#define NX_BACKENDS_CPU_POOL_H

#include <nexus/error.h>

typedef struct nx_pool nx_pool;
typedef void nx_job(void *context, int thread); // the caller is thread 0

int nx_usable_cores(void);

// Destroy the pool even after a failure.
nx_status nx_pool_create(int threads, nx_pool **pool, nx_error *error);
void nx_pool_run(nx_pool *pool, nx_job *job, void *context); // returns when every thread has done the job
void nx_pool_destroy(nx_pool *pool);

#endif
