#include "launch/settings.h"

#include <arpa/inet.h>
#include <math.h>
#include <string.h>

const char *nx_version(void) { return NX_VERSION; }

nx_launch nx_launch_defaults(void) {
    return (nx_launch){.size = sizeof(nx_launch), .worlds = 1, .seed = 42, .dt = 0.004, .substeps = 1, .max_steps = -1};
}

int64_t nx_tick_ns(const nx_launch *launch) { return llround(launch->dt * 1e9); }

// ---- Checks ----

static nx_status check_range(const char *flag, double value, double low, double high, nx_error *error) {
    if (value >= low && value <= high)
        return NX_OK;
    return nx_fail(error, NX_INVALID, "%s %.10g: that is out of range; give a number from %.10g to %.10g", flag, value,
                   low, high);
}

nx_status nx_check_files(const nx_launch *launch, nx_error *error) {
    if (launch->size != sizeof *launch)
        return nx_fail(error, NX_INVALID,
                       "nx_launch: its size is not this library's; start from nx_launch_defaults(), "
                       "and compile against the headers of nexus " NX_VERSION);
    if (launch->model && (launch->vehicle || launch->scene || launch->layers.count))
        return nx_fail(
            error, NX_INVALID,
            "--model: it already holds a vehicle, a scene and their layers; drop --vehicle, --scene and --layer");
    if (!launch->model && !launch->vehicle)
        return nx_fail(error, NX_INVALID, "--vehicle is missing; give a USD file, or a bundled name such as quad");
    if (!launch->model && !launch->scene)
        return nx_fail(error, NX_INVALID, "--scene is missing; give a USD file, or a bundled name such as empty");
    return NX_OK;
}

static nx_status check_flight(const nx_launch *launch, nx_error *error) {
    if (launch->controls && (launch->controller || launch->waypoint_count || launch->plan || launch->repeat))
        return nx_fail(error, NX_INVALID,
                       "--controls: it flies in place of a controller and its mission; drop it, or drop %s",
                       launch->controller ? "--controller"
                       : launch->repeat   ? "--repeat"
                       : launch->plan     ? "--plan"
                                          : "--waypoint");
    bool has_mission = launch->waypoint_count || launch->plan || launch->repeat;
    if (launch->guidance && (launch->controls || (has_mission && strcmp(launch->guidance, "none") == 0)))
        return nx_fail(error, NX_INVALID, "--guidance %s: it does not go with %s; drop one of the two",
                       launch->guidance, launch->controls ? "--controls" : "a mission");
    if (launch->plan && (launch->waypoint_count || launch->repeat))
        return nx_fail(error, NX_INVALID, "--plan: it is the whole mission; drop it, or drop %s",
                       launch->repeat ? "--repeat" : "--waypoint");
    static const char *const starts[] = {"--start with X =", "--start with Y =", "--start with Z ="};
    for (int axis = 0; axis < 3 && launch->start; axis++)
        NX_TRY(check_range(starts[axis], launch->start[axis], -1e6, 1e6, error));
    NX_TRY(check_range("--dt", launch->dt, 1e-6, 0.1, error));
    NX_TRY(check_range("--substeps", launch->substeps, 1, 100, error));
    if (launch->max_steps != -1)
        NX_TRY(check_range("--max-steps", (double)launch->max_steps, 0, INT32_MAX, error));
    return launch->rtf == NX_RTF_AUTO || launch->rtf == 0 ? NX_OK
                                                          : check_range("--rtf", launch->rtf, 0.001, 1e9, error);
}

static nx_status check_machine(const nx_launch *launch, nx_error *error) {
    NX_TRY(check_range("--worlds", (double)launch->worlds, 1, INT32_MAX, error));
    NX_TRY(
        check_range("--first-world", (double)launch->first_world, 0, (double)(UINT32_MAX - launch->worlds + 1), error));
    NX_TRY(check_range("--first-episode", (double)launch->first_episode, 0, INT32_MAX, error));
    NX_TRY(check_range("--recorded-world", (double)launch->recorded_world, 0, (double)launch->worlds - 1, error));
    NX_TRY(check_range("keep_rows", (double)launch->keep_rows, -1, 1e15, error));
    if (launch->threads)
        NX_TRY(check_range("--threads", launch->threads, 1, 1024, error));
    if (launch->lanes != 0 && launch->lanes != 1 && launch->lanes != 8 && launch->lanes != 16)
        return nx_fail(error, NX_INVALID, "--lanes %d: there are no such lanes; give 1, 8 or 16", launch->lanes);
    if (launch->listen && inet_pton(AF_INET, launch->listen, &(struct in_addr){0}) != 1)
        return nx_fail(error, NX_INVALID,
                       "--listen %s: that is no IPv4 address; give one of this machine's, or 0.0.0.0", launch->listen);
    return check_range("--device", launch->device, NX_DEVICE_AUTO, NX_DEVICE_CUDA, error);
}

nx_status nx_check_launch(const nx_launch *launch, nx_error *error) {
    NX_TRY(nx_check_files(launch, error));
    NX_TRY(check_flight(launch, error));
    return check_machine(launch, error);
}
