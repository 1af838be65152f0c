// Handing a command over to a program of the Python package.
#include "cli/commands.h"
#include "cli/signals.h"

#include <nexus/install.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

nx_status cli_exec_python(const char *script, nx_texts words, const char *who, nx_error *error) {
    nx_install install;
    NX_TRY(nx_find_install(&install, error));
    char starter[sizeof install.package + 16];
    snprintf(starter, sizeof starter, "%s/_start.py", install.package);
    const char *first[] = {install.python, "-P", starter, script};
    char **all = (char **)calloc(NX_COUNT(first) + words.count + 1, sizeof *all);
    if (!all)
        return nx_out_of_memory(error);
    memcpy((void *)all, (const void *)first, sizeof first);
    memcpy((void *)(all + NX_COUNT(first)), (const void *)words.items, words.count * sizeof *all);
    if (!cli_caught_signal())
        execvp(all[0], all);
    int cause = errno;
    free((void *)all);
    return nx_fail(error, NX_SYSTEM,
                   "%s runs in Python, and \"%s\" cannot be started (%s); set NEXUS_PYTHON to the Python that has its "
                   "package",
                   who, install.python, strerror(cause));
}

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

int cli_become_python(const cli_options *options, const char *script) {
    nx_error error;
    size_t count = options->given_count;
    char **words = (char **)calloc(count + 1 + options->words.count, sizeof *words);
    if (!words)
        return cli_exit_code(nx_out_of_memory(&error), &error);
    if (options->words.count)
        words[count++] = "--";
    for (size_t i = 0; i < options->words.count; i++)
        words[count++] = (char *)options->words.items[i];
    char who[64];
    snprintf(who, sizeof who, "%s: it", options->command->name);
    nx_status status = spell_flags(options, words)
                           ? cli_exec_python(script, (nx_texts){(const char *const *)words, count}, who, &error)
                           : nx_out_of_memory(&error);
    for (size_t i = 0; i < options->given_count; i++)
        free(words[i]);
    free((void *)words);
    return cli_exit_code(status, &error);
}
