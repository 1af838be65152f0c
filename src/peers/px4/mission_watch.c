// Judges how PX4's flight of a mission goes.
#include "peers/px4/mission.h"

#include "peers/px4/items.h"

#include <math.h>

static const double BOOT_TIME = 600;    // s: sim time can run far ahead of a PX4 that is starting
static const double FAILSAFE_TIME = 10; // s: by default PX4 holds for 5, in case the cause passes
static const double GAIN = 0.5;         // m that count as progress
static const double NEAR = 2;           // m from a mission's end, by PX4's estimate, that count as there
static const double REPORT_TIME = 2;    // s after it disarms in which PX4 may yet say that the mission is over

// ---- Before it arms ----

static const char *or_else(const char *text, const char *other) { return *text ? text : other; }

// PX4 never arms without a sensor that its parameters promise.
static nx_status check_sensors(px4_mission *self, nx_error *error) {
    const nx_hil_inputs *inputs = &self->hil->inputs;
    const struct {
        const void *sample;
        const char *name, *schema, *promise;
    } sensors[] = {{inputs->gps, "GPS", "NexusGpsAPI", "SYS_HAS_GPS"},
                   {inputs->mag, "magnetometer", "NexusMagAPI", "SYS_HAS_MAG"},
                   {inputs->baro, "barometer", "NexusBaroAPI", "SYS_HAS_BARO"}};
    for (size_t i = 0; i < NX_COUNT(sensors) && inputs->pose; i++) {
        if (sensors[i].sample)
            continue;
        nx_px4_param promise = nx_px4_param_result(self->client, sensors[i].promise);
        if (promise.result == NX_PX4_NO_SUCH_PARAM)
            NX_TRY(nx_px4_param_get(self->client, sensors[i].promise, error));
        if (promise.value > 0)
            return nx_fail(error, NX_INVALID,
                           "%s: the vehicle has no %s, and PX4 flies no mission without one while %s is not 0; add a "
                           "prim with %s",
                           self->prim, sensors[i].name, sensors[i].promise, sensors[i].schema);
    }
    return NX_OK;
}

static nx_status watch_arming(px4_mission *self, nx_error *error) {
    const nx_px4_state *px4 = self->px4;
    if (px4->mission_ack > MAV_MISSION_ACCEPTED)
        return nx_fail(error, NX_PEER, "%s: %s; change the mission", or_else(self->plan_path, self->prim),
                       px4->refusal);
    NX_TRY(check_sensors(self, error));
    if (isnan(self->booted) && px4->connected && (!self->console || self->console->started))
        self->booted = self->now;
    if (isnan(self->booted) && self->now > BOOT_TIME)
        return nx_fail(error, NX_PEER, "%s: PX4 %s in %g s; see its console", self->prim,
                       px4->connected ? "did not finish starting" : "said nothing on the offboard link", BOOT_TIME);
    if (!(self->now > self->booted + self->arm_time))
        return NX_OK;
    const char *otherwise = px4->mission_uploaded ? "it gave no reason" : "it did not take the mission";
    return nx_fail(error, NX_PEER, "%s: PX4 refused to arm for %g s: %s; put that right, or raise nexus:armTime",
                   self->prim, self->arm_time,
                   or_else(px4->refusal, or_else(self->console ? self->console->refusal : "", otherwise)));
}

// ---- In flight ----

// Arrivals can go unreported, so it counts from the latest one's number.
static void count_arrivals(px4_mission *self) {
    int latest = self->px4->mission_reached, lap = (int)self->waypoints.points.count;
    if (has_plan(self)) {
        *self->reached = latest + 1;
    } else if (latest >= 1 && latest <= lap) {
        *self->reached += latest - self->counted + (latest < self->counted ? lap : 0);
        self->counted = latest;
    }
}

static double distance(nx_geodetic from, nx_geodetic to) {
    double offset[3];
    nx_px4_offset(from, to, offset);
    return hypot(hypot(offset[0], offset[1]), offset[2]);
}

static const nx_px4_item *current_item(const px4_mission *self) {
    int number = self->px4->mission_current;
    return &items_of(self).items[number >= 0 && number < (int)items_of(self).count ? number : 0];
}

static double gap_to(const px4_mission *self, const nx_px4_item *item) {
    nx_geodetic here = self->px4->place;
    if (!nx_px4_is_above_sea(item->frame))
        here.altitude = self->px4->relative_altitude;
    return distance(here, nx_px4_place_of(item));
}

// Progress is a new item, or getting nearer to a waypoint. PX4 picks its own way for the rest, so there any move is.
static void note_progress(px4_mission *self) {
    const nx_px4_state *px4 = self->px4;
    const nx_px4_item *item = current_item(self);
    bool straight = item->command == MAV_CMD_NAV_WAYPOINT && px4->mode == NX_PX4_MISSION;
    double gap = straight ? gap_to(self, item) : INFINITY;
    bool gained = straight ? gap < self->gain.gap - GAIN : distance(self->gain.place, px4->place) > GAIN;
    if (gained || px4->mission_current != self->gain.item || !self->has_armed) {
        self->gain.time = self->now;
        self->gain.item = px4->mission_current;
        self->gain.place = px4->place;
        self->gain.gap = gap;
    }
}

static nx_status fail_in_flight(const px4_mission *self, const char *what, const char *remedy, nx_error *error) {
    const nx_px4_state *px4 = self->px4;
    return nx_fail(error, NX_PEER, "%s: PX4 %s at %.1f s, in %s mode at item %d of the mission: %s; %s", self->prim,
                   what, self->now, nx_px4_mode_name(px4->armed ? px4->mode : self->armed_mode), px4->mission_current,
                   or_else(px4->warning, "it gave no reason"), remedy);
}

static bool is_over(const px4_mission *self, nx_geodetic place) {
    place.altitude = self->px4->place.altitude;
    return distance(self->px4->place, place) < NEAR;
}

// PX4 ends a return at the launch, at a rally point or at the mission's own landing.
static bool is_where_it_lands(const px4_mission *self, const nx_px4_item *last, nx_geodetic *aim) {
    if (nx_px4_flies_to_place(last))
        return is_over(self, *aim = nx_px4_place_of(last));
    nx_px4_items rally = self->plan.lists[NX_PX4_RALLY_POINTS];
    for (size_t i = 0; i < rally.count; i++)
        if (is_over(self, *aim = nx_px4_place_of(&rally.items[i])))
            return true;
    int landing = nx_px4_last_of(items_of(self), MAV_CMD_NAV_LAND);
    *aim = self->start;
    return is_over(self, self->launch) || is_over(self, self->start) ||
           (landing >= 0 && is_over(self, *aim = nx_px4_place_of(&items_of(self).items[landing])));
}

// PX4's estimate may be off, so this is by the truth.
static nx_status report_landing(const px4_mission *self, nx_geodetic aim, nx_error *error) {
    const nx_pose_twist *truth = self->hil->inputs.pose;
    double place[3];
    aim.altitude = self->origin.altitude;
    nx_offset_to(self->origin, aim, place);
    double miss = hypot(truth->position.x - place[0], truth->position.y - place[1]);
    return nx_set_figure(self->context, "landing_miss_mm", llround(miss * 1e3), error);
}

static const char *remedy_for_disarming(const px4_mission *self) {
    if (!self->has_lifted_off)
        return "check that the vehicle can lift off, and see PX4's console";
    if (self->armed_mode == NX_PX4_MISSION)
        return "look for an early landing in the mission or a program that disarms it, and see PX4's console";
    for (int i = 0; i < self->last_flown && i <= self->px4->mission_current && self->armed_mode == NX_PX4_RTL; i++)
        if (items_of(self).items[i].command == MAV_CMD_NAV_RETURN_TO_LAUNCH)
            return "a return in the plan ends the flight, so put it last";
    return "something took it out of Mission mode, so check what else commands it, such as a ground station";
}

static nx_status watch_failsafe(px4_mission *self, nx_error *error) {
    const nx_px4_state *px4 = self->px4;
    if (!px4->failsafe)
        self->sound = self->now;
    if (self->has_failed_safe || !px4->failsafe ||
        (px4->mode == NX_PX4_HOLD && self->now <= self->sound + FAILSAFE_TIME))
        return NX_OK;
    NX_TRY(nx_set_figure(self->context, "px4_failsafe_ms", llround(self->now * 1e3), error));
    if (!self->expects_failsafe)
        return fail_in_flight(self, "fell into a failsafe",
                              "remove the cause, change its action in nexus:params, or fly it out with --set "
                              "px4_mission.nexus:expectFailsafe=true",
                              error);
    self->has_failed_safe = true;
    if (!self->console || !self->console->hear)
        nx_note(self->context, "%s: PX4 fell into a failsafe at %.1f s, in %s mode: %s", self->prim, self->now,
                nx_px4_mode_name(px4->mode), or_else(px4->warning, "it gave no reason"));
    return NX_OK;
}

static nx_status watch_flight(px4_mission *self, nx_tick *tick, nx_error *error) {
    const nx_px4_state *px4 = self->px4;
    if (!self->has_armed)
        self->launch = px4->place;
    if (px4->armed) {
        self->armed_until = self->now;
        self->armed_mode = px4->mode;
        self->has_lifted_off |= px4->relative_altitude > GAIN;
    }
    note_progress(self);
    count_arrivals(self);
    NX_TRY(watch_failsafe(self, error));

    const nx_px4_item *item = current_item(self);
    bool stays = px4->armed && px4->mode == NX_PX4_MISSION && item->command == MAV_CMD_NAV_LOITER_UNLIM &&
                 gap_to(self, item) < NEAR;
    if (stays && self->waypoints.repeat)
        self->gain.time = self->now;
    bool stalled = self->now > self->gain.time + self->stall_time + nx_px4_wait_of(item);
    const nx_px4_item *last = &items_of(self).items[self->last_flown];
    nx_geodetic aim;
    bool landed = px4->mission_finished && nx_px4_lands(last) && !px4->armed && is_where_it_lands(self, last, &aim);
    if (landed || (px4->mission_finished && !nx_px4_lands(last)) ||
        (stalled && stays && px4->mission_current == self->last_flown)) {
        if (!self->waypoints.repeat)
            *self->reached = (nx_int)(has_plan(self) ? items_of(self).count : self->waypoints.points.count);
        tick->done = true;
        if (self->expects_failsafe && !self->has_failed_safe) {
            NX_TRY(nx_set_figure(self->context, "px4_missed_failsafes", 1, error));
            return nx_fail(error, NX_PEER,
                           "%s.nexus:expectFailsafe: PX4 finished the mission at %.1f s with no failsafe; bring the "
                           "fault earlier, or expect none",
                           self->prim, self->now);
        }
        return landed ? report_landing(self, aim, error) : NX_OK;
    }
    // A failsafe that hovers for good has run its course too.
    tick->done = self->has_failed_safe && (!px4->armed || stalled);
    if (tick->done)
        return NX_OK;
    if (self->now > self->armed_until + REPORT_TIME)
        return fail_in_flight(self, "disarmed short of the mission's end", remedy_for_disarming(self), error);
    if (stalled)
        return fail_in_flight(self, "stopped making progress", "see its console, or raise nexus:stallTime", error);
    return NX_OK;
}

nx_status nx_watch_mission(px4_mission *self, nx_tick *tick, nx_error *error) {
    self->now = (double)tick->time_ns * 1e-9;
    if (!self->has_armed && !self->px4->armed)
        return watch_arming(self, error);
    nx_status status = watch_flight(self, tick, error);
    self->has_armed = true;
    return status;
}
