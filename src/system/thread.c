#include "system/thread.h"

#include <signal.h>
#include <string.h>

nx_status nx_start_thread(pthread_t *thread, void *(*work)(void *), void *argument, nx_error *error) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, NULL, work, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause ? nx_fail(error, NX_SYSTEM, "a thread: cannot be started (%s); end some processes", strerror(cause))
                 : NX_OK;
}
