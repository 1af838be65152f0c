// `nexus catalog add`, which hands its flags to python/nexus_uav/packing.
#include "cli/commands.h"

static const cli_flag flags[] = {
    {CLI_PASSED_FLAG("--name", "NAME", CLI_TEXT, "the entry's name (default: the file's, less its suffix)")},
    {CLI_PASSED_FLAG("--as", "vehicle|scene|policy", CLI_CHOICE,
                     "what it is (default: a vehicle if it has an articulation)")},
    {CLI_PASSED_FLAG("--publish", NULL, CLI_SWITCH, "upload it, with a .glb preview, to the catalog's assets.base")},
    {CLI_PASSED_FLAG("--replace", NULL, CLI_SWITCH, "let it take the place of the catalog's entry of that name")},
};

static int add(const cli_options *options) { return cli_become_python(options, "packing/__main__.py"); }

const cli_command cli_catalog_add_command = {
    .name = "catalog add",
    .usage = "Pack a USD file with all that it refers to, and pin it in your project's catalog.\n\n"
             "Usage: nexus catalog add FILE [flags]\n\n"
             "Example:\n"
             "  nexus catalog add drones/survey.usda\n\n",
    .takes = "--catalog",
    CLI_FLAGS(flags),
    .most_words = 1,
    .missing = "has no file; name a USD file",
    .run = add,
};
