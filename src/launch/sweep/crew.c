#include "launch/sweep/crew.h"

#include "system/thread.h"

#include <stdatomic.h>
#include <stdbool.h>

enum { MOST_THREADS = 64 };

typedef struct crew {
    nx_item_work *work;
    void *self;
    size_t items;
    atomic_size_t next;
    atomic_bool failed;
    nx_error error;
} crew;

static void *take_items(void *argument) {
    crew *all = argument;
    nx_error error;
    for (size_t item; !all->failed && (item = all->next++) < all->items;)
        if (all->work(all->self, item, &error) != NX_OK && !atomic_exchange(&all->failed, true))
            all->error = error;
    return NULL;
}

nx_status nx_share_work(nx_item_work *work, void *self, size_t items, int threads, nx_error *error) {
    crew all = {.work = work, .self = self, .items = items};
    pthread_t others[MOST_THREADS];
    int started = 0;
    while (started + 1 < threads && (size_t)started + 1 < items && started < MOST_THREADS &&
           nx_start_thread(&others[started], take_items, &all, NULL) == NX_OK)
        started++;
    take_items(&all);
    while (started)
        pthread_join(others[--started], NULL);
    return all.failed ? nx_fail(error, all.error.status, "%s", all.error.message) : NX_OK;
}
