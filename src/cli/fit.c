// `nexus fit`, which hands its flags to python/nexus_uav/fit.
#include "cli/commands.h"
#include "cli/flags.h"

#include <nexus/install.h>

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct command_line {
    const char **words;
    size_t count;
    char numbers[CLI_MOST_FLAGS][32];
} command_line;

static void add_pair(command_line *line, const char *first, const char *second) {
    if (!second)
        return;
    line->words[line->count++] = first;
    line->words[line->count++] = second;
}

static void add_flag(command_line *line, const cli_flag *flag, const cli_options *options) {
    const void *place = (const char *)options + flag->offset;
    if (flag->kind == CLI_TEXT)
        add_pair(line, flag->name, *(const char *const *)place);
    for (size_t i = 0; flag->kind == CLI_TEXTS && i < ((const nx_texts *)place)->count; i++)
        add_pair(line, flag->name, ((const nx_texts *)place)->items[i]);
    double number = flag->kind == CLI_REAL ? *(const double *)place : flag->kind == CLI_INT ? *(const int *)place : NAN;
    char *spelt = line->numbers[flag - cli_flags];
    snprintf(spelt, sizeof line->numbers[0], "%.17g", number);
    add_pair(line, flag->name, isnan(number) ? NULL : spelt);
}

// This returns only after a failure.
static nx_status become_fitter(const cli_options *options, nx_error *error) {
    nx_install install;
    NX_TRY(nx_find_install(&install, error));
    char script[sizeof install.package + 32];
    snprintf(script, sizeof script, "%s/fit/__main__.py", install.package);
    const nx_launch *launch = &options->launch;
    size_t repeats = launch->layers.count + launch->libraries.count + launch->set.count + options->fitted.count;
    command_line line = {.words = (const char **)calloc(2 * (CLI_MOST_FLAGS + repeats), sizeof *line.words)};
    if (!line.words)
        return nx_out_of_memory(error);
    add_pair(&line, install.python, "-P");
    line.words[line.count++] = script;
    for (const cli_flag *flag = cli_flags; flag < cli_flags + cli_flag_count; flag++)
        if (cli_takes(CLI_FIT, flag))
            add_flag(&line, flag, options);
    execvp(install.python, (char *const *)line.words);
    nx_status status =
        nx_fail(error, NX_SYSTEM, "%s: its Python cannot be started (%s); set NEXUS_PYTHON to one that has NumPy",
                install.package, strerror(errno));
    free((void *)line.words);
    return status;
}

int cli_fit(const cli_options *options) {
    nx_error error;
    return cli_exit_code(become_fitter(options, &error), &error);
}
