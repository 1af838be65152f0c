#include "launch/settings.h"

#include "launch/install.h"
#include "model/import.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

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

static nx_status check_files(const nx_launch *launch, nx_error *error) {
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
    if (launch->controls && (launch->controller || launch->waypoint_count || launch->repeat))
        return nx_fail(error, NX_INVALID,
                       "--controls: it flies in place of a controller and its mission; drop it, or drop %s",
                       launch->controller ? "--controller"
                       : launch->repeat   ? "--repeat"
                                          : "--waypoint");
    static const char *const starts[] = {"--start with X =", "--start with Y =", "--start with Z ="};
    for (int axis = 0; axis < 3 && launch->start; axis++)
        NX_TRY(check_range(starts[axis], launch->start[axis], axis == 2 ? 0 : -1e6, 1e6, error));
    NX_TRY(check_range("--dt", launch->dt, 1e-6, 0.1, error));
    NX_TRY(check_range("--substeps", launch->substeps, 1, 100, error));
    if (launch->max_steps != -1)
        NX_TRY(check_range("--max-steps", (double)launch->max_steps, 0, INT32_MAX, error));
    return check_range("--rtf", launch->rtf, 0, 1e9, error);
}

static nx_status check_machine(const nx_launch *launch, nx_error *error) {
    NX_TRY(check_range("--worlds", (double)launch->worlds, 1, INT32_MAX, error));
    NX_TRY(
        check_range("--first-world", (double)launch->first_world, 0, (double)(UINT32_MAX - launch->worlds + 1), error));
    if (launch->threads)
        NX_TRY(check_range("--threads", launch->threads, 1, 1024, error));
    if (launch->lanes != 0 && launch->lanes != 1 && launch->lanes != 8 && launch->lanes != 16)
        return nx_fail(error, NX_INVALID, "--lanes %d: there are no such lanes; give 1, 8 or 16", launch->lanes);
    return check_range("--device", launch->device, NX_DEVICE_AUTO, NX_DEVICE_CUDA, error);
}

nx_status nx_check_launch(const nx_launch *launch, nx_error *error) {
    NX_TRY(check_files(launch, error));
    NX_TRY(check_flight(launch, error));
    return check_machine(launch, error);
}

// ---- The model ----

typedef struct bundle {
    const char *flag, *folder, *names[2];
} bundle;

static const bundle VEHICLES = {"--vehicle", "vehicles", {"quad", "hexa"}};
static const bundle SCENES = {"--scene", "scenes", {"empty", "slalom"}};

static bool is_path(const char *text) { return strpbrk(text, "./") != NULL; }

static nx_status resolve(nx_arena *arena, const char *package_dir, const bundle *kind, const char **name,
                         nx_error *error) {
    if (is_path(*name))
        return NX_OK;
    for (size_t i = 0; i < NX_COUNT(kind->names); i++) {
        if (strcmp(*name, kind->names[i]) == 0) {
            *name = nx_arena_format(arena, "%s/assets/%s/%s.usda", package_dir, kind->folder, *name);
            return *name ? NX_OK : nx_out_of_memory(error);
        }
    }
    return nx_fail(error, NX_NOT_FOUND, "%s %s: nothing bundled has that name; give %s, %s, or the path of a USD file",
                   kind->flag, *name, kind->names[0], kind->names[1]);
}

nx_status nx_load_model(nx_arena *arena, const nx_launch *launch, nx_model *model, nx_error *error) {
    if (launch->model)
        return nx_model_open(model, launch->model, error);
    nx_import import = {launch->vehicle, launch->scene, launch->layers.items, launch->layers.count, NULL, NULL};
    NX_TRY(nx_cache_dir(arena, &import.cache_dir, error));
    NX_TRY(nx_package_dir(arena, &import.package_dir, error));
    NX_TRY(resolve(arena, import.package_dir, &VEHICLES, &import.vehicle, error));
    NX_TRY(resolve(arena, import.package_dir, &SCENES, &import.scene, error));
    return nx_model_import(model, &import, error);
}

static nx_status save_model(const nx_model *model, const char *path, nx_error *error) {
    // A slip of the fingers must not cost a user their vehicle.
    const char *suffix = strrchr(path, '.');
    if (suffix && strncasecmp(suffix, ".usd", 4) == 0)
        return nx_fail(error, NX_INVALID, "%s: a model file is no USD file; name it with .nxmodel", path);
    FILE *file = fopen(path, "wbe");
    bool written = file && fwrite(model->bytes, 1, model->size, file) == model->size;
    if (file && fclose(file) != 0)
        written = false;
    return written
               ? NX_OK
               : nx_fail(error, NX_SYSTEM, "%s: it cannot be written (%s); name another file", path, strerror(errno));
}

nx_status nx_write_model(const nx_launch *launch, const char *path, nx_error *error) {
    NX_TRY(check_files(launch, error));
    if (launch->model)
        return nx_fail(error, NX_INVALID, "--model: it is a model file already; copy it");
    nx_arena arena = {0};
    nx_model model = {0};
    nx_status status = nx_load_model(&arena, launch, &model, error);
    if (status == NX_OK)
        status = save_model(&model, path, error);
    nx_model_close(&model);
    nx_arena_free(&arena);
    return status;
}
