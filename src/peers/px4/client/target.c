// Where a script wants the vehicle, and whether PX4 says that it is there.
#include "peers/px4/client/client.h"
#include "peers/px4/items.h"

#include <math.h>

static const double FURTHEST = 1e6; // m

static void settle_origin(nx_px4_client *self) {
    if (self->target.kind != NX_POSITION_TARGET || self->target.has_origin || !self->state.located)
        return;
    self->target.has_origin = true;
    self->target.origin = self->state.place;
}

nx_geodetic nx_px4_place_at(const nx_px4_client *self, const double position[3]) {
    nx_geodetic place = nx_geodetic_at(self->target.origin, position);
    place.altitude = self->state.place.altitude - self->state.relative_altitude + position[2];
    return place;
}

static bool is_at_target(const nx_px4_client *self) {
    const nx_px4_target *target = &self->target;
    const nx_px4_state *state = &self->state;
    if (!target->kind || !state->located ||
        fabs(state->relative_altitude - target->position[2]) > self->options.altitude_tolerance)
        return false;
    if (target->kind == NX_ALTITUDE_TARGET)
        return state->landed_state == NX_PX4_IN_AIR;
    double gap[3];
    nx_px4_offset(state->place, nx_px4_place_at(self, target->position), gap);
    return hypot(gap[0], gap[1]) <= self->options.arrive_distance &&
           (isnan(target->yaw) || fabs(remainder(state->yaw - target->yaw, 2 * M_PI)) <= self->options.yaw_tolerance);
}

void nx_px4_tick_target(nx_px4_client *self) {
    settle_origin(self);
    self->state.at_target = is_at_target(self);
}

nx_status nx_px4_aim(nx_px4_client *self, const char *call, const double position[3], double yaw, nx_error *error) {
    if (!(hypot(hypot(position[0], position[1]), position[2]) <= FURTHEST) || isinf(yaw))
        return nx_fail(error, NX_INVALID,
                       "%s: (%g, %g, %g) with yaw %g is out of reach; give metres from the origin, within 1000 km, "
                       "and radians",
                       call, position[0], position[1], position[2], yaw);
    self->target.kind = NX_POSITION_TARGET;
    memcpy(self->target.position, position, sizeof self->target.position);
    self->target.yaw = remainder(yaw, 2 * M_PI);
    nx_px4_tick_target(self);
    return NX_OK;
}
