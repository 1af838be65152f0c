// Tracking guidance. It is a mission whose goals are the start and the end of each passage, and which moves the
// setpoint along the planned reference between the two.
#include "tracking.h"

#include <nexus/trajectory.h>

typedef struct tracker_attributes {
    mission_attributes mission;
    nx_real stray_distance;
} tracker_attributes;

typedef struct tracker_state {
    nx_real ready;       // s that it has been settled at a passage's start
    nx_real mean_square; // of its distance from the reference
    nx_int followed;     // ticks, in all passages
    nx_int expanded_at;  // the reference's ticks
    nx_expansion ahead;  // kept from tick to tick, as a search costs many times what evaluating it does
} tracker_state;

typedef struct tracker {
    struct mission mission;
    tracker_state *progress;
    nx_int *stale; // its expansion is
    nx_reference *reference;
    nx_tracking *tracking;
    const nx_trajectory *trajectory;
    nx_limits limits;
    float first_heading;
} tracker;

NX_KERNEL(begin_tracking, tracker) {
    aim_at_waypoint(&self->mission, nx_is_zero(self->mission.state->index));
    self->reference->heading = nx_lit(self->first_heading);
}

NX_KERNEL(fence_tracking, tracker) {
    nx_guard_fence(&self->mission.attributes->fence, self->mission.pose, self->mission.world);
}

NX_INLINE nx_real expansion_age(const tracker *self) {
    return nx_to_real(nx_int_sub(self->reference->ticks, self->progress->expanded_at)) * nx_lit(self->mission.tick);
}

NX_KERNEL(watch_tracking, tracker) {
    const mission *goals = &self->mission;
    nx_mask following = on_leg(goals, ALONG_REFERENCE);
    goals->state->since = nx_int_select(following, goals->world->tick, goals->state->since);
    watch_progress(goals);
    *goals->due = nx_int_select(following, nx_to_int(self->progress->ahead.ended), *goals->due);
    self->reference->ticks = nx_int_add(self->reference->ticks, nx_flag(following));
    *self->stale = nx_flag(nx_and(following, nx_at_most(self->progress->ahead.lasts, expansion_age(self))));
}

// A passage begins once the vehicle has settled at its start.
NX_KERNEL(advance_tracking, tracker) {
    const mission *goals = &self->mission;
    mission_state *state = goals->state;
    tracker_state *own = self->progress;
    progress now = measure(goals);
    end_if_over(goals, now);
    nx_mask ends = on_leg(goals, ALONG_REFERENCE), at_start = is_passage_start(state->index);
    nx_mask arrived = approach_goal(goals, now), finishes = nx_and(arrived, nx_not(at_start));
    nx_mask settled = nx_and(arrived, is_over_spot(now.gap, goals->estimate->linear_velocity, now.waited));
    own->ready = nx_select(nx_and(at_start, settled), own->ready + nx_lit(goals->tick), nx_lit(0));
    nx_mask begins = nx_less(nx_lit(STEADY_TIME), own->ready);

    *goals->reached = nx_int_add(*goals->reached, nx_flag(finishes));
    aim_at_waypoint(goals, nx_or(ends, take_next_goal(goals, finishes)));
    state->index = nx_int_add(state->index, nx_flag(begins));
    state->leg = nx_int_select(begins, nx_int_lit(ALONG_REFERENCE), state->leg);
    self->reference->passage = nx_int_select(begins, passage_number(state->index), nx_int_lit(0));
    self->reference->ticks = nx_int_lit(0);
    own->ahead.passed = nx_lit(0);
    *self->stale = nx_flag(begins);
}

NX_KERNEL(expand_reference, tracker) {
    tracker_state *own = self->progress;
    nx_real counted = own->ahead.passed;
    nx_reference asked = *self->reference; // lanes that the stage skips run it too, and need not search
    asked.passage = nx_int_select(nx_is_zero(*self->stale), nx_int_lit(0), asked.passage);
    nx_expand_reference(self->trajectory, &asked, nx_lit(0), &own->ahead);
    own->expanded_at = self->reference->ticks;
    *self->mission.reached = nx_int_add(*self->mission.reached, nx_to_int(own->ahead.passed - counted));
}

NX_INLINE void measure_tracking(const tracker *self, nx_mask following) {
    tracker_state *own = self->progress;
    nx_vec3 gap = nx_sub(self->reference->position, self->mission.estimate->position);
    nx_real square = nx_select(following, nx_dot(gap, gap), own->mean_square), apart = nx_sqrt(square);
    own->followed = nx_int_add(own->followed, nx_flag(following));
    own->mean_square = own->mean_square + (square - own->mean_square) / nx_max(nx_to_real(own->followed), nx_lit(1));
    nx_real most = ((const tracker_attributes *)self->mission.attributes)->stray_distance;
    nx_mask strayed = nx_and(following, nx_less(most, apart));
    *self->tracking = (nx_tracking){nx_sqrt(own->mean_square), nx_max(self->tracking->worst, apart), nx_flag(strayed)};
    nx_end_world(self->mission.world, strayed, NX_STALLED);
}

NX_KERNEL(follow_reference, tracker) {
    const mission *goals = &self->mission;
    const nx_expansion *ahead = &self->progress->ahead;
    nx_real age = expansion_age(self), heading[] = {ahead->heading[3], nx_lit(0)};
    nx_vec3 terms[] = {ahead->position[7], nx_vec_zero(), nx_vec_zero(), nx_vec_zero()};
    for (int power = 6; power >= 0; power--) {
        terms[3] = nx_add_scaled(terms[2], terms[3], age);
        terms[2] = nx_add_scaled(terms[1], terms[2], age);
        terms[1] = nx_add_scaled(terms[0], terms[1], age);
        terms[0] = nx_add_scaled(ahead->position[power], terms[0], age);
    }
    for (int power = 2; power >= 0; power--) {
        heading[1] = nx_fma(heading[1], age, heading[0]);
        heading[0] = nx_fma(heading[0], age, ahead->heading[power]);
    }
    self->reference->position = *goals->setpoint;
    *self->reference = nx_reference_of(terms, heading, self->reference);
    *goals->setpoint = self->reference->position;
    measure_tracking(self, on_leg(goals, ALONG_REFERENCE));
}

#if NX_HOST
static nx_status build_tracker(tracker *self, nx_curve_kind kind, const nx_build *build) {
    self->limits.kind = kind;
    NX_TRY(nx_build_mission(&self->mission, build));
    NX_TRY(nx_plan_trajectory(&self->mission, &self->limits, build));
    self->trajectory = nx_find_trajectory(build);
    self->first_heading = nx_reference_ahead(self->trajectory, &(nx_reference){.passage = 1}, 0).heading;
    return NX_OK;
}

static nx_status build_min_snap(void *self, const nx_build *build) { return build_tracker(self, NX_MIN_SNAP, build); }

static nx_status build_jerk_limited(void *self, const nx_build *build) {
    return build_tracker(self, NX_JERK_LIMITED, build);
}

#define LIMIT(usd_name, member, value, low, high, value_unit, text)                                                    \
    {usd_name,                                                                                                         \
     NX_DOUBLE,                                                                                                        \
     offsetof(tracker, limits.member),                                                                                 \
     NX_DEFAULT(value),                                                                                                \
     NX_BETWEEN,                                                                                                       \
     low,                                                                                                              \
     high,                                                                                                             \
     .unit = (value_unit),                                                                                             \
     .meaning = (text)}

// clang-format off
#define TRACKER_ATTRIBUTES                                                                                             \
    MISSION_ATTRIBUTES("The last waypoint, or a landing, is reached within this. Others are as the reference passes."),\
    {"nexus:strayDistance", NX_FLOAT, offsetof(tracker_attributes, stray_distance), NX_DEFAULT(1), NX_POSITIVE,        \
     .unit = "m", .meaning = "A vehicle that gets this far from the moving reference can't finish."},                  \
    LIMIT("nexus:heading", heading, NX_AUTO, -2 * NX_PI, 2 * NX_PI, "rad",                                             \
          "World yaw to hold, from north toward west. By default it flies nose first."),                               \
    LIMIT("nexus:maxYawRate", yaw_rate, 2, 0, 100, "rad/s", "Of flying nose first; 0 keeps the start's heading."),     \
    LIMIT("nexus:maxTilt", tilt, 1, 0.01, 1.4, "rad", "A reference that needs more is slowed."),                       \
    LIMIT("nexus:maxBodyRate", body_rate, 4, 0.01, 100, "rad/s", "Of roll and pitch together; likewise."),             \
    LIMIT("nexus:maxSpeed", speed, 3, 0.01, 1000, "m/s", "Along the path."),                                           \
    LIMIT("nexus:maxAcceleration", acceleration, 3, 0.01, 1000, "m/s^2", "In any direction.")
// clang-format on

static const nx_attribute min_snap_attributes[] = {
    TRACKER_ATTRIBUTES,
    LIMIT("nexus:duration", duration, 0, 0, 1e6, "s",
          "Of the reference, or of a lap. Unless it is 0, it takes the place of the speed and acceleration limits.")};
static const nx_attribute jerk_limited_attributes[] = {
    TRACKER_ATTRIBUTES, LIMIT("nexus:maxJerk", jerk, 8, 0.01, 1e4, "m/s^3", "In any direction.")};
static const nx_port ports[] = {
    {.kind = NX_PORT_ATTRIBUTES,
     .name = "attributes",
     .pointer = offsetof(mission, attributes),
     .size = sizeof(tracker_attributes)},
    MISSION_PORTS,
    {NX_STATE(tracker, progress)},
    {NX_OWN(tracker, stale, NX_SCRATCH)},
    {NX_OUTPUT(tracker, reference, nx_reference_type)},
    {NX_OUTPUT(tracker, tracking, nx_tracking_type)},
};
static const nx_stage stages[] = {
    {.name = "begin", .kernel = &begin_tracking, .phase = NX_RESET},
    {.name = "fence", .kernel = &fence_tracking, .features = NX_FENCED},
    {.name = "watch", .kernel = &watch_tracking},
    {.name = "advance", .kernel = &advance_tracking, .when = "due"},
    {.name = "expand", .kernel = &expand_reference, .when = "stale"},
    {.name = "follow", .kernel = &follow_reference},
};

#define TRACKER                                                                                                        \
    .applies_to = "Scope", .role = NX_ROLE_GUIDANCE, .size = sizeof(tracker), NX_TABLE(port, ports),                   \
    NX_TABLE(stage, stages)

const nx_component nx_min_snap = {
    .schema = "NexusMinSnapAPI",
    .name = "min_snap",
    .meaning = "Plans a reference of least snap through the waypoints, and moves the setpoint along it.",
    NX_TABLE(attribute, min_snap_attributes),
    .build = build_min_snap,
    TRACKER,
};
const nx_component nx_jerk_limited = {
    .schema = "NexusJerkLimitedAPI",
    .name = "jerk_limited",
    .meaning = "Plans a reference of straight legs and rounded corners through the waypoints, within limits of speed, "
               "acceleration and jerk, and moves the setpoint along it.",
    NX_TABLE(attribute, jerk_limited_attributes),
    .build = build_jerk_limited,
    TRACKER,
};
#endif
