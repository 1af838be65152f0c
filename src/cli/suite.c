// Finding a suite's files, and printing its table.
#include "cli/suite.h"

#include "cli/commands.h"

#include <nexus/settings.h>

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { MOST_CASES = 4096, WIDEST_NAME = 40 };

static nx_status add_case(cli_suite *suite, const char *path, nx_error *error) {
    if (suite->count == MOST_CASES)
        return nx_fail(error, NX_INVALID, "%s: over %d scenarios come before it; name fewer", path, MOST_CASES);
    if (!suite->cases && !(suite->cases = calloc(MOST_CASES, sizeof *suite->cases)))
        return nx_out_of_memory(error);
    return (suite->cases[suite->count++].path = strdup(path)) ? NX_OK : nx_out_of_memory(error);
}

static bool names_a_scenario(const char *name) {
    const char *suffix = strrchr(name, '.');
    return suffix && (strcasecmp(suffix, ".yaml") == 0 || strcasecmp(suffix, ".yml") == 0) &&
           strcmp(name, "nexus.catalog.yaml") != 0;
}

static int by_name(const FTSENT **a, const FTSENT **b) { return strcmp((*a)->fts_name, (*b)->fts_name); }

// A kept run and a sweep each hold a copy of their scenario, beside a record that starts with its version.
static bool is_a_runs_copy(const FTSENT *entry) {
    char path[NX_PATH_SIZE], head[64] = "";
    snprintf(path, sizeof path, "%.*sscenario.json", entry->fts_pathlen - entry->fts_namelen, entry->fts_path);
    int record = strcmp(entry->fts_name, "scenario.yaml") == 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (record < 0)
        return false;
    bool is_ours = read(record, head, sizeof head - 1) > 0 && strstr(head, "\"scenario_version\"");
    close(record);
    return is_ours;
}

// It passes over what is hidden, and counts the runs' copies that it passes over too.
static nx_status walk(cli_suite *suite, FTS *tree, size_t *copies, nx_error *error) {
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_level && entry->fts_name[0] == '.')
            fts_set(tree, entry, FTS_SKIP);
        else if (is_a_runs_copy(entry))
            ++*copies;
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
            return nx_fail(error, NX_SYSTEM, "%s: it cannot be read (%s); check its permissions", entry->fts_path,
                           strerror(entry->fts_errno));
        else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP && names_a_scenario(entry->fts_name))
            NX_TRY(add_case(suite, entry->fts_path, error));
    }
    return NX_OK;
}

nx_status cli_add_cases(cli_suite *suite, const char *path, nx_error *error) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISDIR(about.st_mode))
        return add_case(suite, path, error);
    size_t before = suite->count, copies = 0;
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!tree)
        return nx_out_of_memory(error);
    nx_status status = walk(suite, tree, &copies, error);
    fts_close(tree);
    if (copies)
        fprintf(stderr, "nexus: %s: passed over the scenario.yaml of %zu kept run%s\n", path, copies,
                copies > 1 ? "s" : "");
    if (status == NX_OK && suite->count == before)
        return nx_fail(error, NX_NOT_FOUND, "%s: it holds no .yaml file; name a scenario, or a folder of them", path);
    return status;
}

void cli_free_suite(cli_suite *suite) {
    for (cli_case *each = suite->cases; each < suite->cases + suite->count; each++) {
        nx_scenario_destroy(each->scenario);
        free(each->path);
        free(each->run_dir);
    }
    free(suite->cases);
}

// A command's own flag may have the name of one of the launch's.
static bool is_given(const cli_options *options, const char *name) {
    for (const cli_given *each = options->given; name && each < options->given + options->given_count; each++)
        if (each->flag->home == CLI_IN_OPTIONS && strcmp(each->flag->name, name) == 0)
            return true;
    return false;
}

void cli_overrule(const cli_options *options, nx_launch *launch) {
    size_t count;
    const nx_setting *settings = nx_settings(&count);
    for (const nx_setting *each = settings; each < settings + count; each++)
        if (is_given(options, each->flag))
            memcpy((char *)launch + each->offset, (const char *)&options->launch + each->offset, each->size);
    launch->maker = options->launch.maker;
    launch->listener = options->launch.listener;
}

// ---- The table ----

// Gives the characters that it printed. `between` stands for a line's end.
static int print_text(const char *text, const char *between) {
    int width = 0;
    for (const unsigned char *letter = (const unsigned char *)text; *letter; letter++) {
        if (*letter == '\n')
            fputs(between, stdout);
        else
            putchar(*letter < ' ' || *letter == 0x7f ? '?' : *letter);
        width += (*letter & 0xc0) != 0x80;
    }
    return width;
}

static int64_t count_flights(const nx_test_result *result) {
    return result->counts[NX_PASSED] + result->counts[NX_FAILED] + result->counts[NX_NO_VERDICT];
}

static void print_metrics(const nx_test_result *result) {
    for (size_t i = 0; i < result->metric_count; i++) {
        const char *unit = result->metrics[i].unit;
        printf("%s%s ", i ? ", " : "", result->metrics[i].name);
        if (isnan(result->metrics[i].value))
            fputs("none", stdout);
        else
            printf("%.3g%s%s", result->metrics[i].value, *unit ? " " : "", unit);
    }
}

void cli_print_row(const cli_suite *suite, const cli_case *self) {
    static const char *const verdicts[] = {[NX_NO_VERDICT] = "ERROR", [NX_FAILED] = "FAIL", [NX_PASSED] = "pass"};
    const nx_test_result *result = &self->result;
    size_t width = 0;
    for (const cli_case *each = suite->cases; each < suite->cases + suite->count; each++) {
        size_t length = strlen(cli_case_name(each));
        width = length > width && length <= WIDEST_NAME ? length : width;
    }
    flockfile(stdout);
    printf("%-5s  ", verdicts[result->verdict]);
    int gap = (int)width - print_text(cli_case_name(self), " ");
    printf("%*s %5.1f s  ", gap > 0 ? gap : 0, "", result->wall_seconds);
    if (count_flights(result) > 1)
        printf("%" PRId64 " of %" PRId64 " flights passed", result->counts[NX_PASSED], count_flights(result));
    else
        print_metrics(result);
    if (count_flights(result) == 1 && self->launch.vary.count && result->verdict == NX_PASSED)
        fputs(" (one draw of what varies; `worlds` flies more)", stdout);
    puts(self->launch.fakes.count ? " (with a fake)" : "");
    fflush(stdout);
    funlockfile(stdout);
}

static void print_failure(const cli_case *self) {
    putchar('\n');
    print_text(cli_case_name(self), " ");
    if (count_flights(&self->result) > 1)
        printf(", world %" PRId64, self->result.world);
    fputs(":\n  ", stdout);
    print_text(self->result.reason, "\n  ");
    if (*self->result.folder) {
        fputs("\n  kept in ", stdout);
        print_text(self->result.folder, " ");
    }
    putchar('\n');
}

void cli_print_verdicts(const cli_suite *suite) {
    size_t counts[NX_PASSED + 1] = {0}, left = 0;
    for (const cli_case *each = suite->cases; each < suite->cases + suite->count; each++) {
        ++*(each->done ? &counts[each->result.verdict] : &left);
        if (each->done && each->result.verdict != NX_PASSED)
            print_failure(each);
    }
    printf("\n%zu passed", counts[NX_PASSED]);
    if (counts[NX_FAILED])
        printf(", %zu failed", counts[NX_FAILED]);
    if (counts[NX_NO_VERDICT])
        printf(", %zu had no verdict", counts[NX_NO_VERDICT]);
    if (left)
        printf(", %zu did not fly", left);
    printf(" in %.1f s\n", suite->wall_seconds);
}
