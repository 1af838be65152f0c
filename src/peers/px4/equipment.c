#include "peers/px4/equipment.h"

#include "peers/px4/hil_frames.h"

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
        const double *turn = each.site.rotation;
        if (!found->prim && 1 - 2 * (turn[0] * turn[0] + turn[1] * turn[1]) > NX_PX4_ALIGNED)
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

void nx_describe_battery(const nx_px4_parameters *declared, nx_px4_parameters *parameters) {
    // PX4's own battery simulator reports a second pack, so it runs only if asked. Later versions stop it by its rate.
    if (!nx_find_parameter(declared, "SIM_BAT_DRAIN") && !nx_find_parameter(declared, "SIM_BAT_MIN_PCT")) {
        nx_put_optional_parameter(parameters, "SIM_BAT_ENABLE", 0);
        nx_put_optional_parameter(parameters, "SIM_BAT_DRAIN", 0);
    }
    // PX4 takes a pack that reports over MAVLink to have no time left, and would warn of that all flight long.
    nx_put_parameter(parameters, "RTL_TIME_MARGIN", -100000);
}
