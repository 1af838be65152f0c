// `nexus fit`, which hands its flags to python/nexus_uav/fit.
#include "cli/commands.h"

static const cli_flag flags[] = {
    {CLI_PASSED_FLAG("--flight", "F", CLI_TEXT, "a PX4 ULog, or a CSV file"), .missing = "name a ULog or a CSV file"},
    {CLI_PASSED_FLAG("--fit", "/PRIM.ATTR", CLI_TEXTS, "what to fit; all that a * matches share one value"),
     .several = true, .missing = "name attributes that `nexus describe` lists"},
    {CLI_PASSED_FLAG("--from", "S", CLI_REAL, "start at this time of the log; --to S ends there")},
    {CLI_PASSED_FLAG("--to", "S", CLI_REAL, NULL)},
    {CLI_PASSED_FLAG("--window", "S", CLI_REAL, "seconds a window (default: 0.4)")},
    {CLI_PASSED_FLAG("-o", "F.usda", CLI_TEXT, "the new layer to write (default: fit.usda, or the next free name)")},
};

static int fit(const cli_options *options) { return cli_become_python(options, "fit/__main__.py"); }

const cli_command cli_fit_command = {
    .name = "fit",
    .usage = "Fit a vehicle's attributes to a logged flight, and write them as a layer.\n\n"
             "Usage: nexus fit --vehicle V --flight F --fit /PRIM.ATTR... [flags]\n\n"
             "Example:\n"
             "  nexus fit --vehicle quad --flight log.ulg --fit /quad/airframe.physics:mass motor.newton:kd\n\n",
    .takes = "--vehicle --scene --layer --catalog --library --set --dt --substeps",
    CLI_FLAGS(flags),
    .run = fit,
};
