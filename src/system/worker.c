#include "system/worker.h"

#include "system/thread.h"

static void tell_and_unlock(nx_worker *worker) {
    pthread_cond_broadcast(&worker->change);
    pthread_mutex_unlock(&worker->lock);
}

// Waits for one. -1 when there will be no more.
static int64_t next_job(nx_worker *worker) {
    pthread_mutex_lock(&worker->lock);
    while (!worker->closing && worker->done == worker->queued)
        pthread_cond_wait(&worker->change, &worker->lock);
    int64_t number = worker->closing ? -1 : worker->done;
    pthread_mutex_unlock(&worker->lock);
    return number;
}

static void *work(void *argument) {
    nx_worker *worker = argument;
    nx_status status = NX_OK;
    for (int64_t number; status == NX_OK && (number = next_job(worker)) >= 0;) {
        nx_error failure;
        status = worker->job(worker->self, number, &failure);
        pthread_mutex_lock(&worker->lock);
        if (status == NX_OK)
            worker->done++;
        else
            worker->failure = failure;
        tell_and_unlock(worker);
    }
    return NULL;
}

nx_status nx_start_worker(nx_worker *worker, nx_error *error) {
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->change, NULL);
    NX_TRY(nx_start_thread(&worker->thread, work, worker, error));
    worker->started = true;
    return NX_OK;
}

void nx_queue_jobs(nx_worker *worker, int64_t number) {
    if (!worker->started)
        return;
    pthread_mutex_lock(&worker->lock);
    worker->queued = number;
    tell_and_unlock(worker);
}

void nx_renumber_jobs(nx_worker *worker, int64_t number) {
    if (!worker->started)
        return;
    pthread_mutex_lock(&worker->lock);
    worker->queued = worker->done = number;
    pthread_mutex_unlock(&worker->lock);
}

nx_status nx_await_jobs(nx_worker *worker, int64_t number, nx_error *error) {
    if (!worker->started)
        return NX_OK;
    pthread_mutex_lock(&worker->lock);
    while (worker->done < number && worker->failure.status == NX_OK) {
        struct timespec due;
        clock_gettime(CLOCK_REALTIME, &due);
        due.tv_sec++;
        if (pthread_cond_timedwait(&worker->change, &worker->lock, &due) != 0 && worker->idle)
            worker->idle(worker->self);
    }
    bool failed = worker->done < number;
    pthread_mutex_unlock(&worker->lock);
    return failed ? nx_fail(error, worker->failure.status, "%s", worker->failure.message) : NX_OK;
}

void nx_stop_worker(nx_worker *worker) {
    if (!worker->started)
        return;
    pthread_mutex_lock(&worker->lock);
    worker->closing = true;
    tell_and_unlock(worker);
    pthread_join(worker->thread, NULL);
    worker->started = false;
}
