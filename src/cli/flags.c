// The flags of `nexus run`.
#include "cli/flags.h"

#define FLAG(flag, its_value, its_kind, member, text)                                                                  \
    CLI_FLAG_OF(flag, its_value, its_kind, text), .offset = offsetof(cli_options, member)

const cli_flag cli_launch_flags[] = {
    {FLAG("--vehicle", "V", CLI_TEXT, launch.vehicle, "quad, hexa, a name from your catalog, or a USD file"),
     .heading = "What flies"},
    {FLAG("--scene", "S", CLI_TEXT, launch.scene, "empty, slalom, a name from your catalog, or a USD file")},
    {FLAG("--layer", "F", CLI_TEXTS, launch.layers, "a USD layer over both; a later one is stronger")},
    {FLAG("--model", "F", CLI_TEXT, launch.model, "a file from `nexus compose`, in place of those three")},
    {FLAG("--catalog", "F", CLI_TEXT, launch.catalog, "default: the nearest nexus.catalog.yaml")},
    {FLAG("--library", "F.so", CLI_TEXTS, launch.libraries, "load components in C that are not installed")},
    {FLAG("--set", "/PRIM.ATTR=VALUE", CLI_TEXTS, launch.set, "set an attribute")},

    {FLAG("--controller", "NAME", CLI_TEXT, launch.controller, "replace the vehicle's controller: px4, pid, nmpc, mpc"),
     .heading = "The flight"},
    {FLAG("--estimator", "NAME|none", CLI_TEXT, launch.estimator, "and its estimator: ground_truth, ekf")},
    {FLAG("--guidance", "NAME|none", CLI_TEXT, launch.guidance,
          "and its guidance: mission, min_snap, jerk_limited, external")},
    {FLAG("--waypoint", "X,Y,Z", CLI_WAYPOINT, launch.waypoints,
          "fly here, in metres, with Z up; --repeat goes round again")},
    {FLAG("--repeat", NULL, CLI_SWITCH, launch.repeat, NULL)},
    {FLAG("--plan", "F.plan", CLI_TEXT, launch.plan, "fly a QGroundControl plan under PX4")},
    {FLAG("--controls", "F.csv", CLI_TEXT, launch.controls, "play motor commands: columns t, u0, u1, ...")},
    {FLAG("--start", "X,Y,Z", CLI_START, launch.start, "start here (default: on the ground at the origin)")},
    {FLAG("--at", "T:/PRIM.ATTR=VALUE", CLI_TEXTS, launch.at, "change an attribute after T seconds")},
    {FLAG("--max-steps", "N", CLI_INT64, launch.max_steps, "stop after N ticks"), CLI_AT_LEAST(0)},
    {FLAG("--dt", "S", CLI_REAL, launch.dt, "seconds a tick; --substeps N gives physics steps a tick")},
    {FLAG("--substeps", "N", CLI_INT, launch.substeps, NULL)},
    {FLAG("--seed", "N", CLI_UINT64, launch.seed, "of the noise and of --vary")},
    {FLAG("--rtf", "X", CLI_REAL, launch.rtf, "hold to X times real time; 0 is unpaced"), CLI_AT_LEAST(0)},
    {FLAG("--solver", "mujoco|semi_implicit|featherstone", CLI_CHOICE, solver, NULL)},

    {FLAG("--fake", "PEER", CLI_TEXTS, launch.fakes, "run the fake of a peer, such as px4_sitl"), .heading = "Peers"},
    {FLAG("--clean", NULL, CLI_SWITCH, launch.clean, "empty what the peers keep between runs")},
    {FLAG("--listen", "ADDRESS", CLI_TEXT, launch.listen, "let other machines reach the links (default: loopback)")},

    {FLAG("--worlds", "N", CLI_INT64, launch.worlds, "fly N independent copies"), .heading = "Batches"},
    {FLAG("--vary", "/PRIM.ATTR=LO:HI", CLI_TEXTS, launch.vary, "draw each world's true value from a range")},
    {FLAG("--first-world", "K", CLI_INT64, launch.first_world, "number the worlds from K, to fly one alone")},
    {FLAG("--first-episode", "E", CLI_INT64, launch.first_episode, NULL)},
    {FLAG("--device", "cpu|cuda|auto", CLI_DEVICE, launch.device, "where they fly (default: auto)")},
    {FLAG("--lanes", "1|8|16", CLI_INT, launch.lanes, "worlds a SIMD vector, on --threads N (default: the fastest)"),
     CLI_AT_LEAST(1)},
    {FLAG("--threads", "N", CLI_INT, launch.threads, NULL), CLI_AT_LEAST(1)},

    {FLAG("--run-dir", "D", CLI_TEXT, launch.run_dir, "a new or empty folder (default: in the cache's logs/)"),
     .heading = "Results"},
    {FLAG("--record", NULL, CLI_SWITCH, launch.record, "write world 0's histories there, as .npy files")},
    {FLAG("--recorded-world", "I", CLI_INT64, launch.recorded_world, NULL)},
    {FLAG("--log", NULL, CLI_SWITCH, launch.log, "write nexus.rrd there, or to --rrd-out F, for `nexus view`")},
    {FLAG("--rrd-out", "F", CLI_TEXT, launch.rrd_out, NULL)},
    {FLAG("--view", NULL, CLI_SWITCH, launch.view, "watch it live, at real time; --debug shows axes")},
    {FLAG("--debug", NULL, CLI_SWITCH, launch.debug, NULL)},
    {FLAG("--stats-json", "F", CLI_TEXT, stats_json, "write the run's figures as JSON")},
    {FLAG("--profile", NULL, CLI_SWITCH, launch.profile, "print each stage's time; --trace F writes a Chrome trace")},
    {FLAG("--trace", "F", CLI_TEXT, launch.trace, NULL)},
    {.name = "--benchmark", .kind = CLI_UNAVAILABLE},

    // Every command takes these.
    {FLAG("--help", NULL, CLI_SWITCH, help, NULL)},
    {FLAG("-h", NULL, CLI_SWITCH, help, NULL)},
    {FLAG("--version", NULL, CLI_SWITCH, version, NULL)},
};
const size_t cli_launch_flag_count = NX_COUNT(cli_launch_flags);
