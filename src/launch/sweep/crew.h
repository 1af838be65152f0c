// Items of work, shared among threads.
#ifndef NX_LAUNCH_SWEEP_CREW_H
#define NX_LAUNCH_SWEEP_CREW_H

#include <nexus/error.h>

#include <stddef.h>

typedef nx_status nx_item_work(void *self, size_t item, nx_error *error);

// The caller's thread is one of `threads`. After a failure no item starts, and the first failure is given.
nx_status nx_share_work(nx_item_work *work, void *self, size_t items, int threads, nx_error *error);

#endif
