// A command is one file that defines a cli_command, and a row of commands.inc.
#ifndef NX_CLI_COMMANDS_H
#define NX_CLI_COMMANDS_H

#include "cli/flags.h"

#include <unistd.h>

enum { CLI_FAILED = 1, CLI_BAD_USAGE = 2, CLI_SIGNALLED = 128 };

typedef struct cli_command {
    const char *name;  // one word, or two: "new component"
    const char *usage; // the help, up to the list of flags
    const char *takes; // the launch's flags that it takes, with spaces between; "*" for all
    const cli_flag *flags;
    size_t flag_count;
    const void *own; // the defaults of the struct that holds its own flags
    size_t own_size;
    size_t most_words;                      // that belong to no flag
    const char *missing;                    // where it needs such a word: what is wrong without one, and the remedy
    int (*run)(const cli_options *options); // returns the process's exit code
    void (*refused)(char **argv, const nx_error *why); // or null: called in place of `run` after bad usage
} cli_command;

#define CLI_FLAGS(table) .flags = (table), .flag_count = NX_COUNT(table)
#define CLI_OWN(defaults) .own = &(defaults), .own_size = sizeof(defaults)

#define COMMAND(name, summary) extern const cli_command name;
#include "cli/commands.inc"
#undef COMMAND

extern const cli_command *const cli_commands[]; // ends in null

// All that the command takes, up to one with no name, for the caller to free. Null if memory runs out.
cli_flag *cli_flags_of(const cli_command *command);

void cli_print_commands(FILE *stream);
void cli_print_help(const cli_options *options); // of its command

// Starts over as `script`, a path in the Python package. It gets "--flag=value" or "--switch" for each flag that was
// given, and then "--" and the other words, if there are any. This returns only after a failure.
int cli_become_python(const cli_options *options, const char *script);
// The same with any words. `who` starts the error, as in "<who> runs in Python".
nx_status cli_exec_python(const char *script, nx_texts words, const char *who, nx_error *error);

// Puts each of the launch's flags that was given, and the maker and the listener, over what a scenario says.
void cli_overrule(const cli_options *options, nx_launch *launch);

// Calls `work` with the options that --launch and --receipt complete, and gives its exit code.
int cli_with_files(const cli_options *options, int (*work)(const cli_options *filled));

#define CLEAR_LINE "\r\033[K"

// Over the progress line, if that is showing.
static inline void cli_print_note(void *unused, const char *line) {
    (void)unused;
    fprintf(stderr, "%snexus: %s\n", isatty(STDERR_FILENO) ? CLEAR_LINE : "", line);
}

// Says why, if `status` is a failure.
static inline int cli_exit_code(nx_status status, const nx_error *error) {
    if (status == NX_OK)
        return 0;
    fprintf(stderr, "nexus: %s\n", error->message);
    return CLI_FAILED;
}

#endif
