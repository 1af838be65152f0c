// How every guidance with waypoints flies to a goal, lands, stalls and ends the flight.
#ifndef NX_COMPONENTS_GUIDANCE_MISSION_H
#define NX_COMPONENTS_GUIDANCE_MISSION_H

#include "fence.h"

#include <nexus/air.h>
#include <nexus/landing.h>

// A tracking guidance has two goals for each passage, and when it repeats, one passage more than landings.
enum { MOST_WAYPOINTS = 256, MOST_GOALS = 2 * (MOST_WAYPOINTS + 1) };

// A landing has two legs, so that the vehicle touches down with no level speed.
enum leg { TO_WAYPOINT, TO_ABOVE_SPOT, TO_GROUND, ALONG_REFERENCE };

#define STEADY_TIME 0.7f // s that it must hold over the spot between the two

// m above where it would stand
#define LANDS_BELOW 0.03f    // a waypoint under this lands
#define APPROACH_HEIGHT 0.5f // where a landing's first leg ends
#define DESCENT_AIM (-0.3f)  // under the ground, so that the descent ends
#define TOUCHING 0.01f

typedef struct mission_attributes {
    nx_real reached_distance, final_hold, settle_time, stall_time;
    nx_fence fence;
} mission_attributes;

typedef struct mission_state {
    nx_int index, leg;
    nx_int since;    // the tick at which the leg began, or of the last gain on its end
    nx_real steady;  // s that it has been settled above the landing spot
    nx_real to_beat; // m^2: a distance below this is a gain
    nx_real height;  // m: of the leg's end
} mission_state;

typedef struct mission {
    const mission_attributes *attributes;
    nx_world *world;
    const nx_pose_twist *estimate, *pose;
    const nx_air *air;
    const nx_estimate_deviation *estimate_deviation; // null where the estimate is exact
    mission_state *state;
    nx_real *ground;     // m: the surface's height at its goal
    size_t over_terrain; // the length of that: 0 where the surface is z = 0
    nx_int *due, *reached;
    nx_vec3 *setpoint;
    float tick, standing_height;
    bool repeat, stays; // the second at its one waypoint, with no end
    int count, again;   // of the goals; and the one that follows the last, if it repeats
    nx_points authored;
    float goals[MOST_GOALS][3], grounds[MOST_GOALS];
} mission;

// The height of the vehicle when it stands at its goal, and `more`.
NX_INLINE nx_real standing(const mission *self, float more) {
    nx_real height = nx_lit(self->standing_height + more);
    return self->over_terrain ? *self->ground + height : height;
}

// A height, plus a multiple of its estimate's standard deviation.
NX_INLINE nx_real widened(const mission *self, nx_real height, float multiple) {
    return self->estimate_deviation ? nx_fma(self->estimate_deviation->position.z, nx_lit(multiple), height) : height;
}

NX_INLINE nx_mask on_leg(const mission *self, enum leg leg) { return nx_int_equal(self->state->leg, nx_int_lit(leg)); }

NX_INLINE void begin_leg(const mission *self, nx_mask when, nx_int leg, nx_vec3 setpoint, nx_real height) {
    mission_state *state = self->state;
    *self->setpoint = nx_vec_select(when, setpoint, *self->setpoint);
    state->leg = nx_int_select(when, leg, state->leg);
    state->to_beat = nx_select(when, nx_lit(__builtin_inff()), state->to_beat);
    state->height = nx_select(when, height, state->height);
}

NX_INLINE void aim_at_waypoint(const mission *self, nx_mask when) {
    nx_vec3 goal = nx_vec_lit(self->goals[0]);
    for (int i = 1; i < self->count; i++)
        goal = nx_vec_select(nx_int_less(self->state->index, nx_int_lit(i)), goal, nx_vec_lit(self->goals[i]));
    for (int i = 0; i < self->count && self->over_terrain; i++)
        *self->ground =
            nx_select(nx_int_equal(self->state->index, nx_int_lit(i)), nx_lit(self->grounds[i]), *self->ground);
    nx_mask lands = nx_less(goal.z, standing(self, LANDS_BELOW));
    goal.z = nx_select(lands, widened(self, standing(self, APPROACH_HEIGHT), 4), goal.z);
    begin_leg(self, when, nx_int_select(lands, nx_int_lit(TO_ABOVE_SPOT), nx_int_lit(TO_WAYPOINT)), goal, goal.z);
}

NX_INLINE void aim_at_ground(const mission *self, nx_mask when) {
    nx_vec3 below = nx_vec(self->setpoint->x, self->setpoint->y, standing(self, DESCENT_AIM));
    // By an estimated height the ground may lie lower, so that descent ends only when it gains no more.
    nx_real end = widened(self, standing(self, self->estimate_deviation ? -1.f : 0.f), -5);
    begin_leg(self, when, nx_int_lit(TO_GROUND), below, end);
}

typedef struct progress {
    nx_vec3 gap;    // to the leg's end
    nx_real square; // of its length
    nx_real waited; // s since the last gain, or into the final hold
    nx_mask under_way, near;
} progress;

NX_INLINE progress measure(const mission *self) {
    const mission_state *state = self->state;
    nx_vec3 gap = nx_sub(nx_vec(self->setpoint->x, self->setpoint->y, state->height), self->estimate->position);
    nx_real square = nx_dot(gap, gap), reach = self->attributes->reached_distance;
    nx_real ticks = nx_to_real(nx_int_sub(self->world->tick, state->since));
    nx_mask under_way = nx_int_less(state->index, nx_int_lit(self->count));
    nx_mask near = nx_less(square, reach * reach);
    if (self->estimate_deviation) {
        nx_real above = self->estimate->position.z - widened(self, standing(self, 0), 5);
        near = nx_or(near, nx_and(on_leg(self, TO_GROUND), nx_less(above, reach)));
    }
    return (progress){gap, square, nx_fma(ticks, nx_lit(self->tick), nx_lit(self->tick / 2)), under_way,
                      nx_and(under_way, near)};
}

NX_INLINE nx_real final_hold(const mission *self) {
    return self->stays ? nx_lit(__builtin_inff()) : self->attributes->final_hold;
}

// All that most ticks need.
NX_INLINE void watch_progress(const mission *self) {
    mission_state *state = self->state;
    progress now = measure(self);
    nx_real patience = nx_select(now.under_way, self->attributes->stall_time, final_hold(self));
    *self->due = nx_flag(nx_or(now.near, nx_less(patience, now.waited)));

    // A gain is a part in 10^5 of the distance: under a metre on a leg of 100 km, yet no crawl goes on for ever.
    nx_mask gaining = nx_and(now.under_way, nx_less(now.square, state->to_beat));
    state->to_beat = nx_select(gaining, now.square * nx_lit(1 - 2e-5f), state->to_beat);
    state->since = nx_int_select(gaining, self->world->tick, state->since);
}

// Within the distance, and still so a second later at this velocity.
NX_INLINE nx_mask is_settled(nx_vec3 gap, nx_vec3 velocity, nx_real distance) {
    nx_vec3 later = nx_add_scaled(gap, velocity, nx_lit(-1));
    return nx_less(nx_max(nx_dot(gap, gap), nx_dot(later, later)), distance * distance);
}

// Gusts and a noisy estimate may never let it settle within `distance`. So that grows to `widest` from 4 s of waiting
// to 8.
NX_INLINE nx_real tolerance(float distance, nx_real widest, nx_real waited) {
    nx_real share = nx_clamp(nx_fma(waited, nx_lit(0.25f), nx_lit(-1)), nx_lit(0), nx_lit(1));
    return nx_max(widest * share, nx_lit(distance));
}

NX_INLINE nx_vec3 level_part(nx_vec3 v) { return nx_vec(v.x, v.y, nx_lit(0)); }

NX_INLINE void end_if_over(const mission *self, progress now) {
    const mission_attributes *values = self->attributes;
    nx_end_world(self->world, nx_and(now.under_way, nx_less(values->stall_time, now.waited)), NX_STALLED);
    nx_vec3 wind = self->air ? self->air->wind : nx_vec_zero();
    nx_real buffeting = nx_min(nx_sqrt(nx_dot(wind, wind)) * nx_lit(0.1f), values->reached_distance);
    nx_real unsure = self->estimate_deviation ? self->estimate_deviation->velocity.x * nx_lit(4) : nx_lit(0);
    nx_real within = tolerance(0.035f, nx_max(unsure, buffeting), now.waited);
    nx_mask settled = nx_or(on_leg(self, TO_GROUND), is_settled(now.gap, self->estimate->linear_velocity, within));
    nx_real hold = final_hold(self) + nx_select(settled, nx_lit(0), values->settle_time);
    nx_mask over = nx_and(nx_not(now.under_way), nx_less(hold, now.waited));
    nx_mask asked_to_settle = nx_less(nx_lit(0), values->settle_time);
    nx_end_world(self->world, nx_and(over, nx_and(asked_to_settle, nx_not(settled))), NX_STALLED);
    nx_end_world(self->world, over, NX_FINISHED);
}

NX_INLINE nx_mask is_over_spot(nx_vec3 gap, nx_vec3 velocity, nx_real waited) {
    return is_settled(gap, velocity, tolerance(0.025f, nx_lit(0.5f), waited));
}

// Takes a landing from its first leg to its second. Returns where the vehicle has arrived at its goal.
NX_INLINE nx_mask approach_goal(const mission *self, progress now) {
    mission_state *state = self->state;
    // A descent that gains nothing for a second has come to rest higher than a level vehicle would.
    nx_mask down =
        nx_and(on_leg(self, TO_GROUND), nx_or(nx_less(-now.gap.z, nx_lit(TOUCHING)), nx_less(nx_lit(1), now.waited)));
    nx_mask arrived = nx_and(now.near, nx_or(on_leg(self, TO_WAYPOINT), down));
    nx_mask over_spot = is_over_spot(level_part(now.gap), level_part(self->estimate->linear_velocity), now.waited);
    state->steady =
        nx_select(nx_and(on_leg(self, TO_ABOVE_SPOT), over_spot), state->steady + nx_lit(self->tick), nx_lit(0));
    aim_at_ground(self, nx_less(nx_lit(STEADY_TIME), state->steady));
    return arrived;
}

// Returns where there is a new one to aim at.
NX_INLINE nx_mask take_next_goal(const mission *self, nx_mask arrived) {
    mission_state *state = self->state;
    nx_int next = nx_int_add(state->index, nx_flag(arrived));
    if (self->repeat && !self->stays)
        next = nx_int_select(nx_int_equal(next, nx_int_lit(self->count)), nx_int_lit(self->again), next);
    state->index = next;
    state->since = nx_int_select(arrived, self->world->tick, state->since);
    return nx_and(arrived, nx_int_less(next, nx_int_lit(self->count)));
}

#if NX_HOST
// Checks the waypoints, and makes them the goals.
nx_status nx_build_mission(void *instance, const nx_build *build);

// The height of the surface that a waypoint lands on, or else of that below it.
float nx_ground_at(const nx_build *build, const double waypoint[3]);

// These two are for an instance, and attributes, that begin with the mission's.
// clang-format off
#define MISSION_ATTRIBUTES(reaching)                                                                                   \
    {"nexus:waypoints", NX_DOUBLE3_ARRAY, offsetof(mission, authored), .unit = "m",                                    \
     .meaning = "Up to 256, in world axes. One at or under the surface, such as z = 0, lands. With none, it hovers "   \
                "2 m over its start, or where it starts in the air."},                                                 \
    {"nexus:repeat", NX_BOOL, offsetof(mission, repeat), .meaning = "Flies the waypoints again and again."},           \
    {"nexus:reachedDistance", NX_FLOAT, offsetof(mission_attributes, reached_distance), NX_DEFAULT(0.3), NX_POSITIVE,  \
     .unit = "m", .meaning = (reaching)},                                                                              \
    {"nexus:finalHold", NX_FLOAT, offsetof(mission_attributes, final_hold), NX_DEFAULT(2), NX_NOT_NEGATIVE,            \
     .unit = "s", .meaning = "The flight ends this long after the last waypoint is reached."},                         \
    {"nexus:settleTime", NX_FLOAT, offsetof(mission_attributes, settle_time), NX_DEFAULT(NX_AUTO), NX_NOT_NEGATIVE,    \
     .unit = "s",                                                                                                      \
     .meaning = "The hold lasts up to this much longer, until the vehicle has settled within 5 cm, or in wind within " \
                "up to nexus:reachedDistance. If it never does, the mission can't finish. By default 60, or 0 after a "\
                "hold of under 2 s."},                                                                                 \
    {"nexus:stallTime", NX_FLOAT, offsetof(mission_attributes, stall_time), NX_DEFAULT(30), NX_POSITIVE, .unit = "s",  \
     .meaning = "A mission that gets no closer to its waypoint for this long can't finish."},                          \
    NX_FENCE_ATTRIBUTES(offsetof(mission_attributes, fence))

#define MISSION_PORTS                                                                                                  \
    {NX_WORLD(mission, world)},                                                                                        \
    {NX_INPUT(mission, estimate, nx_pose_twist_type)},                                                                 \
    {NX_INPUT(mission, pose, nx_pose_twist_type), .features = NX_FENCED},                                              \
    {NX_INPUT(mission, air, nx_air_type), .optional = true},                                                           \
    {NX_INPUT(mission, estimate_deviation, nx_estimate_deviation_type), .optional = true},                             \
    {NX_STATE(mission, state)},                                                                                        \
    {NX_STATE(mission, ground), .count = NX_MEMBER(mission, over_terrain)},                                            \
    {NX_OWN(mission, due, NX_SCRATCH)},                                                                                \
    {NX_OUTPUT(mission, setpoint, nx_position_type)},                                                                  \
    {NX_OUTPUT(mission, reached, nx_count_type)}
// clang-format on
#endif

#endif
