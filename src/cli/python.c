// Handing a command over to a program of the Python package.
#include "cli/commands.h"

#include <nexus/install.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool spell_flags(const cli_options *options, char **words) {
    for (size_t i = 0; i < options->given_count; i++) {
        cli_given given = options->given[i];
        if (asprintf(&words[i], "%s%s%s", given.flag->name, given.text ? "=" : "", given.text ? given.text : "") < 0) {
            words[i] = NULL;
            return false;
        }
    }
    return true;
}

static nx_status start_python(const cli_options *options, const char *script, nx_error *error) {
    nx_install install;
    NX_TRY(nx_find_install(&install, error));
    char path[2 * sizeof install.package];
    snprintf(path, sizeof path, "%s/_start.py", install.package);
    char *first[] = {install.python, "-P", path, (char *)script};
    char **words = (char **)calloc(NX_COUNT(first) + options->given_count + options->words.count + 2, sizeof *words);
    if (!words)
        return nx_out_of_memory(error);
    memcpy((void *)words, (void *)first, sizeof first);
    char **flags = words + NX_COUNT(first), **rest = flags + options->given_count;
    rest[0] = options->words.count ? "--" : NULL;
    for (size_t i = 0; i < options->words.count; i++)
        rest[i + 1] = (char *)options->words.items[i];
    if (spell_flags(options, flags))
        execvp(words[0], words);
    nx_status status = nx_fail(
        error, NX_SYSTEM, "%s: its Python cannot be started (%s); set NEXUS_PYTHON to one that has NumPy and usd-core",
        install.package, strerror(errno));
    for (char **flag = flags; flag < rest; flag++)
        free(*flag);
    free((void *)words);
    return status;
}

int cli_become_python(const cli_options *options, const char *script) {
    nx_error error;
    return cli_exit_code(start_python(options, script, &error), &error);
}
