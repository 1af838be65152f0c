#include "cli/commands.h"

#include <nexus/schemas.h>

int cli_schemas(const cli_options *options) {
    nx_error error;
    if (options->plugin)
        return cli_exit_code(nx_write_schema_plugin(options->library, options->plugin, &error), &error);
    return cli_exit_code(nx_write_schema_reference(options->library, stdout, &error), &error);
}
