// Threads that work in the background.
#ifndef NX_SYSTEM_THREAD_H
#define NX_SYSTEM_THREAD_H

#include <nexus/error.h>

#include <pthread.h>

// The thread blocks every signal, so that the host's handlers run on the host's threads.
nx_status nx_start_thread(pthread_t *thread, void *(*work)(void *), void *argument, nx_error *error);

#endif
