#include "peers/child_state.h"

#include "core/pace.h"
#include "system/thread.h"

#include <ctype.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_GRACE_S = 5, AWAIT_STEP_US = 1000 };

nx_status nx_child_watch(nx_child *child, void *(*watch)(void *child), nx_error *error) {
    NX_TRY(nx_start_thread(&child->watcher, watch, child, error));
    child->watched = true;
    return NX_OK;
}

bool nx_child_await(const nx_child *child, double seconds) {
    for (double deadline = nx_wall_seconds() + seconds; !child->ended && nx_wall_seconds() < deadline;)
        usleep(AWAIT_STEP_US);
    return child->ended;
}

void nx_child_join(nx_child *child) {
    if (child->watched)
        pthread_join(child->watcher, NULL);
}

void nx_child_ended(nx_child *child, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(child->ending, sizeof child->ending, format, arguments);
    va_end(arguments);
    child->ended = true;
}

static bool parse_cpus(const char *text, cpu_set_t *cpus) {
    for (char *end; isdigit((unsigned char)*text); text = end + 1) {
        long first = strtol(text, &end, 10), last = first;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtol(end + 1, &end, 10);
        if (first > last || last >= CPU_SETSIZE)
            return false;
        for (long cpu = first; cpu <= last; cpu++)
            CPU_SET(cpu, cpus);
        if (*end != ',')
            return *end == '\0';
    }
    return false;
}

static nx_status prepare(nx_child *child, const nx_context *context, const nx_child_description *description,
                         nx_error *error) {
    child->kind = description->container ? &nx_container_kind : &nx_process_kind;
    child->prim = context->prim ? context->prim : context->name;
    child->owner = getpid();
    child->stop_signal = description->stop_signal ? description->stop_signal : SIGTERM;
    child->grace = description->grace > 0 ? description->grace : DEFAULT_GRACE_S;
    child->on_line = description->on_line;
    child->user = description->user;
    child->console.logger = context->logger;
    if (!context->folder)
        return nx_fail(error, NX_INVALID, "%s: has no folder for a console; start a child in a peer's start",
                       child->prim);
    if (description->cpus && !parse_cpus(description->cpus, &child->cpus))
        return nx_fail(error, NX_INVALID, "%s: \"%s\" is no list of CPUs; write one such as 2 or 0-3,8", child->prim,
                       description->cpus);
    return nx_console_open(&child->console, context->folder, error);
}

nx_status nx_child_start(const nx_context *context, const nx_child_description *description, nx_child **child,
                         nx_error *error) {
    *child = NULL;
    nx_child *self = calloc(1, sizeof *self);
    if (!self)
        return nx_out_of_memory(error);
    nx_status status = prepare(self, context, description, error);
    if (status != NX_OK) {
        free(self);
        return status;
    }
    status = self->kind->start(self, context, description, error);
    if (status == NX_OK && self->watched) {
        *child = self;
        return NX_OK;
    }
    self->kind->finish(self, NULL);
    self->stopped = true;
    nx_child_destroy(self);
    return status;
}

void nx_child_poll(nx_child *child) {
    if (child && child->on_line)
        nx_console_read(&child->console, child->ended, child->on_line, child->user);
}

nx_status nx_child_alive(nx_child *child, nx_error *error) {
    if (!child)
        return NX_OK;
    bool ended = child->ended; // read first, so that every line is out before the end is told
    nx_child_poll(child);
    if (!ended)
        return nx_console_check(&child->console, error);
    char tail[sizeof error->message / 2];
    nx_console_tail(&child->console, tail, sizeof tail);
    return nx_fail(error, NX_PEER, "%s: %s; read %s%s%s", child->prim, child->ending, child->console.path,
                   *tail ? ", which ends:" : "", tail);
}

nx_status nx_child_signal(nx_child *child, int signal, nx_error *error) {
    if (!child || child->ended)
        return NX_OK;
    if (signal <= 0 || signal >= NSIG)
        return nx_fail(error, NX_INVALID, "%s: %d is no signal; name one from <signal.h>", child->prim, signal);
    return child->kind->signal(child, signal, error);
}

int nx_child_pid(const nx_child *child) { return child && !child->ended ? child->pid : 0; }

nx_status nx_child_stop(nx_child *child, nx_error *error) {
    if (!child || child->stopped || child->owner != getpid()) // a fork's copy of the handle stops nothing
        return NX_OK;
    child->stopped = true;
    if (nx_child_signal(child, child->stop_signal, NULL) == NX_OK)
        nx_child_await(child, child->grace);
    nx_status status = child->kind->finish(child, error);
    nx_child_poll(child);
    return status != NX_OK ? status : nx_console_check(&child->console, error);
}

void nx_child_destroy(nx_child *child) {
    if (!child)
        return;
    child->on_line = NULL;
    nx_child_stop(child, NULL);
    nx_console_close(&child->console);
    nx_arena_free(&child->arena);
    free(child);
}
