// Mission guidance: it gives each waypoint as the setpoint until the vehicle is near it, and ends the flight.
#include <nexus/signals.h>

enum { MOST_WAYPOINTS = 256 };

typedef struct mission_attributes {
    nx_real reached_distance, final_hold, stall_time;
} mission_attributes;

typedef struct mission_state {
    nx_int index;
    nx_int since;       // the tick of the last arrival, or of the last gain on the waypoint
    nx_real to_beat;    // m^2: a distance below this is a gain
    nx_real touch_down; // m: the height that counts as the waypoint's, which is above one that means "land"
} mission_state;

typedef struct mission {
    const mission_attributes *attributes;
    nx_world *world;
    const nx_pose_twist *estimate;
    mission_state *state;
    nx_int *arrived, *reached;
    nx_vec3 *setpoint;
    float tick, standing_height;
    bool repeat;
    int count;
    nx_points authored;
    float waypoints[MOST_WAYPOINTS][3];
} mission;

NX_INLINE void aim(const mission *self, nx_int index) {
    nx_vec3 goal = nx_vec_lit(self->waypoints[0]);
    for (int i = 1; i < self->count; i++)
        goal = nx_vec_select(nx_int_less(index, nx_int_lit(i)), goal, nx_vec_lit(self->waypoints[i]));
    *self->setpoint = goal;
    *self->state = (mission_state){index, self->world->tick, nx_lit(__builtin_inff()),
                                   nx_max(goal.z, nx_lit(self->standing_height))};
}

NX_KERNEL(begin_mission, mission) { aim(self, nx_int_lit(0)); }

NX_KERNEL(watch_mission, mission) {
    const mission_attributes *values = self->attributes;
    mission_state *state = self->state;
    nx_vec3 gap = nx_sub(nx_vec(self->setpoint->x, self->setpoint->y, state->touch_down), self->estimate->position);
    nx_real square = nx_dot(gap, gap);
    nx_mask under_way = nx_int_less(state->index, nx_int_lit(self->count));
    nx_mask near = nx_less(square, values->reached_distance * values->reached_distance);
    *self->arrived = nx_flag(nx_and(under_way, near));

    // A gain is a part in 10^5 of the distance: under a metre on a leg of 100 km, yet no crawl goes on for ever.
    nx_mask gaining = nx_and(under_way, nx_less(square, state->to_beat));
    state->to_beat = nx_select(gaining, square * nx_lit(1 - 2e-5f), state->to_beat);
    state->since = nx_int_select(gaining, self->world->tick, state->since);
    nx_real waited = nx_fma(nx_to_real(nx_int_sub(self->world->tick, state->since)), nx_lit(self->tick), nx_lit(self->tick / 2));
    nx_end_world(self->world, nx_and(under_way, nx_less(values->stall_time, waited)), NX_STALLED);
    nx_end_world(self->world, nx_and(nx_not(under_way), nx_less(values->final_hold, waited)), NX_FINISHED);
}

NX_KERNEL(advance_mission, mission) {
    nx_int next = nx_int_add(self->state->index, nx_int_lit(1));
    if (self->repeat)
        next = nx_int_select(nx_int_equal(next, nx_int_lit(self->count)), nx_int_lit(0), next);
    aim(self, next);
    *self->reached = nx_int_add(*self->reached, nx_int_lit(1));
}

#if NX_HOST
#include <nexus/vehicle.h>

#include <math.h>

static nx_status build_mission(void *instance, const nx_build *build) {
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
            self->waypoints[i][axis] = (float)point[axis];
    }
    if (self->repeat && plan.count == 1) { // it stays there
        self->repeat = false;
        ((mission_attributes *)build->attributes)->final_hold = INFINITY;
    }
    self->count = (int)plan.count;
    self->tick = (float)build->tick;
    self->standing_height = (float)build->vehicle->standing_height;
    return NX_OK;
}

static const nx_attribute attributes[] = {
    {"nexus:waypoints", NX_DOUBLE3_ARRAY, offsetof(mission, authored), .unit = "m",
     .meaning = "Up to 256, in world axes; z = 0 lands. With none, it hovers at 2 m, or where it starts in the air."},
    {"nexus:repeat", NX_BOOL, offsetof(mission, repeat), .meaning = "Flies the waypoints again and again."},
    {"nexus:reachedDistance", NX_FLOAT, offsetof(mission_attributes, reached_distance), {0.3}, NX_POSITIVE, .unit = "m",
     .meaning = "A waypoint nearer than this is reached."},
    {"nexus:finalHold", NX_FLOAT, offsetof(mission_attributes, final_hold), {2}, NX_NOT_NEGATIVE, .unit = "s",
     .meaning = "The flight ends this long after the last waypoint is reached."},
    {"nexus:stallTime", NX_FLOAT, offsetof(mission_attributes, stall_time), {30}, NX_POSITIVE, .unit = "s",
     .meaning = "A mission that gets no closer to its waypoint for this long can't finish."},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(mission, attributes)},
    {NX_WORLD(mission, world)},
    {NX_INPUT(mission, estimate, nx_pose_twist_type)},
    {NX_STATE(mission, state)},
    {NX_OWN(mission, arrived, NX_SCRATCH)},
    {NX_OUTPUT(mission, setpoint, nx_position_type)},
    {NX_OUTPUT(mission, reached, nx_count_type)},
};
static const nx_stage stages[] = {
    {.name = "begin", .kernel = &begin_mission, .phase = NX_RESET},
    {.name = "watch", .kernel = &watch_mission},
    {.name = "advance", .kernel = &advance_mission, .when = "arrived"},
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
    .build = build_mission,
};
#endif
