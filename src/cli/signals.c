#include "cli/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

// timeout(1) and a closing terminal each send their signal twice at once, which is one request.
enum { ECHO_MS = 250, BUILD_GRACE_S = 1 };

// A handler can reach nothing but globals.
static _Atomic(nx_run *) flying;
static atomic_int caught;
static atomic_bool patient;
static atomic_llong caught_ms;

static void die_of(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void on_stop_signal(int number) {
    int saved_errno = errno;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long now_ms = now.tv_sec * 1000LL + now.tv_nsec / 1000000, first_ms = 0;
    if (atomic_compare_exchange_strong(&caught_ms, &first_ms, now_ms)) {
        caught = number;
        nx_run *run = flying;
        if (run)
            nx_run_stop(run);
        else
            alarm(BUILD_GRACE_S);
    } else if (now_ms - first_ms > ECHO_MS) {
        die_of(number);
    }
    errno = saved_errno;
}

static void on_alarm(int number) {
    if (!flying && !patient)
        die_of(caught ? caught : number);
}

static void ignore(int number) { (void)number; }

static void handle(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

void cli_survive_file_limit(void) { handle(SIGXFSZ, ignore); }

void cli_catch_signals(void) {
    handle(SIGALRM, on_alarm);
    handle(SIGINT, on_stop_signal);
    handle(SIGTERM, on_stop_signal);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) // nohup ignores it
        handle(SIGHUP, on_stop_signal);
}

void cli_wait_on_signal(void) { handle(SIGALRM, ignore); }

void cli_stop_on_signal(nx_run *run) {
    flying = run;
    if (!caught)
        return;
    alarm(0);
    if (run)
        nx_run_stop(run);
}

void cli_stop_in_own_time(void) { patient = true; }

int cli_caught_signal(void) { return caught; }
