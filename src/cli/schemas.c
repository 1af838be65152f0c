#include "cli/commands.h"

#include <nexus/schemas.h>

typedef struct schemas_options {
    const char *plugin, *library;
} schemas_options;

static const schemas_options defaults;

static const cli_flag flags[] = {
    {CLI_OWN_FLAG("--plugin", "DIR", CLI_TEXT, schemas_options, plugin,
                  "write the OpenUSD schema plugin into DIR instead")},
    {CLI_OWN_FLAG("--library", "F.so", CLI_TEXT, schemas_options, library,
                  "describe its components, in place of the shipped ones")},
};

static int write_schemas(const cli_options *options) {
    const schemas_options *own = options->own;
    nx_error error;
    if (own->plugin)
        return cli_exit_code(nx_write_schema_plugin(own->library, own->plugin, &error), &error);
    return cli_exit_code(nx_write_schema_reference(own->library, stdout, &error), &error);
}

const cli_command cli_schemas_command = {
    .name = "schemas",
    .usage = "Print every schema's attributes and signals, in Markdown.\n\n"
             "Usage: nexus schemas [--library F.so] [--plugin DIR]\n\n"
             "Example:\n"
             "  nexus schemas | less\n\n",
    CLI_FLAGS(flags),
    CLI_OWN(defaults),
    .run = write_schemas,
};
