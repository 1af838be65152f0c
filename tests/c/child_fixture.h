// A peer's context in the scratch folder, with a record of the notes and the console lines that it got.
#ifndef NX_TESTS_CHILD_FIXTURE_H
#define NX_TESTS_CHILD_FIXTURE_H

#include "scratch_folder.h"

#include <nexus/child.h>

#include "core/pace.h"
#include "peers/services.h"

#include <dirent.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SHELL(script) WORDS("/bin/sh", "-c", script)

#define assert_soon(condition)                                                                                         \
    for (double deadline = nx_wall_seconds() + 30; !(condition); usleep(1000))                                         \
        if (nx_wall_seconds() > deadline)                                                                              \
    fail_msg("never came true: %s", #condition)

#define assert_ok(call)                                                                                                \
    do {                                                                                                               \
        if ((call) != NX_OK)                                                                                           \
            fail_msg("%s", peer.error.message);                                                                        \
    } while (0)

#define assert_refused(call, expected, part)                                                                           \
    do {                                                                                                               \
        assert_int_equal(call, expected);                                                                              \
        assert_contains(peer.error.message, part);                                                                     \
    } while (0)

static struct {
    nx_context context;
    nx_services services;
    nx_arena arena;
    atomic_bool stopped;
    nx_child *child;
    nx_error error;
    size_t line_count;
    char lines[1 << 14], notes[1 << 14]; // the first that fit, each before a |
} peer;

static inline void record(char *text, size_t size, const char *line) {
    size_t length = strlen(text);
    if (length + strlen(line) + 2 <= size)
        stpcpy(stpcpy(text + length, line), "|");
}

static inline void record_line(void *user, const char *line) {
    (void)user;
    peer.line_count++;
    record(peer.lines, sizeof peer.lines, line);
}

static inline void record_note(void *user, const char *line) {
    (void)user;
    record(peer.notes, sizeof peer.notes, line);
}

static inline int enter_peer(void **state) {
    memset(&peer, 0, sizeof peer);
    if (enter_scratch_folder(state))
        return -1;
    peer.services = (nx_services){.stopped = &peer.stopped, .listener.note = record_note};
    peer.context = (nx_context){.prim = "/quad/Radio", .name = "radio", .folder = *state, .services = &peer.services};
    static char program[PATH_MAX]; // <package>/tests/<name>
    if (!realpath("/proc/self/exe", program))
        return -1;
    peer.context.package_dir = dirname(dirname(program));
    return 0;
}

static inline int leave_peer(void **state) {
    nx_child_destroy(peer.child);
    nx_arena_free(&peer.arena);
    return leave_scratch_folder(state);
}

#define peer_test(test) cmocka_unit_test_setup_teardown(test, enter_peer, leave_peer)

static inline nx_status start(nx_child_description description) {
    nx_child_destroy(peer.child);
    *peer.lines = '\0';
    description.on_line = record_line;
    return nx_child_start(&peer.context, &description, &peer.child, &peer.error);
}

static inline bool has_ended(void) { return nx_child_alive(peer.child, &peer.error) == NX_PEER; }

static inline bool has_said(const char *part) {
    nx_child_poll(peer.child);
    return strstr(peer.lines, part);
}

// Its start, until the next call; empty if it is missing.
static inline const char *file_text(const char *path) {
    static char text[1 << 14];
    FILE *file = fopen(path, "r");
    text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
    if (file)
        (void)fclose(file);
    return text;
}

static inline bool is_running(long pid) {
    const char *fields = strrchr(file_text(nx_arena_format(&peer.arena, "/proc/%ld/stat", pid)), ')');
    return fields && fields[2] != 'Z';
}

static inline int count_open_files(void) {
    struct dirent **entries;
    int count = scandir("/proc/self/fd", &entries, NULL, NULL);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return count;
}

// Another run: a process, in a group of its own, that has started the child and then waits to be killed.
static inline pid_t start_other_run(nx_child_description description) {
    int started[2];
    assert_int_equal(pipe(started), 0);
    pid_t run = fork();
    if (run == 0) {
        setpgid(0, 0);
        alarm(120);
        (void)signal(SIGINT, SIG_DFL);
        (void)signal(SIGHUP, SIG_DFL);
        nx_child *child;
        if (nx_child_start(&peer.context, &description, &child, NULL) == NX_OK && write(started[1], "", 1) == 1)
            pause();
        _exit(1);
    }
    close(started[1]);
    assert_int_equal(read(started[0], &(char){0}, 1), 1);
    close(started[0]);
    return run;
}

// As a terminal does, it signals the whole group.
static inline void end_other_run(pid_t run, int signal) {
    assert_int_equal(kill(-run, signal), 0);
    assert_int_equal(waitpid(run, NULL, 0), run);
}

#endif
