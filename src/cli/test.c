#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/suite.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { MOST_JOBS = 64 };

typedef struct test_options {
    const char *junit, *keep, *ray;
    int64_t worlds;
    int jobs;
    bool check;
} test_options;

static const test_options defaults;

static const cli_flag flags[] = {
    {CLI_OWN_FLAG("--junit", "F.xml", CLI_TEXT, test_options, junit, "write the results as JUnit XML"),
     .heading = "The test"},
    {CLI_OWN_FLAG("--keep", "D", CLI_TEXT, test_options, keep,
                  "where each failure's run is kept (default: the cache's logs/)")},
    {CLI_OWN_FLAG("--worlds", "N", CLI_INT64, test_options, worlds,
                  "flights of each scenario (default: 1, or 16 where attributes vary)"),
     CLI_AT_LEAST(1)},
    {CLI_OWN_FLAG("--jobs", "N", CLI_INT, test_options, jobs, "PX4s that fly side by side (default: one a core)"),
     CLI_AT_LEAST(1)},
    {CLI_OWN_FLAG("--ray", "ADDRESS", CLI_TEXT, test_options, ray, "fly them on this Ray cluster, such as auto")},
    {CLI_OWN_FLAG("--check", NULL, CLI_SWITCH, test_options, check, "look for mistakes, and fly nothing")},
};

// ---- Before anything flies ----

static void print_note(void *self, const char *line) {
    fprintf(stderr, "nexus: %s: %s\n", ((const cli_case *)self)->path, line);
}

static nx_status prepare(cli_case *self, const cli_options *options, nx_error *error) {
    const nx_launch *given = &options->launch;
    const test_options *own = options->own;
    NX_TRY(nx_scenario_read(self->path, &self->scenario, error));
    nx_launch *launch = &self->launch;
    *launch = nx_scenario_launch(self->scenario);
    cli_overrule(options, launch);
    launch->worlds = own->worlds ? own->worlds : launch->worlds;
    launch->fakes = (nx_texts){0}; // those are for the scenarios that have a peer
    launch->listener = (nx_listener){print_note, cli_wants_stop, self};
    NX_TRY(nx_scenario_check(launch, &self->facts, error));
    launch->fakes = self->facts.has_peer ? given->fakes : launch->fakes;
    return launch->fakes.count ? nx_scenario_check(launch, &self->facts, error) : NX_OK;
}

static bool is_taken(const cli_suite *suite, const char *folder) {
    for (const cli_case *each = suite->cases; each < suite->cases + suite->count; each++)
        if (each->launch.run_dir && strcmp(each->launch.run_dir, folder) == 0)
            return true;
    return access(folder, F_OK) == 0;
}

// KEEP/STEM, with a number where that is taken.
static nx_status name_folder(const cli_suite *suite, cli_case *self, const char *keep, nx_error *error) {
    const char *slash = strrchr(self->path, '/'), *stem = slash ? slash + 1 : self->path;
    for (unsigned n = 0; !self->run_dir || is_taken(suite, self->run_dir); n += n ? 1 : 2) {
        free(self->run_dir);
        if (asprintf(&self->run_dir, "%s/%.*s%s%.0u", keep, (int)strcspn(stem + 1, ".") + 1, stem, n ? "-" : "", n) <
            0) {
            self->run_dir = NULL;
            return nx_out_of_memory(error);
        }
    }
    self->launch.run_dir = self->run_dir;
    return NX_OK;
}

// Tells of each file's mistake, and gives whether there was none.
static bool prepare_all(cli_suite *suite, const cli_options *options) {
    const char *keep = ((const test_options *)options->own)->keep;
    bool sound = true;
    for (cli_case *each = suite->cases; each < suite->cases + suite->count && !cli_caught_signal(); each++) {
        nx_error error;
        if (prepare(each, options, &error) == NX_OK && (!keep || name_folder(suite, each, keep, &error) == NX_OK))
            continue;
        if (!cli_caught_signal()) // which reaches the importer too, and fails it
            cli_exit_code(error.status, &error);
        snprintf(each->result.reason, sizeof each->result.reason, "%s", error.message);
        each->done = true;
        sound = false;
    }
    return sound;
}

// ---- Flying ----

typedef struct queue {
    cli_suite *suite;
    bool side_by_side;
    atomic_size_t next;
} queue;

static void *work(void *argument) {
    queue *self = argument;
    for (size_t i; (i = self->next++) < self->suite->count && !cli_caught_signal();) {
        cli_case *taken = &self->suite->cases[i];
        if ((taken->facts.has_peer && !taken->facts.has_made_part) != self->side_by_side)
            continue;
        nx_scenario_test(&taken->launch, &taken->result);
        taken->done = true;
        cli_print_row(self->suite, taken);
    }
    return NULL;
}

// A batch takes every core, and a PX4 one. Python's classes stay on this thread.
static void fly_all(cli_suite *suite, int jobs) {
    work(&(queue){suite, false, 0});
    cpu_set_t cores;
    jobs = jobs ? jobs : sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    queue shared = {suite, true, 0};
    pthread_t threads[MOST_JOBS];
    int started = 0;
    while (started + 1 < jobs && started + 1 < MOST_JOBS && pthread_create(&threads[started], NULL, work, &shared) == 0)
        started++;
    work(&shared);
    while (started)
        pthread_join(threads[--started], NULL);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// A slip must not cost a scenario.
static bool names_xml(const char *path) {
    const char *suffix = strrchr(path, '.');
    return suffix && strcasecmp(suffix, ".xml") == 0;
}

// So that no earlier test's passes are published as this one's.
static void write_refusal(const char *junit, const nx_error *why) {
    cli_case only = {.path = "nexus test", .done = true};
    snprintf(only.result.reason, sizeof only.result.reason, "%s", why->message);
    if (junit && names_xml(junit))
        cli_write_junit(&(cli_suite){&only, .count = 1}, junit, NULL);
}

static void refused(char **argv, const nx_error *why) {
    static const char joined[] = "--junit=";
    for (; *argv; argv++)
        write_refusal(strcmp(*argv, "--junit") == 0                 ? argv[1]
                      : strncmp(*argv, joined, strlen(joined)) == 0 ? *argv + strlen(joined)
                                                                    : NULL,
                      why);
}

static nx_status gather(cli_suite *suite, const cli_options *options, nx_error *error) {
    const test_options *own = options->own;
    if (own->junit && !names_xml(own->junit))
        return nx_fail(error, NX_INVALID, "--junit %s: that is no XML file; end its name in .xml", own->junit);
    if (own->junit && own->check)
        return nx_fail(error, NX_INVALID, "--junit: --check flies nothing, so it has no results; leave one out");
    if (own->keep && !*own->keep)
        return nx_fail(error, NX_INVALID, "--keep: it has no value; name a folder");
    for (size_t i = 0; i < options->words.count; i++)
        NX_TRY(cli_add_cases(suite, options->words.items[i], error));
    // So that a test that is killed leaves no earlier one's passes.
    return own->junit ? cli_write_junit(suite, own->junit, error) : NX_OK;
}

static int run_suite(cli_suite *suite, const cli_options *options) {
    const test_options *own = options->own;
    double began = now();
    bool passed = prepare_all(suite, options), is_new = own->keep && access(own->keep, F_OK) != 0;
    if (passed && own->check && !cli_caught_signal())
        printf("%zu scenario%s, with no mistake\n", suite->count, suite->count == 1 ? "" : "s");
    bool flies = passed && !own->check;
    nx_error error;
    if (flies && own->ray)
        cli_exit_code(cli_fly_on_cluster(suite, options, &error), &error);
    else if (flies)
        fly_all(suite, own->jobs);
    if (is_new)
        rmdir(own->keep); // unless it holds a failure
    suite->wall_seconds = now() - began;
    nx_status written = own->junit ? cli_write_junit(suite, own->junit, &error) : NX_OK;
    if (flies)
        cli_print_verdicts(suite);
    for (size_t i = 0; i < suite->count && flies; i++)
        passed &= suite->cases[i].result.verdict == NX_PASSED;
    int code = cli_exit_code(written, &error);
    return cli_caught_signal() ? CLI_SIGNALLED + cli_caught_signal() : passed ? code : CLI_FAILED;
}

static int test(const cli_options *options) {
    cli_suite suite = {0};
    nx_error error;
    cli_catch_signals();
    cli_wait_on_signal();
    nx_status status = gather(&suite, options, &error);
    if (status != NX_OK)
        write_refusal(((const test_options *)options->own)->junit, &error);
    int code = status == NX_OK ? run_suite(&suite, options) : cli_exit_code(status, &error);
    cli_free_suite(&suite);
    return code;
}

const cli_command cli_test_command = {
    .name = "test",
    .usage = "Fly scenarios, and judge each by its checks. It fails unless all of them pass.\n\n"
             "Usage: nexus test FILE|FOLDER... [flags]\n\n"
             "Example:\n"
             "  nexus test examples/scenarios --junit results.xml --keep failures\n\n",
    .takes = "--catalog --library --controller --policy --trust-policy --seed --fake --pin --device",
    CLI_FLAGS(flags),
    CLI_OWN(defaults),
    .most_words = SIZE_MAX,
    .missing = "there is no scenario to fly; name a file or a folder, as in nexus test examples/scenarios",
    .run = test,
    .refused = refused,
};
