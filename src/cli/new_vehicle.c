// `nexus new vehicle`, which hands its flags to python/nexus_uav/convert.
#include "cli/commands.h"
#include "cli/data_sheet.h"

static const cli_flag flags[] = {
    CLI_DATA_SHEET_FLAGS,
    {CLI_PASSED_FLAG("-o", "F.usda", CLI_TEXT, "the new file, if not NAME.usda")},
};

static int write_vehicle(const cli_options *options) { return cli_become_python(options, "convert/new_vehicle.py"); }

const cli_command cli_new_vehicle_command = {
    .name = "new vehicle",
    .usage = "Write NAME.usda, a multirotor of 20 g to 150 kg, from the numbers on its data sheet.\n\n"
             "Usage: nexus new vehicle NAME --mass KG --arm M --prop DxP --thrust-to-weight X [flags]\n"
             "       nexus new vehicle NAME --mass KG --arm M --prop DxP --kv RPM/V --cells N [flags]\n\n"
             "Example:\n"
             "  nexus new vehicle drone --mass 1.5 --arm 225mm --prop 10x4.5 --kv 920 --cells 4\n\n",
    CLI_FLAGS(flags),
    .most_words = 1,
    .run = write_vehicle,
};
