// What a vehicle is and what is wrong with it, worked out without flying it.
#ifndef NEXUS_VEHICLE_CHECK_H
#define NEXUS_VEHICLE_CHECK_H

#include <nexus/run.h>
#include <nexus/vehicle.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { NX_VEHICLE_REPORT_VERSION = 1, NX_MOST_FINDINGS = 64, NX_MOST_LAYOUT_ROTORS = 8 };

// ---- The usual layouts, in the order of PX4's motors ----

typedef struct nx_rotor_place {
    double bearing; // degrees from the nose toward the right
    bool clockwise; // seen from above
    int level;      // of a coaxial pair: 1 for the upper and -1 for the lower. Else 0
} nx_rotor_place;

typedef struct nx_rotor_layout {
    const char *name; // "quad-x"
    size_t count;
    nx_rotor_place places[NX_MOST_LAYOUT_ROTORS];
} nx_rotor_layout;

NX_API const nx_rotor_layout *nx_rotor_layouts(size_t *count);

// ---- The report. A figure that can't be worked out is NaN ----

typedef struct nx_finding {
    bool fatal;          // a run refuses the vehicle, or it can't fly. Otherwise it is only likely to be a mistake
    const char *message; // "<where>: <what is wrong>; <what to do>"
} nx_finding;

typedef struct nx_rotor_report {
    const nx_rotor *rotor;
    bool clockwise;                    // seen from above
    const char *place;                 // "front right"
    double hover_speed, hover_command; // rad/s; 0 to 1
} nx_rotor_report;

typedef struct nx_sensor_report {
    const char *prim, *kind; // "imu"
    double rate;             // Hz
} nx_sensor_report;

typedef struct nx_vehicle_report {
    const nx_vehicle *vehicle; // null where a mistake stops the build, and then there are findings alone
    double span;               // m: twice the reach of its farthest rotor
    double thrust_to_weight;   // with every rotor at its reachable thrust
    double level_to_weight;    // the same while it stays level and does not yaw
    double hover_command;      // the rotors' mean
    double authority[3];       // rad/s^2 of roll, pitch and yaw, in a hover
    double hover_power;        // W from the battery
    double endurance;          // s of hover, until the battery is empty or too weak
    const char *controller;
    const char *airframe; // PX4's: "auto" or a name. Null where the run starts no PX4
    const char *layout;   // the usual one that its rotors' places fit, or null
    bool in_order;        // its channels and spins are that layout's

    nx_rotor_report rotors[NX_MAX_ROTORS]; // by channel
    const nx_sensor_report *sensors;
    size_t sensor_count;
    nx_finding findings[NX_MOST_FINDINGS];
    size_t finding_count, fatal_count;
    const char *json; // all of the above
} nx_vehicle_report;

// Starts no peer and writes no folder. The scene is "empty" unless the launch names one. It fails only where the files
// can't be read: a vehicle that a run would refuse gives a report with fatal findings.
NX_API nx_status nx_check_vehicle(const nx_launch *launch, nx_vehicle_report **report, nx_error *error);
NX_API void nx_free_vehicle_report(nx_vehicle_report *report); // or null

#ifdef __cplusplus
}
#endif
#endif
