// Where a vehicle starts in a scene with obstacles.
#include "physics/contact/parts.h"
#include "physics/limbs/tree.h"
#include "physics/obstacles/searches.h"

static nx_status refuse_start(const nx_searches *searches, int surface, nx_dvec at, nx_error *error) {
    return nx_fail(error, NX_INVALID,
                   "%s: the vehicle would start inside this obstacle, at (%g, %g, %g); give a --start that is above it "
                   "or beside it",
                   searches->obstacles.prims[surface], at.x, at.y, at.z);
}

static double vehicle_reach(const nx_searches *searches) {
    double reach = 0;
    for (const nx_pieces *each = searches->pieces; each < searches->pieces + searches->standing_limbs; each++)
        reach =
            fmax(reach, nx_dvec_length((nx_dvec){each->centre[0], each->centre[1], each->centre[2]}) + each->radius);
    return reach;
}

// On a slope the vehicle's uphill side touches first, so it comes down from the lowest height at which it is clear.
static nx_status lower_onto(const nx_searches *searches, nx_dquat attitude, nx_dvec *at, nx_error *error) {
    const int tries = 16;
    const double clear = 0.002; // m
    double step = vehicle_reach(searches) / tries, share;
    int first = 0;
    for (int i = 0; i <= tries; i++) {
        nx_dvec lift = {0, 0, clear + i * step}, from = nx_dvec_add(*at, lift);
        int surface = nx_sweep_vehicle(searches, from, attitude, nx_dvec_scale(lift, -1), &share);
        if (!surface || share > 0) {
            at->z += lift.z * (1 - share);
            return NX_OK;
        }
        first = first ? first : surface;
    }
    return refuse_start(searches, first, *at, error);
}

nx_status nx_start_among_obstacles(const nx_searches *searches, const nx_airframe *airframe, const double *wanted,
                                   nx_vehicle *vehicle, nx_error *error) {
    bool ground = searches->obstacles.ground;
    nx_dquat attitude = nx_dquat_load(vehicle->attitude);
    nx_dvec at = wanted ? nx_dvec_load(wanted) : (nx_dvec){0};
    double depth = nx_tree_depth(airframe, 0, vehicle->attitude), share;
    if (ground)
        at.z = fmax(at.z, 0);
    // A point may lie a hair under the surface that is meant. With a height of 0, a pad may stand on it.
    nx_dvec above = {at.x, at.y, at.z + (at.z == 0 ? fmax(depth, 0.002) : 0.002)};
    int around = nx_surface_around(searches, above);
    if (around)
        return refuse_start(searches, around, at, error);
    double floor = fmax(above.z - nx_drop_from(searches, above), ground ? 0 : -INFINITY);
    vehicle->in_the_air = at.z != 0 && at.z > floor + fmax(depth, 0) + 1e-3;
    int overlapped = vehicle->in_the_air ? nx_sweep_vehicle(searches, at, attitude, (nx_dvec){0}, &share) : 0;
    nx_dvec standing = {at.x, at.y, floor + depth};
    if (overlapped) {
        // Over a slope, it stands level a little higher than on the flat.
        if (isinf(floor) || lower_onto(searches, attitude, &standing, error) != NX_OK || standing.z < at.z)
            return refuse_start(searches, overlapped, at, error);
        vehicle->in_the_air = false;
    } else if (!vehicle->in_the_air) {
        if (isinf(floor))
            return nx_fail(error, NX_INVALID,
                           "--start: no surface lies under (%g, %g, 0), and the scene has no endless ground; give a "
                           "point on or above its terrain",
                           at.x, at.y);
        NX_TRY(lower_onto(searches, attitude, &standing, error));
    }
    nx_dvec_store(vehicle->start, vehicle->in_the_air ? at : standing);
    return NX_OK;
}
