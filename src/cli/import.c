// `nexus import`, which hands its flags to python/nexus_uav/convert.
#include "cli/commands.h"
#include "cli/data_sheet.h"

static const cli_flag flags[] = {
    {CLI_PASSED_FLAG("-o", "F.usda", CLI_TEXT, "the new file; its meshes go beside it, in F.meshes.usdc"),
     .missing = "name the file to write, as in -o drone.usda"},
    {CLI_PASSED_FLAG("--path", "D", CLI_TEXTS, "a folder in which to look for model:// and package:// names")},
    CLI_DATA_SHEET_FLAGS,
    {CLI_PASSED_FLAG("--up", "y|z", CLI_CHOICE, "a mesh's up axis (default: y for glTF and OBJ, z for STL)")},
    {CLI_PASSED_FLAG("--units", "m|cm|mm|in|ft", CLI_CHOICE, "a mesh's unit of length (default: m)")},
};

static int import(const cli_options *options) { return cli_become_python(options, "convert/import_file.py"); }

const cli_command cli_import_command = {
    .name = "import",
    .usage = "Turn a URDF, a Gazebo model or a plain USD drone into a vehicle, or a mesh into a scene.\n"
             "The flags of `nexus new vehicle` give what the file does not say, and go over what it does.\n\n"
             "Usage: nexus import FILE -o F.usda [flags]\n\n"
             "Example:\n"
             "  nexus import models/x500 -o x500.usda\n\n",
    CLI_FLAGS(flags),
    .most_words = 1,
    .missing = "the file is missing; write `nexus import FILE -o F.usda`",
    .run = import,
};
