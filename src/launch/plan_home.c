#include "launch/plan_home.h"

#include "core/listener.h"
#include "model/prim_values.h"

#include <nexus/px4.h>

#define ORIGIN "nexus:geodeticOrigin"

// Nearer than this, the vehicle takes off at the origin and flies to the plan's first item.
static const double FAR_METRES = 100;

static double metres_between(nx_geodetic origin, nx_geodetic place) {
    nx_geodetic step = nx_geodetic_at(origin, (double[]){1, -1, 0}); // a metre north and a metre east
    double north = (place.latitude - origin.latitude) / (step.latitude - origin.latitude);
    double east = remainder(place.longitude - origin.longitude, 360) / remainder(step.longitude - origin.longitude, 360);
    return nx_dvec_length((nx_dvec){north, east, place.altitude - origin.altitude});
}

static nx_status move_origin(nx_model *model, nx_geodetic home, nx_listener listener, nx_error *error) {
    for (size_t i = 0; i < model->scene.prim_count; i++) {
        nx_prim *prim = model->scene.prims[i];
        const double *origin = nx_prim_numbers(prim, ORIGIN, 3);
        if (!origin || metres_between((nx_geodetic){origin[0], origin[1], origin[2]}, home) <= FAR_METRES)
            continue;
        nx_tell(listener, "the plan's home is far from the scene's origin, so the origin moves there, as by --set %s." ORIGIN "=%.15g,%.15g,%.15g",
            prim->path, home.latitude, home.longitude, home.altitude);
        NX_TRY(nx_put_numbers(model, prim, ORIGIN, "double3", (double[]){home.latitude, home.longitude, home.altitude}, 3, error));
    }
    return NX_OK;
}

nx_status nx_move_origin_to_plan(nx_model *model, nx_listener listener, nx_error *error) {
    for (size_t i = 0; i < model->vehicle.prim_count; i++) {
        const char *path = nx_prim_text(model->vehicle.prims[i], "nexus:plan", "");
        if (!*path)
            continue;
        nx_px4_plan plan;
        NX_TRY(nx_px4_read_plan(path, &plan, error));
        nx_geodetic home = plan.home;
        nx_px4_free_plan(&plan);
        NX_TRY(move_origin(model, home, listener, error));
    }
    return NX_OK;
}
