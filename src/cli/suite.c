// Finding a suite's files, and printing its table.
#include "cli/suite.h"

#include <errno.h>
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

static bool is_a_run(const char *folder) {
    char receipt[NX_PATH_SIZE], packing[NX_PATH_SIZE];
    snprintf(receipt, sizeof receipt, "%s/receipt.json", folder);
    snprintf(packing, sizeof packing, "%s/scenario.json", folder);
    return stat(receipt, &(struct stat){0}) == 0 || stat(packing, &(struct stat){0}) == 0;
}

// It passes over what is hidden, and over kept runs, each of which holds a copy of its scenario.
static nx_status walk(cli_suite *suite, FTS *tree, nx_error *error) {
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_level && (entry->fts_name[0] == '.' || (entry->fts_info == FTS_D && is_a_run(entry->fts_path))))
            fts_set(tree, entry, FTS_SKIP);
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
    size_t before = suite->count;
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!tree)
        return nx_out_of_memory(error);
    nx_status status = walk(suite, tree, error);
    fts_close(tree);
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
