// What the files of nx_check_vehicle share.
#ifndef NX_LAUNCH_CHECK_STATE_H
#define NX_LAUNCH_CHECK_STATE_H

#include "launch/built.h"
#include "model/geometry.h"

#include <nexus/vehicle_check.h>

#include <math.h>

typedef struct nx_inspection {
    nx_vehicle_report report; // first, so that the caller's pointer to it frees all
    nx_arena arena;           // the report's texts
    nx_arena build_arena;
    nx_model model;
    nx_built built;
    bool out_of_memory;
} nx_inspection;

// Adds a finding, unless it has that one.
void nx_find_mistake(nx_inspection *self, bool fatal, const char *format, ...) NX_PRINTF(3, 4);

// The first part of a component, or null. With a rotor, that rotor's.
const nx_part *nx_part_named(const nx_inspection *self, const char *name, const nx_rotor *rotor);
// The first number of an NX_FLOAT or NX_FLOAT3, or NaN.
double nx_part_number(const nx_inspection *self, const nx_part *part, const char *attribute);

// Each needs those before it. The first tells whether the rotors can fly the vehicle.
bool nx_work_out_figures(nx_inspection *self);
void nx_check_motor_order(nx_inspection *self);
void nx_look_for_mistakes(nx_inspection *self);
void nx_write_report_json(nx_inspection *self);

#endif
