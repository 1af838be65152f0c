#include "cli/flags.h"

enum { RUN = 1 << CLI_RUN, COMPOSE = 1 << CLI_COMPOSE, SCHEMAS = 1 << CLI_SCHEMAS, DOCTOR = 1 << CLI_DOCTOR };
enum { NEW = 1 << CLI_NEW, CONFIG = 1 << CLI_CONFIG, DESCRIBE = 1 << CLI_DESCRIBE, FIT = 1 << CLI_FIT };
enum { ALL = (1 << CLI_COMMANDS) - 1 };

#define FLAG(flag, its_value, its_kind, member, taken_by, text)                                                        \
    .name = (flag), .value = (its_value), .kind = (its_kind), .offset = offsetof(cli_options, member),                 \
    .commands = (taken_by), .meaning = (text)
#define AT_LEAST(bound) .bounded = true, .least = (bound)
#define UNAVAILABLE(flag) .name = (flag), .kind = CLI_UNAVAILABLE, .commands = RUN

const cli_flag cli_flags[] = {
    {FLAG("--vehicle", "V", CLI_TEXT, launch.vehicle, RUN | FIT | DESCRIBE | COMPOSE,
          "quad, hexa, a name from your catalog, or a USD file"),
     .heading = "What flies"},
    {FLAG("--scene", "S", CLI_TEXT, launch.scene, RUN | FIT | DESCRIBE | COMPOSE,
          "empty, slalom, a name from your catalog, or a USD file")},
    {FLAG("--layer", "F", CLI_TEXTS, launch.layers, RUN | FIT | DESCRIBE | COMPOSE,
          "a USD layer over both; a later one is stronger")},
    {FLAG("--model", "F", CLI_TEXT, launch.model, RUN | DESCRIBE,
          "a file from `nexus compose`, in place of those three")},
    {FLAG("--catalog", "F", CLI_TEXT, launch.catalog, RUN | FIT | DESCRIBE | COMPOSE | DOCTOR,
          "default: the nearest nexus.catalog.yaml")},
    {FLAG("--library", "F.so", CLI_TEXTS, launch.libraries, RUN | FIT | DESCRIBE,
          "load components in C that are not installed")},
    {FLAG("--set", "/PRIM.ATTR=VALUE", CLI_TEXTS, launch.set, RUN | FIT | DESCRIBE, "set an attribute")},

    {FLAG("--controller", "NAME", CLI_TEXT, launch.controller, RUN | DESCRIBE,
          "replace the vehicle's controller: px4, pid, nmpc, mpc"),
     .heading = "The flight"},
    {FLAG("--estimator", "NAME|none", CLI_TEXT, launch.estimator, RUN | DESCRIBE,
          "and its estimator: ground_truth, ekf")},
    {FLAG("--guidance", "NAME|none", CLI_TEXT, launch.guidance, RUN | DESCRIBE,
          "and its guidance: mission, min_snap, jerk_limited, external")},
    {FLAG("--waypoint", "X,Y,Z", CLI_WAYPOINT, launch.waypoints, RUN,
          "fly here, in metres, with Z up; --repeat goes round again")},
    {FLAG("--repeat", NULL, CLI_SWITCH, launch.repeat, RUN, NULL)},
    {FLAG("--plan", "F.plan", CLI_TEXT, launch.plan, RUN, "fly a QGroundControl plan under PX4")},
    {FLAG("--controls", "F.csv", CLI_TEXT, launch.controls, RUN, "play motor commands: columns t, u0, u1, ...")},
    {FLAG("--start", "X,Y,Z", CLI_START, launch.start, RUN, "start here (default: on the ground at the origin)")},
    {FLAG("--at", "T:/PRIM.ATTR=VALUE", CLI_TEXTS, launch.at, RUN, "change an attribute after T seconds")},
    {FLAG("--max-steps", "N", CLI_INT64, launch.max_steps, RUN, "stop after N ticks"), AT_LEAST(0)},
    {FLAG("--dt", "S", CLI_REAL, launch.dt, RUN | FIT, "seconds a tick; --substeps N gives physics steps a tick")},
    {FLAG("--substeps", "N", CLI_INT, launch.substeps, RUN | FIT, NULL)},
    {FLAG("--seed", "N", CLI_UINT64, launch.seed, RUN, "of the noise and of --vary")},
    {FLAG("--rtf", "X", CLI_REAL, launch.rtf, RUN, "hold to X times real time; 0 is unpaced"), AT_LEAST(0)},
    {FLAG("--solver", "mujoco|semi_implicit|featherstone", CLI_CHOICE, solver, RUN, NULL)},

    {FLAG("--fake", "PEER", CLI_TEXTS, launch.fakes, RUN, "run the fake of a peer, such as px4_sitl"),
     .heading = "Peers"},
    {FLAG("--clean", NULL, CLI_SWITCH, launch.clean, RUN, "empty what the peers keep between runs")},
    {FLAG("--listen", "ADDRESS", CLI_TEXT, launch.listen, RUN,
          "let other machines reach the links (default: loopback)")},

    {FLAG("--worlds", "N", CLI_INT64, launch.worlds, RUN, "fly N independent copies"), .heading = "Batches"},
    {FLAG("--vary", "/PRIM.ATTR=LO:HI", CLI_TEXTS, launch.vary, RUN, "draw each world's true value from a range")},
    {FLAG("--first-world", "K", CLI_INT64, launch.first_world, RUN, "number the worlds from K, to fly one alone")},
    {FLAG("--first-episode", "E", CLI_INT64, launch.first_episode, RUN, NULL)},
    {FLAG("--device", "cpu|cuda|auto", CLI_DEVICE, launch.device, RUN, "where they fly (default: auto)")},
    {FLAG("--lanes", "1|8|16", CLI_INT, launch.lanes, RUN,
          "worlds a SIMD vector, on --threads N (default: the fastest)"),
     AT_LEAST(1)},
    {FLAG("--threads", "N", CLI_INT, launch.threads, RUN, NULL), AT_LEAST(1)},

    {FLAG("--run-dir", "D", CLI_TEXT, launch.run_dir, RUN, "a new or empty folder (default: in the cache's logs/)"),
     .heading = "Results"},
    {FLAG("--record", NULL, CLI_SWITCH, launch.record, RUN, "write world 0's histories there, as .npy files")},
    {FLAG("--recorded-world", "I", CLI_INT64, launch.recorded_world, RUN, NULL)},
    {FLAG("--log", NULL, CLI_SWITCH, launch.log, RUN, "write nexus.rrd there, or to --rrd-out F, for `nexus view`")},
    {FLAG("--rrd-out", "F", CLI_TEXT, launch.rrd_out, RUN, NULL)},
    {FLAG("--view", NULL, CLI_SWITCH, launch.view, RUN, "watch it live, at real time; --debug shows axes")},
    {FLAG("--debug", NULL, CLI_SWITCH, launch.debug, RUN, NULL)},
    {FLAG("--stats-json", "F", CLI_TEXT, stats_json, RUN, "write the run's figures as JSON")},
    {FLAG("--profile", NULL, CLI_SWITCH, launch.profile, RUN,
          "print each stage's time; --trace F writes a Chrome trace")},
    {FLAG("--trace", "F", CLI_TEXT, launch.trace, RUN, NULL)},
    {FLAG("-o", "F", CLI_TEXT, output, COMPOSE, "the model file to write")},
    {FLAG("--flight", "F", CLI_TEXT, flight, FIT, "a PX4 ULog, or a CSV file")},
    {FLAG("--fit", "/PRIM.ATTR", CLI_TEXTS, fitted, FIT, "what to fit; all that a * matches share one value")},
    {FLAG("--from", "S", CLI_REAL, from, FIT, "start at this time of the log; --to S ends there")},
    {FLAG("--to", "S", CLI_REAL, to, FIT, NULL)},
    {FLAG("--window", "S", CLI_REAL, window, FIT, "seconds a window (default: 0.4)")},
    {FLAG("-o", "F.usda", CLI_TEXT, output, FIT, "the new layer to write (default: fit.usda, or the next free name)")},
    {FLAG("--plugin", "DIR", CLI_TEXT, plugin, SCHEMAS, "write the OpenUSD schema plugin into DIR instead")},
    {FLAG("--library", "F.so", CLI_TEXT, library, SCHEMAS, "describe its components, in place of the shipped ones")},
    {FLAG("--python", NULL, CLI_SWITCH, python, NEW, "a controller in Python, in place of a sensor in C")},
    {FLAG("--cmake-dir", NULL, CLI_SWITCH, cmake_dir, CONFIG, "the folder for CMake's nexus_DIR instead")},
    {FLAG("--pkg-config-dir", NULL, CLI_SWITCH, pkg_config_dir, CONFIG, "the folder for PKG_CONFIG_PATH instead")},

    // With no meaning, the help leaves a flag out of its list.
    {FLAG("--help", NULL, CLI_SWITCH, help, ALL, NULL)},
    {FLAG("-h", NULL, CLI_SWITCH, help, ALL, NULL)},
    {FLAG("--version", NULL, CLI_SWITCH, version, ALL, NULL)},
    {UNAVAILABLE("--benchmark")},
};
const size_t cli_flag_count = NX_COUNT(cli_flags);
_Static_assert(NX_COUNT(cli_flags) <= CLI_MOST_FLAGS, "raise CLI_MOST_FLAGS");

const char *const cli_command_names[CLI_COMMANDS] = {"run",    "compose", "schemas",  "doctor", "new",
                                                     "config", "view",    "describe", "fit"};

static const char *const USAGES[CLI_COMMANDS] = {
    [CLI_RUN] = "Fly a drone that a USD file describes, in one world or in many.\n\n"
                "Usage: nexus [run] --vehicle V --scene S [flags]\n"
                "       nexus view|describe|fit|compose|schemas|doctor|new|config [--help], or nexus --version\n\n"
                "Example:\n"
                "  nexus run --vehicle quad --scene empty --controller pid --waypoint 0,0,2 --waypoint 3,0,2\n",
    [CLI_COMPOSE] = "Compose USD files into one model file, which `nexus run --model` flies with no Python.\n\n"
                    "Usage: nexus compose --vehicle V --scene S [--layer F]... -o F\n\n"
                    "Example:\n"
                    "  nexus compose --vehicle quad --scene empty -o quad.nxmodel\n\n",
    [CLI_DESCRIBE] = "List each attribute's path, value, unit and meaning, or those with WORD in their path.\n"
                     "--set takes any of them. --at and --vary take those that are not fixed.\n\n"
                     "Usage: nexus describe [WORD] --vehicle V [flags]\n\n"
                     "Example:\n"
                     "  nexus describe gps --vehicle quad\n\n",
    [CLI_FIT] = "Fit a vehicle's attributes to a logged flight, and write them as a layer.\n\n"
                "Usage: nexus fit --vehicle V --flight F --fit /PRIM.ATTR... [flags]\n\n"
                "Example:\n"
                "  nexus fit --vehicle quad --flight log.ulg --fit /quad/airframe.physics:mass motor.newton:kd\n\n",
    [CLI_DOCTOR] = "Report what this machine has: CPU lanes, a GPU, PX4 and a container engine.\n\n"
                   "Usage: nexus doctor [--catalog F]\n\n"
                   "Example:\n"
                   "  nexus doctor\n\n",
    [CLI_NEW] = "Write a package with a working component of your own into the new folder NAME.\n\n"
                "Usage: nexus new component NAME [--python]\n\n"
                "Example:\n"
                "  nexus new component pitot && pip install ./pitot\n\n",
    [CLI_CONFIG] = "Print the folder that holds nexus's include/, lib/ and bin/.\n\n"
                   "Usage: nexus config [--cmake-dir] [--pkg-config-dir]\n\n"
                   "Example:\n"
                   "  nexus config --cmake-dir\n\n",
    [CLI_VIEW] = "Open the viewer on a run that flew with --log or --record: its folder, or else the latest.\n\n"
                 "Usage: nexus view [RUN]\n\n"
                 "Example:\n"
                 "  nexus view\n\n",
    [CLI_SCHEMAS] = "Print every schema's attributes and signals, in Markdown.\n\n"
                    "Usage: nexus schemas [--library F.so] [--plugin DIR]\n\n"
                    "Example:\n"
                    "  nexus schemas | less\n\n",
};

void cli_print_help(FILE *stream, cli_command command) {
    enum { MEANING_COLUMN = 32 };
    fputs(USAGES[command], stream);
    for (const cli_flag *flag = cli_flags; flag < cli_flags + cli_flag_count; flag++) {
        if (!flag->meaning || !cli_takes(command, flag))
            continue;
        if (flag->heading && command == CLI_RUN)
            fprintf(stream, "\n%s:\n", flag->heading);
        int width =
            fprintf(stream, "  %s %s%s", flag->name, flag->value ? flag->value : "", cli_repeats(flag) ? " ..." : "");
        if (width >= MEANING_COLUMN) {
            fputc('\n', stream);
            width = 0;
        }
        fprintf(stream, "%*s  %s\n", MEANING_COLUMN - 1 - width, "", flag->meaning);
    }
}
