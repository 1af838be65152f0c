// --launch and --receipt, under the flags that were typed beside them.
#include "cli/commands.h"

#include <nexus/launch_file.h>
#include <nexus/settings.h>

#include <stdlib.h>

static nx_status take_own(const nx_launch_file *file, cli_options *options, nx_error *error) {
    if (!options->stats_json)
        options->stats_json = file->stats_json;
    if (file->solver && !options->solver)
        return cli_store(cli_flag_named(options->flags, "--solver"), file->solver, options, error);
    return NX_OK;
}

static nx_status fill(cli_options *options, nx_launch_file **file, nx_error *error) {
    size_t count, given = 0;
    const nx_setting *settings = nx_settings(&count);
    const char **names = (const char **)calloc(count + 1, sizeof *names);
    if (!names)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        if (settings[i].flag && cli_was_given(options, settings[i].flag))
            names[given++] = settings[i].name;
    if (options->stats_json)
        names[given++] = "stats_json";
    nx_status status = nx_fill_launch(&options->launch, options->launch_file, (nx_texts){names, given}, file, error);
    free((void *)names);
    return status == NX_OK ? take_own(*file, options, error) : status;
}

int cli_with_files(const cli_options *options, int (*work)(const cli_options *filled)) {
    cli_options filled = *options;
    nx_launch_file *file = NULL;
    nx_error error;
    nx_status status = fill(&filled, &file, &error);
    int code = status == NX_OK ? work(&filled) : cli_exit_code(status, &error);
    nx_free_launch_file(file);
    return code;
}
