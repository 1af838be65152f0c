// Mission guidance: it gives each waypoint as the setpoint until the vehicle is near it, and ends the flight.
#include "mission.h"

NX_KERNEL(begin_mission, mission) { aim_at_waypoint(self, nx_is_zero(self->state->index)); }

NX_KERNEL(fence_mission, mission) { nx_guard_fence(&self->attributes->fence, self->pose, self->world); }

NX_KERNEL(watch_mission, mission) { watch_progress(self); }

NX_KERNEL(advance_mission, mission) {
    progress now = measure(self);
    end_if_over(self, now);
    nx_mask arrived = approach_goal(self, now);
    *self->reached = nx_int_add(*self->reached, nx_flag(arrived));
    aim_at_waypoint(self, take_next_goal(self, arrived));
}

#if NX_HOST
#include <nexus/vehicle.h>

#include <math.h>

nx_status nx_build_mission(void *instance, const nx_build *build) {
    mission *self = instance;
    const double *start = build->vehicle->start;
    const double hover[1][3] = {{start[0], start[1], build->vehicle->in_the_air ? start[2] : 2}};
    nx_points plan = self->authored.count ? self->authored : (nx_points){hover, 1};
    if (plan.count > MOST_WAYPOINTS)
        return nx_fail(build->error, NX_INVALID, "%s.nexus:waypoints (--waypoint): %zu are too many; give at most %d",
                       build->prim, plan.count, MOST_WAYPOINTS);
    for (size_t i = 0; i < plan.count; i++) {
        const double *point = plan.points[i];
        if (point[2] < 0 || fabs(point[0]) > 1e6 || fabs(point[1]) > 1e6 || point[2] > 1e6)
            return nx_fail(build->error, NX_INVALID,
                           "%s.nexus:waypoints (--waypoint): the mission can't finish, as (%g, %g, %g) is %s",
                           build->prim, point[0], point[1], point[2],
                           point[2] < 0 ? "below the ground; z points up, and z = 0 lands"
                                        : "over 1000 km away; give metres from the scene's origin");
        for (int axis = 0; axis < 3; axis++)
            self->goals[i][axis] = (float)point[axis];
    }
    mission_attributes *values = build->attributes;
    if (isnan(values->settle_time))
        values->settle_time = values->final_hold < 2 ? 0 : 60;
    // With nowhere to go, it hovers for all the steps that were asked for.
    self->stays = plan.count == 1 && (self->repeat || (!self->authored.count && build->max_steps >= 0));
    self->count = (int)plan.count;
    self->tick = (float)build->tick;
    self->standing_height = (float)build->vehicle->standing_height;
    return nx_check_fence(&values->fence, build);
}

static const nx_attribute attributes[] = {MISSION_ATTRIBUTES};
static const nx_port ports[] = {{NX_ATTRIBUTES(mission, attributes)}, MISSION_PORTS};
static const nx_stage stages[] = {
    {.name = "begin", .kernel = &begin_mission, .phase = NX_RESET},
    {.name = "fence", .kernel = &fence_mission, .features = NX_FENCED},
    {.name = "watch", .kernel = &watch_mission},
    {.name = "advance", .kernel = &advance_mission, .when = "due"},
};
const nx_component nx_mission = {
    .schema = "NexusMissionAPI",
    .name = "mission",
    .applies_to = "Scope",
    .meaning = "Flies waypoints in turn. A vehicle whose controller needs a setpoint, and which declares no guidance, "
               "gets one as Guidance.",
    .role = NX_ROLE_GUIDANCE,
    .size = sizeof(mission),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = nx_build_mission,
};
#endif
