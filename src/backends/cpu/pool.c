#include "backends/cpu/pool.h"

#include "core/float_mode.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct member {
    nx_pool *pool;
    pthread_t thread;
    sem_t go;
} member;

struct nx_pool {
    nx_job *job;
    void *context;
    sem_t finished;
    bool closing;
    int started;
    member members[];
};

int nx_usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) { // interrupted by a signal
    }
}

static void *serve(void *argument) {
    member *self = argument;
    nx_pool *pool = self->pool;
    nx_enter_float_mode();
    for (wait_for(&self->go); !pool->closing; wait_for(&self->go)) {
        pool->job(pool->context, (int)(self - pool->members) + 1);
        sem_post(&pool->finished);
    }
    return NULL;
}

nx_status nx_pool_create(int threads, nx_pool **pool, nx_error *error) {
    nx_pool *made = *pool = calloc(1, sizeof *made + (size_t)(threads - 1) * sizeof(member));
    if (!made)
        return nx_out_of_memory(error);
    sem_init(&made->finished, 0, 0);
    // The program's signals are for its own threads.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    // The default follows `ulimit -s`, and is 2 MB where that is unlimited. A traced routine may take that much alone.
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int failure = pthread_attr_setstacksize(&attributes, (size_t)8 << 20);
    while (made->started < threads - 1 && !failure) {
        member *next = &made->members[made->started];
        next->pool = made;
        sem_init(&next->go, 0, 0);
        failure = pthread_create(&next->thread, &attributes, serve, next);
        made->started += !failure;
    }
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        return nx_fail(error, NX_SYSTEM, "--threads %d: a thread did not start (%s); ask for fewer", threads,
                       strerror(failure));
    return NX_OK;
}

static void wake_all(nx_pool *pool) {
    for (int i = 0; i < pool->started; i++)
        sem_post(&pool->members[i].go);
}

void nx_pool_run(nx_pool *pool, nx_job *job, void *context) {
    pool->job = job;
    pool->context = context;
    wake_all(pool);
    job(context, 0);
    int awake = 0;
    for (int i = 0; i < pool->started; i++)
        awake += sem_trywait(&pool->members[i].go) != 0;
    while (awake--)
        wait_for(&pool->finished);
}

typedef struct items {
    nx_item_job *job;
    void *context;
    size_t count, at_a_time;
    atomic_size_t next;
} items;

static void take_items(void *context, int thread) {
    items *self = context;
    for (size_t end = 0; end < self->count;) {
        size_t item = atomic_fetch_add_explicit(&self->next, self->at_a_time, memory_order_relaxed);
        for (end = item + self->at_a_time; item < end && item < self->count; item++)
            self->job(self->context, thread, item);
    }
}

void nx_pool_share(nx_pool *pool, size_t count, size_t at_a_time, nx_item_job *job, void *context) {
    if (pool)
        nx_pool_run(pool, take_items, &(items){job, context, count, at_a_time, 0});
    for (size_t item = 0; !pool && item < count; item++)
        job(context, 0, item);
}

void nx_pool_destroy(nx_pool *pool) {
    if (!pool)
        return;
    pool->closing = true;
    wake_all(pool);
    for (int i = 0; i < pool->started; i++)
        pthread_join(pool->members[i].thread, NULL);
    free(pool);
}
