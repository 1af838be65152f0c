// `nexus test --ray`. Each scenario is packed into the folder that would keep its failure. A Python child sends those
// to the cluster, and answers with a header and an nx_test_result for each.
#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/suite.h"

#include <nexus/sweep.h>

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { LISTEN_MS = 100 };

typedef struct answer {
    int64_t index, size;
    nx_test_result result;
} answer;

static bool read_answer(int pipe, answer *next) {
    for (size_t have = 0; have < sizeof *next;) {
        if (cli_caught_signal())
            return false;
        if (poll(&(struct pollfd){pipe, POLLIN, 0}, 1, LISTEN_MS) < 1)
            continue;
        ssize_t count = read(pipe, (char *)next + have, sizeof *next - have);
        if (count < 1)
            return false;
        have += (size_t)count;
    }
    nx_test_result *result = &next->result; // another machine wrote it
    result->reason[sizeof result->reason - 1] = '\0';
    for (size_t i = 0; i < NX_MOST_CHECKS; i++)
        result->metrics[i].name[sizeof result->metrics[i].name - 1] =
            result->metrics[i].unit[sizeof result->metrics[i].unit - 1] = '\0';
    return next->size == sizeof *result && result->verdict <= NX_PASSED && result->metric_count <= NX_MOST_CHECKS;
}

static void take_answers(cli_suite *suite, int pipe, const char *const *folders) {
    for (answer next; read_answer(pipe, &next) && (uint64_t)next.index < suite->count;) {
        cli_case *taken = &suite->cases[next.index];
        taken->result = next.result;
        if (*next.result.folder)
            snprintf(taken->result.folder, sizeof taken->result.folder, "%s", folders[next.index]);
        taken->done = true;
        cli_print_row(suite, taken);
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

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

nx_status cli_fly_on_cluster(cli_suite *suite, const cli_options *options, nx_error *error) {
    const char **words = (const char **)calloc(suite->count + 1, sizeof *words);
    char (*folders)[NX_PATH_SIZE] = calloc(suite->count, sizeof *folders);
    nx_status status = words && folders ? NX_OK : nx_out_of_memory(error);
    for (size_t i = 0; i < suite->count && status == NX_OK; i++) {
        words[0] = "test";
        words[i + 1] = folders[i];
        status = nx_pack_scenario(&suite->cases[i].launch, folders[i], error);
    }
    if (status == NX_OK)
        status = ask_cluster(suite, *options, words, error);
    for (size_t i = 0; folders && i < suite->count; i++)
        if (*folders[i] && !*suite->cases[i].result.folder)
            nftw(folders[i], remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    free((void *)words);
    free(folders);
    return status;
}
