#include "cli/commands.h"

#include <nexus/spelling.h>

#include <stdlib.h>
#include <string.h>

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

// A flag of `command`, or with null a command.
static nx_status unknown(const char *typed, const char *command, suggestion best, nx_error *error) {
    const char *what = command ? "flag" : "command";
    size_t before_value = strcspn(typed, "=");
    int length = before_value < 200 ? (int)before_value : 200;
    if (best.name)
        return nx_fail(error, NX_INVALID, "%.*s: unknown %s; did you mean %s?", length, typed, what, best.name);
    return nx_fail(error, NX_INVALID, "%.*s: unknown %s; `nexus %s%s--help` lists them", length, typed, what,
                   command ? command : "", command ? " " : "");
}

// Takes one word of the command line, or two.
static nx_status find_command(char ***words, cli_options *options, nx_error *error) {
    const char *word = **words, *next = (*words)[1];
    suggestion best = suggest_for(word);
    char others[256] = "";
    for (const cli_command *const *command = cli_commands; *command; command++) {
        const char *name = (*command)->name;
        size_t length = strcspn(name, " "), listed = strlen(others);
        bool starts = strlen(word) == length && strncmp(word, name, length) == 0;
        if (starts && (!name[length] || (next && strcmp(next, name + length + 1) == 0))) {
            options->command = *command;
            options->named = true;
            *words += name[length] ? 2 : 1;
            return NX_OK;
        }
        if (starts)
            snprintf(others + listed, sizeof others - listed, "%s`nexus %s`", listed ? " or " : "", name);
        consider(&best, name);
    }
    if (*others && next && strcmp(next, "--help") == 0) { // the program's own help lists them
        ++*words;
        return NX_OK;
    }
    if (*others)
        return nx_fail(error, NX_INVALID, "%s: %s; write %s", word,
                       next && *next != '-' ? "the word after it is unknown" : "needs a second word", others);
    consider(&best, "--help");
    consider(&best, "--version");
    return unknown(word, NULL, best, error);
}

static bool is_a_flag_of_any(const char *word) {
    bool found = false;
    for (const cli_command *const *command = cli_commands; *command && !found; command++) {
        cli_flag *flags = cli_flags_of(*command);
        found = cli_flag_named(flags, word) != NULL;
        free(flags);
    }
    return found;
}

static nx_status find_flag(const char *word, const cli_options *options, const cli_flag **found, nx_error *error) {
    if (*word != '-' || strspn(word, "-0123456789.") > strspn(word, "-"))
        return nx_fail(error, NX_INVALID,
                       "\"%.200s\": belongs to no flag; put a flag before it, or quote a value that has spaces", word);
    *found = cli_flag_named(options->flags, word);
    if (*found)
        return NX_OK;
    const char *command = options->command->name;
    if (is_a_flag_of_any(word))
        return nx_fail(error, NX_INVALID, "%.*s: is not a flag of `nexus %s`; `nexus %s --help` lists those",
                       (int)strcspn(word, "="), word, command, command);
    suggestion best = suggest_for(word);
    for (const cli_flag *flag = options->flags; flag->name; flag++)
        if (flag->kind != CLI_UNAVAILABLE)
            consider(&best, flag->name);
    return unknown(word, command, best, error);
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

bool cli_was_given(const cli_options *options, const char *flag) {
    for (size_t i = 0; i < options->given_count; i++)
        if (strcmp(options->given[i].flag->name, flag) == 0)
            return true;
    return false;
}

static nx_status give(const cli_flag *flag, const char *text, cli_options *options, nx_error *error) {
    options->given[options->given_count++] = (cli_given){flag, text};
    return cli_store(flag, text, options, error);
}

static nx_status read_flag(char ***words, cli_options *options, nx_error *error) {
    const cli_flag *flag;
    const char *value;
    NX_TRY(find_flag(**words, options, &flag, error));
    if (!cli_repeats(flag) && cli_was_given(options, flag->name))
        return nx_fail(error, NX_INVALID, "%s: is given twice; keep one", flag->name);
    NX_TRY(take_value(flag, words, &value, error));
    NX_TRY(give(flag, value, options, error));
    while (flag->several && (*words)[1] && *(*words)[1] != '-')
        NX_TRY(give(flag, *++*words, options, error));
    return NX_OK;
}

static nx_status check_nothing_is_missing(const cli_options *options, nx_error *error) {
    const cli_command *command = options->command;
    if (command->missing && !options->words.count)
        return nx_fail(error, NX_INVALID, "%s: %s", command->name, command->missing);
    for (const cli_flag *flag = options->flags; flag->name; flag++)
        if (flag->missing && !cli_was_given(options, flag->name))
            return nx_fail(error, NX_INVALID, "%s: is missing; %s", flag->name, flag->missing);
    return NX_OK;
}

nx_status cli_parse(int argc, char **argv, cli_options *options, nx_error *error) {
    *options = (cli_options){.command = cli_commands[0], .launch = nx_launch_defaults()};
    options->launch.rtf = NX_RTF_AUTO;
    char **words = argv + (argc > 0);
    if (*words && **words != '-')
        NX_TRY(find_command(&words, options, error));
    const cli_command *command = options->command;
    const char **loose = (const char **)calloc((size_t)argc + 1, sizeof *loose);
    options->words.items = loose;
    options->given = calloc((size_t)argc + 1, sizeof *options->given);
    options->own = malloc(command->own_size + 1);
    options->flags = cli_flags_of(command);
    if (!loose || !options->flags || !options->given || !options->own)
        return nx_out_of_memory(error);
    if (command->own)
        memcpy(options->own, command->own, command->own_size);
    for (; *words && !options->help && !options->version; words++) {
        if (**words != '-' && options->words.count < command->most_words)
            loose[options->words.count++] = *words;
        else
            NX_TRY(read_flag(&words, options, error));
    }
    return options->help || options->version ? NX_OK : check_nothing_is_missing(options, error);
}
