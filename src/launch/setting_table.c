// A row for each member of nx_launch.
#include <nexus/settings.h>

#include <string.h>

#define ROW(member, its_kind, its_care, its_flag, its_value, its_meaning, ...)                                         \
    {.name = #member,                                                                                                  \
     .flag = its_flag,                                                                                                 \
     .kind = NX_SETTING_##its_kind,                                                                                    \
     .care = NX_CARE_##its_care,                                                                                       \
     .offset = offsetof(nx_launch, member),                                                                            \
     .size = sizeof(__typeof__(((nx_launch *)0)->member)),                                                             \
     .value = its_value,                                                                                               \
     .meaning = its_meaning,                                                                                           \
     __VA_ARGS__}
#define AT_LEAST(bound) .bounded = true, .least = (bound)

// clang-format off
static const nx_setting SETTINGS[] = {
    ROW(vehicle, USD, FLIGHT, "--vehicle", "V", "quad, another name that `nexus list` shows, or a USD file", .heading = "What flies"),
    ROW(scene, USD, FLIGHT, "--scene", "S", "empty, another name that it shows, or a USD file"),
    ROW(layers, FILES, FLIGHT, "--layer", "F", "a USD layer over both; a later one is stronger"),
    ROW(model, FILE, FLIGHT, "--model", "F", "a file from `nexus compose`, in place of those three"),
    ROW(receipt, FILE, LOCAL, "--receipt", "F", "fly that run again; fails if a file, pin or plugin differs"),
    ROW(catalog, FILE, LOCAL, "--catalog", "F", "default: the nearest nexus.catalog.yaml"),
    ROW(asset_cache, PLACE, LOCAL, NULL, NULL, NULL),
    ROW(libraries, FILES, CONSENT, "--library", "F.so", "load components in C that are not installed"),
    ROW(set, TEXTS, FLIGHT, "--set", "/PRIM.ATTR=VALUE", "set an attribute"),
    ROW(live, TEXTS, FLIGHT, NULL, NULL, NULL),

    ROW(controller, TEXT, FLIGHT, "--controller", "NAME", "px4, pid, nmpc, mpc, or policy with --policy F [--trust-policy]", .heading = "The flight"),
    ROW(policy, POLICY, FLIGHT, "--policy", "F", NULL),
    ROW(trust_policy, SWITCH, CONSENT, "--trust-policy", NULL, NULL),
    ROW(estimator, TEXT, FLIGHT, "--estimator", "NAME|none", "replace its estimator: ground_truth, ekf"),
    ROW(guidance, TEXT, FLIGHT, "--guidance", "NAME|none", "replace its guidance: mission, min_snap, jerk_limited, external"),
    ROW(task, TEXT, FLIGHT, "--task", "NAME", "fly episodes of goto, track or race in place of a mission"),
    ROW(waypoints, POINTS, FLIGHT, "--waypoint", "X,Y,Z", "fly here, in metres, with Z up; --repeat goes round again"),
    ROW(repeat, SWITCH, FLIGHT, "--repeat", NULL, NULL),
    ROW(plan, FILE, FLIGHT, "--plan", "F.plan", "fly a QGroundControl plan under PX4"),
    ROW(controls, FILE, FLIGHT, "--controls", "F.csv", "play motor commands: columns t, u0, u1, ..."),
    ROW(start, POINT, FLIGHT, "--start", "X,Y,Z", "start here (default: on the ground at the origin)"),
    ROW(at, TEXTS, FLIGHT, "--at", "T:/PRIM.ATTR=VALUE", "change an attribute after T seconds"),
    ROW(max_steps, INT64, FLIGHT, "--max-steps", "N", "stop after N ticks", AT_LEAST(0)),
    ROW(dt, REAL, FLIGHT, "--dt", "S", "seconds a tick; --substeps N gives physics steps a tick"),
    ROW(substeps, INT, FLIGHT, "--substeps", "N", NULL),
    ROW(seed, UINT64, FLIGHT, "--seed", "N", "of the noise and of every other draw"),
    ROW(rtf, REAL, LOCAL, "--rtf", "X", "hold to X times real time; 0 is unpaced", AT_LEAST(0)),

    ROW(fakes, TEXTS, FLIGHT, "--fake", "PEER", "run the fake of a peer, such as px4_sitl", .heading = "Peers"),
    ROW(renderer, TEXT, FLIGHT, "--renderer", "NAME", "what draws the cameras' frames: builtin, or a peer such as blender"),
    ROW(pins, TEXTS, LOCAL, "--pin", "PEER=REF", "what a peer runs, such as a built PX4 tree"),
    ROW(clean, SWITCH, CONSENT, "--clean", NULL, "empty what the peers keep between runs"),
    ROW(listen, TEXT, LOCAL, "--listen", "ADDRESS", "let other machines reach the links (default: loopback)"),

    ROW(worlds, INT64, FLIGHT, "--worlds", "N", "fly N independent copies", .heading = "Batches"),
    ROW(vary, TEXTS, FLIGHT, "--vary", "/PRIM.ATTR=LO:HI", "draw each world's true value from a range"),
    ROW(randomise, REAL, FLIGHT, "--randomise", "SHARE", "vary mass, inertia and thrust by up to this share", AT_LEAST(0)),
    ROW(first_world, INT64, FLIGHT, "--first-world", "K", "number the worlds from K, to fly one alone"),
    ROW(first_episode, INT64, FLIGHT, "--first-episode", "E", "fly them as after E resets"),
    ROW(device, DEVICE, LOCAL, "--device", "cpu|cuda|auto", "where they fly (default: auto)"),
    ROW(lanes, INT, LOCAL, "--lanes", "1|8|16", "worlds a SIMD vector, on --threads N (default: the fastest)", AT_LEAST(1)),
    ROW(threads, INT, LOCAL, "--threads", "N", NULL, AT_LEAST(1)),

    ROW(run_dir, PLACE, LOCAL, "--run-dir", "D", "the folder for its files (default: a new one in the cache's logs/)", .heading = "Results"),
    ROW(record, SWITCH, LOCAL, "--record", NULL, "write world 0's histories there, as .npy files"),
    ROW(recorded_world, INT64, LOCAL, "--recorded-world", "I", "record that world in place of world 0"),
    ROW(keep_rows, INT64, LOCAL, NULL, NULL, NULL),
    ROW(log, SWITCH, LOCAL, "--log", NULL, "write nexus.rrd there, or to --rrd-out F, for `nexus view`"),
    ROW(rrd_out, PLACE, LOCAL, "--rrd-out", "F", NULL),
    ROW(view, SWITCH, LOCAL, "--view", NULL, "watch it live, at real time; --debug shows axes"),
    ROW(debug, SWITCH, LOCAL, "--debug", NULL, NULL),
    ROW(profile, SWITCH, LOCAL, "--profile", NULL, "print each stage's time; --trace F writes a Chrome trace"),
    ROW(trace, PLACE, LOCAL, "--trace", "F", NULL),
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
