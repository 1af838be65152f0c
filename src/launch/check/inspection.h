// What the files of nx_check_vehicle share.
#ifndef NX_LAUNCH_CHECK_INSPECTION_H
#define NX_LAUNCH_CHECK_INSPECTION_H

#include "launch/built.h"
#include "model/geometry.h"

#include <jansson.h>
#include <math.h>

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

// A figure that can't be worked out is NaN.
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
} nx_vehicle_report;

typedef struct nx_inspection {
    nx_vehicle_report report;
    json_t *findings;
    bool has_fatal;
    nx_arena arena;
    nx_model model;
    nx_built built;
    bool out_of_memory;
} nx_inspection;

// Adds a finding, unless it has that one. A run refuses a vehicle with a fatal one, or it can't fly.
void nx_find_mistake(nx_inspection *self, bool fatal, const char *format, ...) NX_PRINTF(3, 4);

// The first prim that declares a component of that name, or null.
const nx_prim *nx_prim_declaring(const nx_inspection *self, const char *name);
// The first part of a component, or null. With a rotor, that rotor's.
const nx_part *nx_part_named(const nx_inspection *self, const char *name, const nx_rotor *rotor);
// The first number of an NX_FLOAT or NX_FLOAT3, or NaN.
double nx_part_number(const nx_inspection *self, const nx_part *part, const char *attribute);

// Each needs those before it. The first tells whether the rotors can fly the vehicle, and leaves the
// report no `vehicle` where its figures would be wrong.
bool nx_work_out_figures(nx_inspection *self);
void nx_check_motor_order(nx_inspection *self);
void nx_look_for_mistakes(nx_inspection *self);
char *nx_report_json(const nx_inspection *self); // null without memory

#endif
