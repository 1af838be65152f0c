#include "launch/plan_home.h"

#include "core/listener.h"
#include "launch/overrides.h"
#include "launch/registry/registry.h"
#include "model/prim_values.h"

#include <string.h>

#define ORIGIN "nexus:geodeticOrigin"

// Nearer than this, the vehicle takes off at the origin and flies to the plan's first item.
static const double FAR_METRES = 100;

static double metres_between(nx_geodetic origin, nx_geodetic place) {
    nx_geodetic step = nx_geodetic_at(origin, (double[]){1, -1, 0}); // a metre north and a metre east
    double north = (place.latitude - origin.latitude) / (step.latitude - origin.latitude);
    double east =
        remainder(place.longitude - origin.longitude, 360) / remainder(step.longitude - origin.longitude, 360);
    return nx_dvec_length((nx_dvec){north, east, place.altitude - origin.altitude});
}

static bool sets_origin(nx_model *model, const nx_launch *launch) {
    for (size_t i = 0; i < launch->set.count; i++) {
        nx_assignment to;
        if (nx_parse_assignment(model, "--set", "VALUE", launch->set.items[i], &to, NULL) == NX_OK &&
            strcmp(to.attribute, ORIGIN) == 0)
            return true;
    }
    return false;
}

typedef struct move {
    nx_geodetic to;
    double beyond; // m: a nearer origin stays
    const char *why;
} move;

static nx_status make_move(nx_model *model, const nx_launch *launch, move wanted, bool *moved, nx_error *error) {
    const double to[3] = {wanted.to.latitude, wanted.to.longitude, wanted.to.altitude};
    for (size_t i = 0; i < model->scene.prim_count; i++) {
        nx_prim *prim = model->scene.prims[i];
        const double *origin = nx_prim_numbers(prim, ORIGIN, 3);
        if (!origin || metres_between((nx_geodetic){origin[0], origin[1], origin[2]}, wanted.to) <= wanted.beyond)
            continue;
        if (sets_origin(model, launch)) {
            nx_tell(launch->listener, "%s the scene's origin, which stays where --set put it", wanted.why);
            continue;
        }
        nx_tell(launch->listener,
                "%s the scene's origin, so the origin moves there, as by --set %s." ORIGIN "=%.15g,%.15g,%.15g",
                wanted.why, prim->path, to[0], to[1], to[2]);
        NX_TRY(nx_put_numbers(model, prim, ORIGIN, "double3", to, 3, error));
        *moved = true;
    }
    return NX_OK;
}

nx_status nx_move_origin(nx_model *model, const nx_launch *launch, const nx_geodetic *recorded, bool *moved,
                         nx_error *error) {
    if (recorded)
        return make_move(model, launch, (move){*recorded, 0, "the controls were flown from a place other than"}, moved,
                         error);
    for (size_t row = 0; row < model->registry->count; row++) {
        const nx_component *component = model->registry->rows[row];
        for (size_t i = 0; i < model->vehicle.prim_count && component->planner; i++) {
            const char *path = nx_prim_text(model->vehicle.prims[i], component->planner->attribute, "");
            if (!*path || !nx_declares(model->vehicle.prims[i], component))
                continue;
            move home = {.beyond = FAR_METRES, .why = "the plan's home is far from"};
            NX_TRY(component->planner->read_home(path, &home.to, error));
            return make_move(model, launch, home, moved, error);
        }
    }
    return NX_OK;
}
