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

#define FARTHEST 1e6 // m

static float cast(const nx_obstacles *terrain, const double over[3], float height, float up, float range) {
    return nx_cast_ray(terrain, nx_vec((float)over[0], (float)over[1], height), nx_vec(0, 0, up), range).distance;
}

// A waypoint that is in a solid, under all terrain or on a floor with no headroom lands on the first surface above it.
float nx_ground_at(const nx_build *build, const double waypoint[3]) {
    const nx_obstacles *terrain = nx_terrain_of(build);
    if (!terrain)
        return 0;
    float standing = (float)build->vehicle->standing_height, headroom = 2 * (standing + APPROACH_HEIGHT);
    float rise = 0;
    while (rise < FARTHEST) {
        float height = (float)waypoint[2] + rise, drop = cast(terrain, waypoint, height, -1, 4 * FARTHEST);
        float ground = height - drop;
        if (drop > 0 && drop < 4 * FARTHEST &&
            (waypoint[2] >= ground + standing + LANDS_BELOW ||
             cast(terrain, waypoint, ground + 0.01f, 1, headroom) >= headroom))
            return ground;
        rise = 1.05f * rise + 0.2f;
    }
    return NX_NO_GROUND;
}

nx_status nx_build_mission(void *instance, const nx_build *build) {
    mission *self = instance;
    const double *start = build->vehicle->start;
    const double hover[1][3] = {
        {start[0], start[1], build->vehicle->in_the_air ? start[2] : nx_ground_at(build, start) + 2}};
    bool has_ground = !build->scene->obstacles || build->scene->obstacles->ground;
    nx_points plan = self->authored.count ? self->authored : (nx_points){hover, 1};
    if (plan.count > MOST_WAYPOINTS)
        return nx_fail(build->error, NX_INVALID, "%s.nexus:waypoints (--waypoint): %zu are too many; give at most %d",
                       build->prim, plan.count, MOST_WAYPOINTS);
    for (size_t i = 0; i < plan.count; i++) {
        const double *point = plan.points[i];
        bool buried = has_ground && point[2] < 0;
        if (buried || fmax(fmax(fabs(point[0]), fabs(point[1])), fabs(point[2])) > FARTHEST)
            return nx_fail(build->error, NX_INVALID,
                           "%s.nexus:waypoints (--waypoint): the mission can't finish, as (%g, %g, %g) is %s",
                           build->prim, point[0], point[1], point[2],
                           buried ? "below the ground; z points up, and z = 0 lands"
                                  : "over 1000 km away; give metres from the scene's origin");
        for (int axis = 0; axis < 3; axis++)
            self->goals[i][axis] = (float)point[axis];
        self->grounds[i] = nx_ground_at(build, point);
    }
    mission_attributes *values = build->attributes;
    if (isnan(values->settle_time))
        values->settle_time = values->final_hold < 2 ? 0 : 60;
    // With nowhere to go, it hovers for all the steps that were asked for.
    self->stays = plan.count == 1 && (self->repeat || (!self->authored.count && build->max_steps >= 0));
    self->count = (int)plan.count;
    self->over_terrain = nx_terrain_of(build) != NULL;
    self->tick = (float)build->tick;
    self->standing_height = (float)build->vehicle->standing_height;
    return nx_check_fence(&values->fence, build);
}

static const nx_attribute attributes[] = {
    MISSION_ATTRIBUTES("A waypoint nearer than this is reached; a landing, once it also touches down.")};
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
