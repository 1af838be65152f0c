// The flags of `nexus run`: the launch's settings, and the few that the command keeps for itself.
#include "cli/flags.h"

#define FLAG(flag, its_value, its_kind, member, text)                                                                  \
    CLI_FLAG_OF(flag, its_value, its_kind, text), .offset = offsetof(cli_options, member)

// The kinds of setting that have no flag's kind of their name.
#define CLI_USD CLI_TEXT
#define CLI_POLICY CLI_TEXT
#define CLI_FILE CLI_TEXT
#define CLI_PLACE CLI_TEXT
#define CLI_FILES CLI_TEXTS
#define CLI_POINT CLI_START
#define CLI_POINTS CLI_WAYPOINT

const cli_flag cli_launch_flags[] = {
#define NX_SETTING(member, kind, care, flag, value, text, ...)                                                         \
    {FLAG(flag, value, CLI_##kind, launch.member, text), __VA_ARGS__},
#include <nexus/settings.inc>
    {FLAG("--stats-json", "F", CLI_TEXT, stats_json, "write the run's figures as JSON")},
    {FLAG("--launch", "F.yaml", CLI_TEXT, launch_file,
          "take any of these flags from a file; those typed beside it win"),
     .heading = "From a file"},
    {FLAG("--solver", "mujoco|semi_implicit|featherstone", CLI_CHOICE, solver, NULL)},
    {.name = "--benchmark", .kind = CLI_UNAVAILABLE},

    // Every command takes these.
    {FLAG("--help", NULL, CLI_SWITCH, help, NULL)},
    {FLAG("-h", NULL, CLI_SWITCH, help, NULL)},
    {FLAG("--version", NULL, CLI_SWITCH, version, NULL)},
};
const size_t cli_launch_flag_count = NX_COUNT(cli_launch_flags);
