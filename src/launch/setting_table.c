// A row for each member of nx_launch.
#include <nexus/settings.h>

#include <string.h>

#define ROW(member, its_kind, its_care, its_risk, its_flag, its_value, its_meaning, ...)                               \
    {.name = #member,                                                                                                  \
     .flag = its_flag,                                                                                                 \
     .kind = NX_SETTING_##its_kind,                                                                                    \
     .care = NX_CARE_##its_care,                                                                                       \
     .risk = NX_RISK_##its_risk,                                                                                       \
     .offset = offsetof(nx_launch, member),                                                                            \
     .size = sizeof(__typeof__(((nx_launch *)0)->member)),                                                             \
     .value = its_value,                                                                                               \
     .meaning = its_meaning,                                                                                           \
     __VA_ARGS__}
#define AT_LEAST(bound) .bounded = true, .least = (bound)

// clang-format off
static const nx_setting SETTINGS[] = {
    ROW(vehicle, USD, FLIGHT, NONE, "--vehicle", "V", "quad, another name that `nexus list` shows, or a USD file", .heading = "What flies"),
    ROW(scene, USD, FLIGHT, NONE, "--scene", "S", "empty, another name that it shows, or a USD file"),
    ROW(layers, FILES, FLIGHT, NONE, "--layer", "F", "a USD layer over both; a later one is stronger"),
    ROW(model, FILE, FLIGHT, NONE, "--model", "F", "a file from `nexus compose`, in place of those three"),
    ROW(receipt, FILE, LOCAL, NONE, "--receipt", "F", "fly that run again; fails if a file, pin or plugin differs"),
    ROW(catalog, FILE, LOCAL, CATALOG, "--catalog", "F", "default: the nearest nexus.catalog.yaml"),
    ROW(asset_cache, PLACE, LOCAL, WRITE, NULL, NULL, NULL),
    ROW(libraries, FILES, CONSENT, HARM, "--library", "F.so", "load components in C that are not installed"),
    ROW(set, TEXTS, FLIGHT, NONE, "--set", "/PRIM.ATTR=VALUE", "set an attribute"),
    ROW(live, TEXTS, FLIGHT, NONE, NULL, NULL, NULL),

    ROW(controller, TEXT, FLIGHT, NONE, "--controller", "NAME", "px4, pid, nmpc, mpc, or policy with --policy F [--trust-policy]", .heading = "The flight"),
    ROW(policy, POLICY, FLIGHT, NONE, "--policy", "F", NULL),
    ROW(trust_policy, SWITCH, CONSENT, HARM, "--trust-policy", NULL, NULL),
    ROW(estimator, TEXT, FLIGHT, NONE, "--estimator", "NAME|none", "replace its estimator: ground_truth, ekf"),
    ROW(guidance, TEXT, FLIGHT, NONE, "--guidance", "NAME|none", "replace its guidance: mission, min_snap, jerk_limited, external"),
    ROW(task, TEXT, FLIGHT, NONE, "--task", "NAME", "fly episodes of goto, track or race in place of a mission"),
    ROW(waypoints, POINTS, FLIGHT, NONE, "--waypoint", "X,Y,Z", "fly here, in metres, with Z up; --repeat goes round again"),
    ROW(repeat, SWITCH, FLIGHT, NONE, "--repeat", NULL, NULL),
    ROW(plan, FILE, FLIGHT, NONE, "--plan", "F.plan", "fly a QGroundControl plan under PX4"),
    ROW(controls, FILE, FLIGHT, NONE, "--controls", "F.csv", "play motor commands: columns t, u0, u1, ..."),
    ROW(start, POINT, FLIGHT, NONE, "--start", "X,Y,Z", "start here (default: on the ground at the origin)"),
    ROW(at, TEXTS, FLIGHT, NONE, "--at", "T:/PRIM.ATTR=VALUE", "change an attribute after T seconds"),
    ROW(max_steps, INT64, FLIGHT, NONE, "--max-steps", "N", "stop after N ticks", AT_LEAST(0)),
    ROW(dt, REAL, FLIGHT, NONE, "--dt", "S", "seconds a tick; --substeps N gives physics steps a tick"),
    ROW(substeps, INT, FLIGHT, NONE, "--substeps", "N", NULL),
    ROW(seed, UINT64, FLIGHT, NONE, "--seed", "N", "of the noise and of every other draw"),
    ROW(rtf, REAL, LOCAL, NONE, "--rtf", "X", "hold to X times real time; 0 is unpaced", AT_LEAST(0)),

    ROW(fakes, TEXTS, FLIGHT, NONE, "--fake", "PEER", "run the fake of a peer, such as px4_sitl", .heading = "Peers"),
    ROW(renderer, TEXT, FLIGHT, NONE, "--renderer", "NAME", "what draws the cameras' frames: builtin, or a peer such as blender"),
    ROW(pins, TEXTS, LOCAL, PROGRAM, "--pin", "PEER=REF", "what a peer runs, such as a built PX4 tree"),
    ROW(clean, SWITCH, CONSENT, HARM, "--clean", NULL, "empty what the peers keep between runs"),
    ROW(listen, TEXT, LOCAL, PORT, "--listen", "ADDRESS", "let other machines reach the links (default: loopback)"),

    ROW(worlds, INT64, FLIGHT, NONE, "--worlds", "N", "fly N independent copies", .heading = "Batches"),
    ROW(vary, TEXTS, FLIGHT, NONE, "--vary", "/PRIM.ATTR=LO:HI", "draw each world's true value from a range"),
    ROW(randomise, REAL, FLIGHT, NONE, "--randomise", "SHARE", "vary mass, inertia and thrust by up to this share", AT_LEAST(0)),
    ROW(first_world, INT64, FLIGHT, NONE, "--first-world", "K", "number the worlds from K, to fly one alone"),
    ROW(first_episode, INT64, FLIGHT, NONE, "--first-episode", "E", "fly them as after E resets"),
    ROW(device, DEVICE, LOCAL, NONE, "--device", "cpu|cuda|auto", "where they fly (default: auto)"),
    ROW(lanes, INT, LOCAL, NONE, "--lanes", "1|8|16", "worlds a SIMD vector, on --threads N (default: the fastest)", AT_LEAST(1)),
    ROW(threads, INT, LOCAL, NONE, "--threads", "N", NULL, AT_LEAST(1)),

    ROW(run_dir, PLACE, LOCAL, WRITE, "--run-dir", "D", "the folder for its files (default: a new one in the cache's logs/)", .heading = "Results"),
    ROW(record, SWITCH, LOCAL, NONE, "--record", NULL, "write world 0's histories there, as .npy files"),
    ROW(recorded_world, INT64, LOCAL, NONE, "--recorded-world", "I", "record that world in place of world 0"),
    ROW(keep_rows, INT64, LOCAL, NONE, NULL, NULL, NULL),
    ROW(log, SWITCH, LOCAL, NONE, "--log", NULL, "write nexus.rrd there, or to --rrd-out F, for `nexus view`"),
    ROW(rrd_out, PLACE, LOCAL, WRITE, "--rrd-out", "F", NULL),
    ROW(view, SWITCH, LOCAL, NONE, "--view", NULL, "watch it live, at real time; --debug shows axes"),
    ROW(debug, SWITCH, LOCAL, NONE, "--debug", NULL, NULL),
    ROW(profile, SWITCH, LOCAL, NONE, "--profile", NULL, "print each stage's time; --trace F writes a Chrome trace"),
    ROW(trace, PLACE, LOCAL, WRITE, "--trace", "F", NULL),
};
// clang-format on

const nx_setting *nx_settings(size_t *count) {
    *count = NX_COUNT(SETTINGS);
    return SETTINGS;
}

const nx_setting *nx_find_setting(const char *name) {
    for (size_t i = 0; i < NX_COUNT(SETTINGS); i++)
        if (strcmp(SETTINGS[i].name, name) == 0)
            return &SETTINGS[i];
    return NULL;
}
