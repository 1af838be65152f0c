#include "cli/flags.h"

#include <nexus/spelling.h>

#include <math.h>
#include <string.h>

#define NEW_USAGE "write `nexus new component NAME`"

// The command or flag that a word resembles, whatever dashes either starts with.
typedef struct suggestion {
    char typed[64];
    const char *name;
    size_t slips;
} suggestion;

static const char *undashed(const char *word) { return word + strspn(word, "-"); }

static suggestion suggest_for(const char *word) {
    suggestion best = {.slips = 3};
    snprintf(best.typed, sizeof best.typed, "%.*s", (int)strcspn(undashed(word), "="), undashed(word));
    return best;
}

static void consider(suggestion *best, const char *known) {
    const char *name = undashed(known);
    size_t length = strlen(best->typed);
    nx_guess guess = {best->typed, strlen(name) < 2 * best->slips ? strlen(name) / 2 : best->slips, NULL};
    nx_offer(&guess, name);
    if (!guess.best && length >= 3 && strncmp(best->typed, name, length) == 0) // it only lacks its ending
        guess = (nx_guess){best->typed, 1, name};
    if (guess.best && (!best->name || guess.slips < best->slips)) {
        best->name = known;
        best->slips = guess.slips;
    }
}

static nx_status unknown(const char *typed, const char *what, suggestion best, nx_error *error) {
    size_t before_value = strcspn(typed, "=");
    int length = before_value < 200 ? (int)before_value : 200;
    if (best.name)
        return nx_fail(error, NX_INVALID, "%.*s: unknown %s; did you mean %s?", length, typed, what, best.name);
    return nx_fail(error, NX_INVALID, "%.*s: unknown %s; `nexus --help` lists them", length, typed, what);
}

static nx_status find_command(const char *word, cli_command *found, nx_error *error) {
    suggestion best = suggest_for(word);
    for (cli_command command = 0; command < CLI_COMMANDS; command++) {
        *found = command;
        if (strcmp(word, cli_command_names[command]) == 0)
            return NX_OK;
        consider(&best, cli_command_names[command]);
    }
    consider(&best, "--help");
    consider(&best, "--version");
    return unknown(word, "command", best, error);
}

static nx_status find_flag(const char *word, cli_command command, const cli_flag **found, nx_error *error) {
    if (*word != '-' || strspn(word, "-0123456789.") > strspn(word, "-"))
        return nx_fail(error, NX_INVALID,
                       "\"%.200s\": belongs to no flag; put a flag before it, or quote a value that has spaces", word);
    suggestion best = suggest_for(word);
    size_t length = strcspn(word, "=");
    const char *foreign = NULL;
    for (const cli_flag *flag = cli_flags; flag < cli_flags + cli_flag_count; flag++) {
        *found = flag;
        bool matches = strlen(flag->name) == length && strncmp(flag->name, word, length) == 0;
        if (matches && cli_takes(command, flag))
            return NX_OK;
        if (matches)
            foreign = flag->name;
        if (cli_takes(command, flag) && flag->kind != CLI_UNAVAILABLE)
            consider(&best, flag->name);
    }
    if (foreign)
        return nx_fail(error, NX_INVALID, "%s: is not a flag of `nexus %s`; `nexus %s --help` lists those", foreign,
                       cli_command_names[command], cli_command_names[command]);
    return unknown(word, "flag", best, error);
}

// Takes the flag's value from after its "=", or from the next word. One dash may start it, as in a negative number.
static nx_status take_value(const cli_flag *flag, char ***words, const char **value, nx_error *error) {
    const char *equals = strchr(**words, '='), *next = (*words)[1];
    *value = equals ? equals + 1 : NULL;
    if (flag->kind == CLI_SWITCH && equals)
        return nx_fail(error, NX_INVALID, "%s: takes no value; give it alone, or leave it out", flag->name);
    if (!flag->value)
        return NX_OK;
    if (!equals && next && strncmp(next, "--", 2) != 0)
        *value = *++*words;
    if (!*value || !**value)
        return nx_fail(error, NX_INVALID, "%s: needs a value; write %s %s", flag->name, flag->name, flag->value);
    return NX_OK;
}

static nx_status check_fit(const cli_options *options, nx_error *error) {
    if (!options->flight)
        return nx_fail(error, NX_INVALID, "--flight: is missing; name a ULog or a CSV file");
    if (!options->fitted.count)
        return nx_fail(error, NX_INVALID, "--fit: is missing; name attributes that `nexus describe` lists");
    return NX_OK;
}

nx_status cli_parse(int argc, char **argv, cli_options *options, nx_error *error) {
    *options = (cli_options){.command = CLI_RUN, .launch = nx_launch_defaults(), .from = NAN, .to = NAN, .window = NAN};
    options->launch.rtf = NX_RTF_AUTO;
    char **words = argv + (argc > 0);
    if (*words && **words != '-')
        NX_TRY(find_command(*words++, &options->command, error));
    bool wants_name = options->command == CLI_NEW && *words && strcmp(*words, "component") == 0;
    words += wants_name;
    if (options->command == CLI_NEW && !wants_name && *words && **words != '-')
        return nx_fail(error, NX_INVALID, "new %.200s: only a component can be made; " NEW_USAGE, *words);
    bool given[CLI_MOST_FLAGS] = {0};
    const cli_flag *flag = cli_flags;
    for (; *words && !options->help && !options->version; words++) {
        if (wants_name && !options->new_name && **words != '-') {
            options->new_name = *words;
            continue;
        }
        if ((options->command == CLI_VIEW || options->command == CLI_DESCRIBE) && !options->word && **words != '-') {
            options->word = *words;
            continue;
        }
        if (flag->offset == offsetof(cli_options, fitted) && **words != '-') { // --fit takes several
            NX_TRY(cli_store(flag, *words, options, error));
            continue;
        }
        const char *value;
        NX_TRY(find_flag(*words, options->command, &flag, error));
        if (given[flag - cli_flags] && !cli_repeats(flag))
            return nx_fail(error, NX_INVALID, "%s: is given twice; keep one", flag->name);
        given[flag - cli_flags] = true;
        NX_TRY(take_value(flag, &words, &value, error));
        NX_TRY(cli_store(flag, value, options, error));
    }
    if (options->command == CLI_NEW && !options->new_name && !options->help && !options->version)
        return nx_fail(error, NX_INVALID, "new: the name is missing; " NEW_USAGE);
    if (options->command == CLI_COMPOSE && !options->output && !options->help && !options->version)
        return nx_fail(error, NX_INVALID, "-o: is missing; name the model file to write, as in -o quad.nxmodel");
    if (options->command == CLI_FIT && !options->help && !options->version)
        return check_fit(options, error);
    return NX_OK;
}
