// `nexus test --ray`. Each scenario is packed into the folder that would keep its failure. A Python child sends those
// to the cluster, and answers with a line of JSON for each.
#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/suite.h"
#include <nexus/files.h>

#include <nexus/sweep.h>

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { LISTEN_MS = 100 };

// For json_load_callback. It gives one byte, so that it never takes any of the next answer.
static size_t read_byte(void *byte, size_t room, void *pipe) {
    (void)room;
    while (!cli_caught_signal())
        if (poll(&(struct pollfd){*(int *)pipe, POLLIN, 0}, 1, LISTEN_MS) > 0)
            return read(*(int *)pipe, byte, 1) == 1;
    return 0;
}

static bool read_metrics(json_t *metrics, nx_test_result *result) {
    result->metric_count = json_array_size(metrics);
    for (size_t i = 0; i < result->metric_count; i++) {
        const char *name, *unit;
        json_int_t bits;
        if (i == NX_MOST_CHECKS || json_unpack(json_array_get(metrics, i), "[ssI]", &name, &unit, &bits) != 0)
            return false;
        snprintf(result->metrics[i].name, sizeof result->metrics[i].name, "%s", name);
        snprintf(result->metrics[i].unit, sizeof result->metrics[i].unit, "%s", unit);
        memcpy(&result->metrics[i].value, &bits, sizeof bits);
    }
    return true;
}

// Another machine wrote it.
static bool take_answer(cli_suite *suite, json_t *answer, const char *const *folders) {
    nx_test_result result = {0};
    json_int_t index, counts[3], world, hash;
    json_t *metrics;
    const char *reason;
    int verdict, kept;
    if (json_unpack(answer, "{sI si s[III] sI sI sF sF so ss sb}", "index", &index, "verdict", &verdict, "counts",
                    counts, counts + 1, counts + 2, "world", &world, "hash", &hash, "sim_seconds", &result.sim_seconds,
                    "wall_seconds", &result.wall_seconds, "metrics", &metrics, "reason", &reason, "kept", &kept) != 0 ||
        (uint64_t)index >= suite->count || (unsigned)verdict > NX_PASSED || !read_metrics(metrics, &result))
        return false;
    result.verdict = (nx_verdict)verdict;
    for (size_t i = 0; i < NX_COUNT(counts); i++)
        result.counts[i] = counts[i];
    result.world = world;
    result.hash = (uint64_t)hash;
    snprintf(result.reason, sizeof result.reason, "%s", reason);
    snprintf(result.folder, sizeof result.folder, "%s", kept ? folders[index] : "");
    suite->cases[index].result = result;
    suite->cases[index].done = true;
    cli_print_row(suite, &suite->cases[index]);
    return true;
}

static void take_answers(cli_suite *suite, int pipe, const char *const *folders) {
    for (bool taken = true; taken;) {
        json_t *answer = json_load_callback(read_byte, &pipe, JSON_DISABLE_EOF_CHECK, NULL);
        taken = take_answer(suite, answer, folders);
        json_decref(answer);
    }
}

static nx_status ask_cluster(cli_suite *suite, cli_options options, const char **words, nx_error *error) {
    int ends[2];
    fflush(NULL);
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return nx_fail(error, NX_SYSTEM, "--ray: its Python cannot be started (%s); close some programs",
                       strerror(errno));
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(ends[1], STDOUT_FILENO);
        options.words = (nx_texts){words, suite->count + 1};
        _exit(cli_become_python(&options, "sweeps/__main__.py"));
    }
    close(ends[1]);
    take_answers(suite, ends[0], words + 1);
    close(ends[0]);
    if (cli_caught_signal())
        kill(child, SIGTERM);
    int ending = 0; // a Python that exits has said why
    if (waitpid(child, &ending, 0) == child && WIFSIGNALED(ending) && !cli_caught_signal())
        return nx_fail(error, NX_SYSTEM, "--ray: its Python died (%s); test again", strsignal(WTERMSIG(ending)));
    return NX_OK;
}

nx_status cli_fly_on_cluster(cli_suite *suite, const cli_options *options, nx_error *error) {
    const size_t count = suite->count;
    const char **words = (const char **)calloc(count + 1, sizeof *words);
    char (*folders)[NX_PATH_SIZE] = calloc(count, sizeof *folders);
    nx_status status = words && folders ? NX_OK : nx_out_of_memory(error);
    for (size_t i = 0; i < count && status == NX_OK; i++) {
        words[0] = "test";
        words[i + 1] = folders[i];
        status = nx_pack_scenario(&suite->cases[i].launch, folders[i], error);
    }
    if (status == NX_OK)
        status = ask_cluster(suite, *options, words, error);
    for (size_t i = 0; folders && i < count; i++)
        if (*folders[i] && !*suite->cases[i].result.folder)
            nx_remove_all(folders[i]);
    free((void *)words);
    free(folders);
    return status;
}
