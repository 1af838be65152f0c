#include "peers/px4/equipment.h"

#include <nexus/authored.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

// A parameter for its delay in ms, and the start of three for its place. Later versions renamed the GPS's.
static const struct {
    const char *signal, *delay, *place;
} SENSORS[] = {
    {"imu", NULL, "EKF2_IMU_POS_"},
    {"mag", "EKF2_MAG_DELAY", NULL},
    {"baro", "EKF2_BARO_DELAY", NULL},
    {"gps", "EKF2_GPS_DELAY", "EKF2_GPS_POS_"},
    {"gps", "SENS_GPS0_DELAY", "SENS_GPS0_OFF"},
    {"range", "EKF2_RNG_DELAY", "EKF2_RNG_POS_"},
    {"flow", "EKF2_OF_DELAY", "EKF2_OF_POS_"},
};

// Each parameter costs a process at boot, so a small offset is left out.
static void put_place(nx_px4_parameters *parameters, const char *start, const nx_frame *site, const double centre[3]) {
    const double negligible = 0.02; // m
    for (int axis = 0; axis < 3; axis++) {
        char name[32];
        (void)snprintf(name, sizeof name, "%s%c", start, 'X' + axis);
        if (fabs(site->position[axis] - centre[axis]) > negligible)
            nx_put_parameter(parameters, name, site->position[axis] - centre[axis]);
    }
}

static bool looks_down(const nx_authored *sensor) {
    const double *turn = sensor->site.rotation;
    return 1 - 2 * (turn[0] * turn[0] + turn[1] * turn[1]) > NX_PX4_ALIGNED;
}

// Of the rangefinders, PX4's estimator takes the one that looks down.
static nx_status find_sensor(const nx_build *build, const char *signal, nx_authored *found) {
    if (strcmp(signal, "range") != 0) {
        *found = nx_authored_writer(build, signal);
        return nx_check_on_base(build, found, signal);
    }
    *found = (nx_authored){0};
    nx_authored each;
    for (size_t i = 0; (each = nx_authored_entry(build, signal, i)).prim; i++) {
        NX_TRY(nx_check_on_base(build, &each, signal));
        if (!found->prim && looks_down(&each))
            *found = each;
    }
    return NX_OK;
}

nx_status nx_describe_sensors(const nx_build *build, nx_px4_parameters *parameters) {
    const double margin = 50, default_horizon = 200; // ms
    double longest = 0;
    for (size_t i = 0; i < NX_COUNT(SENSORS); i++) {
        nx_authored sensor;
        NX_TRY(find_sensor(build, SENSORS[i].signal, &sensor));
        double delay = round(1e3 * nx_authored_number(&sensor, "nexus:delay", 0, 0));
        if (SENSORS[i].delay && delay > 0)
            nx_put_parameter(parameters, SENSORS[i].delay, delay);
        if (SENSORS[i].place && sensor.prim)
            put_place(parameters, SENSORS[i].place, &sensor.site, build->vehicle->centre);
        longest = fmax(longest, delay);
    }
    if (longest + margin > default_horizon)
        nx_put_parameter(parameters, "EKF2_DELAY_MAX", longest + margin);
    return NX_OK;
}

static nx_quat turn_of(const nx_build *build, const char *signal) {
    nx_authored sensor = nx_authored_writer(build, signal);
    const double *turn = sensor.site.rotation;
    return (nx_quat){(float)turn[0], (float)turn[1], (float)turn[2], (float)turn[3]};
}

nx_status nx_find_turns(const nx_build *build, nx_hil_turns *turns) {
    *turns = (nx_hil_turns){turn_of(build, "imu"), turn_of(build, "mag"), turn_of(build, "flow")};
    nx_authored flow = nx_authored_writer(build, "flow");
    if (looks_down(&flow))
        return NX_OK;
    return nx_fail(build->error, NX_UNSUPPORTED,
                   "%s: PX4 takes an optical flow sensor to look straight down; turn it about its z alone", flow.prim);
}

nx_status nx_check_turned_once(const nx_build *build, const nx_px4_parameters *declared) {
    static const struct {
        const char *signal, *parameter;
    } turns[] = {{"imu", "SENS_BOARD_ROT"}, {"mag", "CAL_MAG0_ROT"}, {"flow", "SENS_FLOW_ROT"}};
    for (size_t i = 0; i < NX_COUNT(turns); i++) {
        const nx_px4_parameter *turn = nx_find_parameter(declared, turns[i].parameter);
        if (turn && turn->value > 0 && nx_is_turned(turn_of(build, turns[i].signal)))
            return nx_fail(build->error, NX_INVALID,
                           "%s.nexus:params: PX4 gets the samples of %s on the vehicle's axes, so %s would turn them "
                           "twice; remove it",
                           build->prim, nx_authored_writer(build, turns[i].signal).prim, turn->name);
    }
    return NX_OK;
}

void nx_describe_battery(const nx_px4_parameters *declared, nx_px4_parameters *parameters) {
    // PX4's own battery simulator reports a second pack, so it runs only if asked. Later versions stop it by its rate.
    if (!nx_find_parameter(declared, "SIM_BAT_DRAIN") && !nx_find_parameter(declared, "SIM_BAT_MIN_PCT")) {
        nx_put_optional_parameter(parameters, "SIM_BAT_ENABLE", 0);
        nx_put_optional_parameter(parameters, "SIM_BAT_DRAIN", 0);
    }
    // PX4 takes a pack that reports over MAVLink to have no time left, and would warn of that all flight long.
    nx_put_parameter(parameters, "RTL_TIME_MARGIN", -100000);
}
