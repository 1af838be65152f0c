// Bare processes as children.
#include "child_fixture.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>

// Four processes that ignore polite signals: the shell, its child, one in another session and an orphan there.
#define FAMILY                                                                                                         \
    "trap '' INT TERM HUP; sleep 100 & a=$!; setsid sleep 100 & b=$!; c=$(setsid sleep 100 >/dev/null & echo $!); "    \
    "echo $$ $a $b $c > new; mv new pids; "

typedef struct family {
    long pids[4];
} family;

static family await_family(void) {
    family found;
    assert_soon(*file_text("pids"));
    char *next = (char *)file_text("pids");
    for (size_t i = 0; i < NX_COUNT(found.pids); i++)
        assert_true((found.pids[i] = strtol(next, &next, 10)) > 0);
    assert_int_equal(unlink("pids"), 0);
    return found;
}

static int count_running(family some) {
    int count = 0;
    for (size_t i = 0; i < NX_COUNT(some.pids); i++)
        count += is_running(some.pids[i]);
    return count;
}

static void the_console_streams_while_the_child_runs(void **state) {
    (void)state;
    assert_ok(start((nx_child_description){.argv = SHELL("echo one; printf '\\033[1;31mtwo\\033[0m\\r\\nthr' >&2; "
                                                         "exec sleep 100")}));
    assert_soon(has_said("two"));
    assert_soon(strcmp(file_text("console.log"), "one\n\033[1;31mtwo\033[0m\r\nthr") == 0);
    assert_ok(nx_child_alive(peer.child, &peer.error));
    assert_string_equal(peer.lines, "one|two|");
    assert_ok(nx_child_stop(peer.child, &peer.error));
    assert_string_equal(peer.lines, "one|two|thr|");
}

static void a_flood_that_nobody_polls_is_kept_whole(void **state) {
    (void)state;
    assert_ok(start((nx_child_description){.argv = SHELL("seq 100000; head -c 10000 /dev/zero | tr '\\0' x")}));
    assert_soon(nx_child_pid(peer.child) == 0);
    assert_true(has_ended());
    assert_int_equal(peer.line_count, 100000 + 3);
    assert_contains(peer.error.message, "xxx");
}

static void a_death_is_told_with_its_cause_and_last_lines(void **state) {
    (void)state;
    assert_ok(start((nx_child_description){.argv = SHELL("seq 20; printf 'no antenna'; exit 3")}));
    assert_soon(has_ended());
    assert_contains(peer.error.message, "/quad/Radio: its process exited with status 3; read /");
    assert_contains(peer.error.message, "which ends:\n    16\n    17\n    18\n    19\n    20\n    no antenna");

    assert_ok(start((nx_child_description){.argv = WORDS("sleep", "100")}));
    assert_ok(nx_child_signal(peer.child, SIGUSR1, &peer.error));
    assert_soon(has_ended());
    assert_contains(peer.error.message, "killed by signal 10");
    assert_null(strstr(peer.error.message, "antenna"));
    assert_contains(file_text("console.log"), "antenna");
    assert_ok(nx_child_signal(peer.child, SIGUSR1, &peer.error));
}

static void words_variables_and_the_folder_arrive_as_given(void **state) {
    (void)state;
    setenv("KEPT", "kept", 1), setenv("CHANGED", "old", 1), setenv("DROPPED", "old", 1);
    assert_int_equal(mkdir("a b", 0777), 0);
    assert_ok(start((nx_child_description){
        .argv = WORDS("sh", "-c", "echo \"$1,$2,$KEPT,$CHANGED,${DROPPED-none},${PWD##*/}\"", "sh", "", "$(x) *"),
        .environment = WORDS("CHANGED=first", "CHANGED=a=b", "DROPPED"),
        .working_folder = "a b"}));
    assert_soon(has_ended());
    assert_string_equal(peer.lines, ",$(x) *,kept,a=b,none,a b|");
}

static void a_child_inherits_no_signal_state_group_or_file(void **state) {
    (void)state;
    sigset_t blocked, before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    (void)signal(SIGPIPE, SIG_IGN);
    int stray = open("/dev/null", O_RDONLY);
    assert_ok(start((nx_child_description){.argv = WORDS("sleep", "100")}));
    close(stray);
    (void)signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_SETMASK, &before, NULL);

    int pid = nx_child_pid(peer.child);
    const char *status = file_text(nx_arena_format(&peer.arena, "/proc/%d/status", pid));
    assert_contains(status, "SigBlk:\t0000000000000000");
    assert_contains(status, "SigIgn:\t0000000000000000");
    assert_int_equal(getpgid(pid), pid);

    stray = open("/dev/null", O_RDONLY);
    assert_ok(start((nx_child_description){.argv = SHELL("cat; ls /proc/$$/fd; true")}));
    close(stray);
    assert_soon(has_ended());
    assert_string_equal(peer.lines, "0|1|2|");
}

static void the_cpus_apply(void **state) {
    (void)state;
    int cpu = sched_getcpu();
    assert_ok(start((nx_child_description){.argv = WORDS("sleep", "100"),
                                           .cpus = nx_arena_format(&peer.arena, "%d,%d-%d", cpu, cpu, cpu)}));
    cpu_set_t cpus;
    assert_int_equal(sched_getaffinity(nx_child_pid(peer.child), sizeof cpus, &cpus), 0);
    assert_true(CPU_COUNT(&cpus) == 1 && CPU_ISSET(cpu, &cpus));
}

static void a_child_that_cannot_start_is_refused_and_leaves_nothing(void **state) {
    (void)state;
    int files = count_open_files();
    const char *const *fine = WORDS("true");
    write_bytes("plain", "", 0);
    assert_refused(start((nx_child_description){0}), NX_INVALID, "names no program");
    assert_refused(start((nx_child_description){.argv = WORDS("./absent")}), NX_NOT_FOUND, "cannot run ./absent");
    assert_refused(start((nx_child_description){.argv = WORDS("./plain")}), NX_PEER, "Permission denied");
    assert_refused(start((nx_child_description){.argv = fine, .working_folder = "absent"}), NX_NOT_FOUND, "in absent");
    assert_refused(start((nx_child_description){.argv = fine, .cpus = "1023"}), NX_UNSUPPORTED, "CPUs 1023");
    for (const char *const *cpus = WORDS("", "1,", "-1", "3-1", "0-", "1 2", "99999999999999999999"); *cpus; cpus++)
        assert_refused(start((nx_child_description){.argv = fine, .cpus = *cpus}), NX_INVALID, "no list of CPUs");
    assert_null(peer.child);
    assert_int_equal(count_open_files(), files);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void a_stop_is_polite_first_and_can_be_repeated(void **state) {
    (void)state;
    assert_ok(start((nx_child_description){
        .argv = SHELL("trap 'sleep 0.05; echo bye; exit' INT; echo ready; sleep 100 & wait"), .stop_signal = SIGINT}));
    assert_soon(has_said("ready"));
    assert_ok(nx_child_stop(peer.child, &peer.error));
    assert_string_equal(peer.lines, "ready|bye|");
    assert_ok(nx_child_stop(peer.child, &peer.error));
    assert_int_equal(nx_child_pid(peer.child), 0);
}

static void a_stop_or_an_exit_takes_every_descendant(void **state) {
    (void)state;
    assert_ok(start((nx_child_description){.argv = SHELL(FAMILY "wait"), .grace = 0.05}));
    family stubborn = await_family();
    assert_int_equal(count_running(stubborn), 4);
    assert_ok(nx_child_stop(peer.child, &peer.error));
    assert_int_equal(count_running(stubborn), 0);

    assert_ok(start((nx_child_description){.argv = SHELL(FAMILY "exit")}));
    assert_soon(has_ended());
    assert_int_equal(count_running(await_family()), 0);
}

static void nothing_survives_a_signal_to_the_run(void **state) {
    (void)state;
    const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGKILL};
    for (size_t i = 0; i < NX_COUNT(signals); i++) {
        pid_t run = start_other_run((nx_child_description){.argv = SHELL(FAMILY "wait")});
        family stubborn = await_family();
        assert_int_equal(count_running(stubborn), 4);
        end_other_run(run, signals[i]);
        assert_soon(count_running(stubborn) == 0);
    }
}

// As Python's multiprocessing makes: it holds the run's end of the keeper's socket.
static void a_fork_of_the_run_keeps_no_child_alive(void **state) {
    (void)state;
    pid_t run = fork();
    if (run == 0) {
        setpgid(0, 0);
        if (start((nx_child_description){.argv = SHELL(FAMILY "wait")}) == NX_OK && fork() == 0) {
            nx_child_stop(peer.child, NULL);
            write_bytes("forked", "y", 1);
        }
        sleep(100);
        _exit(0);
    }
    family stubborn = await_family();
    assert_soon(*file_text("forked"));
    assert_int_equal(count_running(stubborn), 4);
    kill(run, SIGKILL);
    assert_soon(count_running(stubborn) == 0);
    end_other_run(run, SIGKILL);
}

static void *start_waiter(void *status) {
    *(nx_status *)status =
        start((nx_child_description){.argv = SHELL("trap 'exit 7' USR1; echo ready; sleep 100 & wait")});
    return NULL;
}

static void a_child_outlives_its_thread_where_sigchld_is_ignored(void **state) {
    (void)state;
    (void)signal(SIGCHLD, SIG_IGN);
    pthread_t thread;
    nx_status status;
    assert_int_equal(pthread_create(&thread, NULL, start_waiter, &status), 0);
    pthread_join(thread, NULL);
    assert_ok(status);
    assert_soon(has_said("ready"));
    usleep(50 * 1000);
    assert_ok(nx_child_signal(peer.child, SIGUSR1, &peer.error));
    assert_soon(has_ended());
    assert_contains(peer.error.message, "exited with status 7");
    assert_ok(nx_child_stop(peer.child, &peer.error));
    (void)signal(SIGCHLD, SIG_DFL);
}

static void a_killed_keeper_takes_its_child_and_says_so(void **state) {
    (void)state;
    assert_ok(start((nx_child_description){.argv = SHELL("echo $PPID; exec sleep 100")}));
    int pid = nx_child_pid(peer.child);
    assert_soon(has_said("|"));
    kill((pid_t)strtol(peer.lines, NULL, 10), SIGKILL);
    assert_ok(nx_child_signal(peer.child, SIGCONT, &peer.error));
    assert_soon(has_ended());
    assert_contains(peer.error.message, "nx-keeper was killed");
    assert_soon(!is_running(pid));
}

static void a_console_that_cannot_be_written_is_an_error(void **state) {
    (void)state;
    assert_int_equal(symlink("/dev/full", "console.log"), 0);
    assert_ok(start((nx_child_description){.argv = SHELL("echo one; exec sleep 100")}));
    assert_soon(nx_child_alive(peer.child, &peer.error) == NX_SYSTEM);
    assert_refused(nx_child_stop(peer.child, &peer.error), NX_SYSTEM, "console.log: cannot be written");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        peer_test(the_console_streams_while_the_child_runs),
        peer_test(a_flood_that_nobody_polls_is_kept_whole),
        peer_test(a_death_is_told_with_its_cause_and_last_lines),
        peer_test(words_variables_and_the_folder_arrive_as_given),
        peer_test(a_child_inherits_no_signal_state_group_or_file),
        peer_test(the_cpus_apply),
        peer_test(a_child_that_cannot_start_is_refused_and_leaves_nothing),
        peer_test(a_stop_is_polite_first_and_can_be_repeated),
        peer_test(a_stop_or_an_exit_takes_every_descendant),
        peer_test(nothing_survives_a_signal_to_the_run),
        peer_test(a_fork_of_the_run_keeps_no_child_alive),
        peer_test(a_child_outlives_its_thread_where_sigchld_is_ignored),
        peer_test(a_killed_keeper_takes_its_child_and_says_so),
        peer_test(a_console_that_cannot_be_written_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
