// The table of flags, which drives both the parser and the help.
#ifndef NX_CLI_FLAGS_H
#define NX_CLI_FLAGS_H

#include "cli/options.h"

// What a flag takes, and what holds it in cli_options.
typedef enum cli_kind {
    CLI_SWITCH,   // bool
    CLI_TEXT,     // const char *
    CLI_TEXTS,    // nx_texts; repeats
    CLI_CHOICE,   // const char *: one of the flag's "a|b|c"
    CLI_DEVICE,   // nx_device
    CLI_INT,      // int
    CLI_INT64,    // int64_t
    CLI_UINT64,   // uint64_t
    CLI_REAL,     // double
    CLI_START,    // the launch's
    CLI_WAYPOINT, // the launch's; repeats
    CLI_UNAVAILABLE,
} cli_kind;

typedef struct cli_flag {
    const char *name, *value; // "--seed", "N"
    cli_kind kind;
    size_t offset;     // in cli_options
    unsigned commands; // a bit for each cli_command that takes it
    const char *meaning;
    const char *heading; // of the part of the help that it starts
    // Keeps out a value that nx_launch would take for "not given". The library checks every other range.
    bool bounded;
    int least;
} cli_flag;

enum { CLI_MOST_FLAGS = 64 };

extern const cli_flag cli_flags[];
extern const size_t cli_flag_count;
extern const char *const cli_command_names[CLI_COMMANDS];

static inline bool cli_takes(cli_command command, const cli_flag *flag) { return flag->commands >> command & 1; }
static inline bool cli_repeats(const cli_flag *flag) { return flag->kind == CLI_TEXTS || flag->kind == CLI_WAYPOINT; }

// Reads `text`, which is null for a switch, into the flag's place.
nx_status cli_store(const cli_flag *flag, const char *text, cli_options *options, nx_error *error);

#endif
