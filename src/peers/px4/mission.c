// Mission guidance under PX4: it uploads waypoints or a plan, and has PX4 fly them.
#include "peers/px4/mission.h"

#include "peers/px4/items.h"

#include <nexus/logger.h>
#include <nexus/peer.h>
#include <nexus/signals.h>
#include <nexus/vehicle.h>

#include <math.h>
#include <stdlib.h>

static const double HOVER_HEIGHT = 2; // m

static nx_status read_plan(px4_mission *self, const nx_build *build) {
    if (self->waypoints.points.count || self->waypoints.repeat)
        return nx_fail(build->error, NX_INVALID,
                       "%s.nexus:plan (--plan): a plan goes with neither waypoints nor repeat; give one or the other",
                       build->prim);
    NX_TRY(nx_px4_read_plan(self->plan_path, &self->plan, build->error));
    self->plan_items = items_of(self).count;
    return NX_OK;
}

static nx_status read_home(const char *path, nx_geodetic *home, nx_error *error) {
    nx_px4_plan plan;
    NX_TRY(nx_px4_read_plan(path, &plan, error));
    *home = plan.home;
    nx_px4_free_plan(&plan);
    return NX_OK;
}

static size_t count_plan_items(const void *instance) { return ((const px4_mission *)instance)->plan_items; }

static nx_status plan_waypoints(px4_mission *self, const nx_build *build) {
    const double hover[1][3] = {{build->vehicle->start[0], build->vehicle->start[1], HOVER_HEIGHT}};
    nx_px4_waypoints waypoints = self->waypoints;
    if (!waypoints.points.count)
        waypoints.points = (nx_points){hover, 1};
    return nx_px4_plan_waypoints(waypoints, build, &self->plan);
}

static bool is_jumped_over(nx_px4_items mission, int number) {
    for (const nx_px4_item *item = mission.items; item < mission.items + number; item++)
        if (item->command == MAV_CMD_DO_JUMP && item->params[0] > (float)number)
            return true;
    return false;
}

static nx_status check_ending(const px4_mission *self, nx_error *error) {
    if (self->last_flown < 0)
        return nx_fail(error, NX_INVALID, "%s: the mission has nowhere to fly; add a take-off or a waypoint",
                       self->plan_path);
    for (int i = 0; i < self->last_flown; i++)
        if (items_of(self).items[i].command == MAV_CMD_NAV_LOITER_UNLIM && !is_jumped_over(items_of(self), i))
            return nx_fail(error, NX_INVALID,
                           "%s: the mission can't finish, as item %d is an unlimited loiter with more to fly after it; "
                           "give the loiter a time, or put it last",
                           self->plan_path, i);
    return NX_OK;
}

static void keep_items(px4_mission *self) {
    nx_px4_plan read = self->plan;
    for (nx_px4_list list = 0; list < NX_PX4_LISTS; list++) {
        for (size_t i = 0; i < read.lists[list].count; i++)
            self->items[list][i] = read.lists[list].items[i];
        self->plan.lists[list].items = self->items[list];
    }
    nx_px4_free_plan(&read);
}

static nx_status build_mission(void *instance, const nx_build *build) {
    px4_mission *self = instance;
    self->prim = build->prim;
    self->booted = NAN;
    self->origin = build->scene->origin;
    self->start = nx_geodetic_at(self->origin, build->vehicle->start);
    NX_TRY(has_plan(self) ? read_plan(self, build) : plan_waypoints(self, build));
    keep_items(self);
    nx_px4_items mission = items_of(self);
    for (self->last_flown = (int)mission.count - 1; self->last_flown >= 0; self->last_flown--)
        if (nx_px4_flies_to_place(&mission.items[self->last_flown]) || nx_px4_lands(&mission.items[self->last_flown]))
            break;
    return check_ending(self, build->error);
}

// The feed's head has the waypoints of a mission that is no plan.
static nx_status draw_plan(const px4_mission *self, const nx_logger *logger, nx_error *error) {
    nx_px4_items mission = items_of(self);
    float *points = calloc(mission.count, sizeof(float[3]));
    if (!points)
        return nx_out_of_memory(error);
    size_t count = 0;
    for (const nx_px4_item *item = mission.items; item < mission.items + mission.count; item++) {
        if (!nx_px4_flies_to_place(item))
            continue;
        nx_geodetic place = nx_px4_place_of(item);
        place.altitude += nx_px4_is_above_sea(item->frame) ? 0 : self->start.altitude;
        double offset[3];
        nx_offset_to(self->origin, place, offset);
        for (int axis = 0; axis < 3; axis++)
            points[count++] = (float)offset[axis];
    }
    nx_log_points(logger, "waypoints", points, count / 3);
    nx_log_line_strip(logger, "reference", points, count / 3);
    free(points);
    return NX_OK;
}

static nx_status connect_mission(void *instance, nx_context *context, nx_error *error) {
    px4_mission *self = instance;
    self->context = context;
    self->hil = nx_find_link(context, NX_PX4_HIL_LINK);
    if (!self->hil)
        return nx_fail(error, NX_INVALID, "%s: only PX4 flies this guidance; add --controller px4", self->prim);
    return has_plan(self) && context->logger ? draw_plan(self, context->logger, error) : NX_OK;
}

static nx_status close_mission(void *instance, nx_context *context, nx_error *error) {
    (void)context, (void)error;
    px4_mission *self = instance;
    nx_px4_close(self->client);
    self->client = NULL;
    return NX_OK;
}

// A fence that PX4 holds stays, unless the plan has its own. Rally points always go, as they decide where a return
// ends.
static nx_status begin(px4_mission *self, nx_error *error) {
    nx_px4_options options = nx_px4_defaults();
    options.console = self->console = nx_find_link(self->context, NX_PX4_CONSOLE_LINK);
    NX_TRY(nx_px4_open(nx_find_link(self->context, NX_OFFBOARD_LINK), &options, &self->client, error));
    self->px4 = nx_px4_read(self->client);
    for (nx_px4_list list = 0; list < NX_PX4_LISTS; list++)
        if (list != NX_PX4_FENCE || self->plan.lists[list].count)
            NX_TRY(nx_px4_upload(self->client, list, self->plan.lists[list], error));
    nx_px4_start_mission(self->client);
    return NX_OK;
}

static nx_status guide(void *instance, nx_tick *tick, nx_error *error) {
    px4_mission *self = instance;
    NX_TRY(self->client ? NX_OK : begin(self, error));
    return nx_watch_mission(self, tick, error);
}

static const nx_attribute attributes[] = {
    {"nexus:waypoints", NX_DOUBLE3_ARRAY, offsetof(px4_mission, waypoints.points), .unit = "m",
     .meaning = "In world axes. It takes off, flies them, and lands under the last, which may have z = 0."},
    {"nexus:repeat", NX_BOOL, offsetof(px4_mission, waypoints.repeat),
     .meaning = "Flies the waypoints again and again."},
    {"nexus:plan", NX_STRING, offsetof(px4_mission, plan_path),
     .meaning = "The path of a QGroundControl plan, in place of waypoints."},
    {"nexus:reachedDistance",
     NX_DOUBLE,
     offsetof(px4_mission, waypoints.reached_distance),
     {0.3},
     NX_POSITIVE,
     .unit = "m",
     .meaning = "A waypoint is reached when PX4's estimate is nearer than this, horizontally."},
    {"nexus:expectFailsafe", NX_BOOL, offsetof(px4_mission, expects_failsafe),
     .meaning = "A failsafe is flown to its end, and the run fails if none comes."},
    {"nexus:armTime",
     NX_DOUBLE,
     offsetof(px4_mission, arm_time),
     {60},
     NX_POSITIVE,
     .unit = "s",
     .meaning = "The run fails if PX4 has not armed this long after it has started."},
    {"nexus:stallTime",
     NX_DOUBLE,
     offsetof(px4_mission, stall_time),
     {30},
     NX_POSITIVE,
     .unit = "s",
     .meaning = "A mission that makes no progress for this long, beyond an item's own wait, can't finish."},
};
static const nx_port ports[] = {{NX_OUTPUT(px4_mission, reached, nx_count_type)}};
static const nx_stage stages[] = {{.name = "guide", .host = guide}};
static const nx_lifecycle lifecycle = {.connect = connect_mission, .close = close_mission};
static const nx_planner planner = {"nexus:plan", read_home, count_plan_items};
const nx_component nx_px4_mission = {
    .schema = "NexusPx4MissionAPI",
    .name = "px4_mission",
    .applies_to = "Scope",
    .meaning = "Has PX4 fly waypoints or a QGroundControl plan, and ends the run when the flight has finished.",
    .role = NX_ROLE_GUIDANCE,
    .size = sizeof(px4_mission),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_mission,
    .lifecycle = &lifecycle,
    .planner = &planner,
};
