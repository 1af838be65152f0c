// Tables of flags, which drive both the parser and the help.
#ifndef NX_CLI_FLAGS_H
#define NX_CLI_FLAGS_H

#include "cli/options.h"

// What a flag takes, and what holds it.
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

typedef enum cli_home { CLI_IN_OPTIONS, CLI_IN_OWN, CLI_NOWHERE } cli_home;

typedef struct cli_flag {
    const char *name, *value; // "--seed", "N"
    cli_kind kind;
    cli_home home;
    size_t offset;
    const char *meaning; // with none, the help leaves it out
    const char *heading; // of the part of the help that it starts
    const char *missing; // for a flag that must be given: the remedy, if it is not
    bool several;        // the words after its value are further values
    // Keeps out a value that would be taken for "not given". The library checks every other range.
    bool bounded;
    int least;
} cli_flag;

// Each goes between braces, where more fields may follow.
#define CLI_FLAG_OF(flag, its_value, its_kind, text)                                                                   \
    .name = (flag), .value = (its_value), .kind = (its_kind), .meaning = (text)
// Held by a member of the command's own struct.
#define CLI_OWN_FLAG(flag, its_value, its_kind, own, member, text)                                                     \
    CLI_FLAG_OF(flag, its_value, its_kind, text), .home = CLI_IN_OWN, .offset = offsetof(own, member)
// Checked, and left for cli_was_given to find or for cli_become_python to pass on.
#define CLI_PASSED_FLAG(flag, its_value, its_kind, text)                                                               \
    CLI_FLAG_OF(flag, its_value, its_kind, text), .home = CLI_NOWHERE
#define CLI_AT_LEAST(bound) .bounded = true, .least = (bound)

// `word` may go on with "=VALUE". Null if the list, which ends in a flag with no name, lacks it.
const cli_flag *cli_flag_named(const cli_flag *flags, const char *word);

static inline bool cli_repeats(const cli_flag *flag) { return flag->kind == CLI_TEXTS || flag->kind == CLI_WAYPOINT; }

// Reads `text`, which is null for a switch, into the flag's place.
nx_status cli_store(const cli_flag *flag, const char *text, cli_options *options, nx_error *error);

#endif
