// The flags that a command takes: some of the launch's settings, those that the command line adds, and its own.
#include "cli/commands.h"

#include <nexus/settings.h>

#include <stdlib.h>
#include <string.h>

#define FLAG(flag, its_value, its_kind, member, text)                                                                  \
    CLI_FLAG_OF(flag, its_value, its_kind, text), .offset = offsetof(cli_options, member)

static const cli_flag BESIDE_SETTINGS[] = {
    {FLAG("--stats-json", "F", CLI_TEXT, stats_json, "write the run's figures as JSON")},
    {FLAG("--launch", "F.yaml", CLI_TEXT, launch_file,
          "take any of these flags from a file; those typed beside it win"),
     .heading = "From a file"},
    {FLAG("--solver", "mujoco|semi_implicit|featherstone", CLI_CHOICE, solver, NULL)},
    {.name = "--benchmark", .kind = CLI_UNAVAILABLE},
    {FLAG("--help", NULL, CLI_SWITCH, help, NULL)},
    {FLAG("-h", NULL, CLI_SWITCH, help, NULL)},
    {FLAG("--version", NULL, CLI_SWITCH, version, NULL)},
};

static cli_flag flag_of(const nx_setting *setting) {
    static const cli_kind kinds[] = {
        [NX_SETTING_TEXT] = CLI_TEXT,     [NX_SETTING_USD] = CLI_TEXT,      [NX_SETTING_POLICY] = CLI_TEXT,
        [NX_SETTING_FILE] = CLI_TEXT,     [NX_SETTING_PLACE] = CLI_TEXT,    [NX_SETTING_TEXTS] = CLI_TEXTS,
        [NX_SETTING_FILES] = CLI_TEXTS,   [NX_SETTING_SWITCH] = CLI_SWITCH, [NX_SETTING_INT] = CLI_INT,
        [NX_SETTING_INT64] = CLI_INT64,   [NX_SETTING_UINT64] = CLI_UINT64, [NX_SETTING_REAL] = CLI_REAL,
        [NX_SETTING_DEVICE] = CLI_DEVICE, [NX_SETTING_POINT] = CLI_START,   [NX_SETTING_POINTS] = CLI_WAYPOINT,
    };
    return (cli_flag){CLI_FLAG_OF(setting->flag, setting->value, kinds[setting->kind], setting->meaning),
                      .offset = offsetof(cli_options, launch) + setting->offset, .heading = setting->heading,
                      .bounded = setting->bounded, .least = setting->least};
}

static bool has_word(const char *words, const char *word) {
    size_t length = strlen(word);
    for (const char *at = words; at; at = strchr(at + 1, ' ')) {
        at += *at == ' ';
        if (strncmp(at, word, length) == 0 && (at[length] == ' ' || !at[length]))
            return true;
    }
    return false;
}

static bool takes(const cli_command *command, const char *flag) {
    return has_word("--help -h --version", flag) || has_word(command->takes, "*") || has_word(command->takes, flag);
}

cli_flag *cli_flags_of(const cli_command *command) {
    size_t count;
    const nx_setting *settings = nx_settings(&count);
    cli_flag *flags = calloc(count + NX_COUNT(BESIDE_SETTINGS) + command->flag_count + 1, sizeof *flags), *next = flags;
    if (!flags)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (settings[i].flag && takes(command, settings[i].flag))
            *next++ = flag_of(&settings[i]);
    for (size_t i = 0; i < NX_COUNT(BESIDE_SETTINGS); i++)
        if (takes(command, BESIDE_SETTINGS[i].name))
            *next++ = BESIDE_SETTINGS[i];
    for (size_t i = 0; i < command->flag_count; i++)
        *next++ = command->flags[i];
    return flags;
}

const cli_flag *cli_flag_named(const cli_flag *flags, const char *word) {
    size_t length = strcspn(word, "=");
    for (const cli_flag *flag = flags; flag && flag->name; flag++)
        if (strlen(flag->name) == length && strncmp(flag->name, word, length) == 0)
            return flag;
    return NULL;
}
