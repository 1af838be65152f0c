// The signals of a vehicle's power. Its one component of NX_ROLE_SUPPLY writes all three.
#ifndef NEXUS_POWER_H
#define NEXUS_POWER_H

#include <nexus/component.h>

// `battery`
typedef struct nx_battery_sample {
    nx_real voltage;   // V, under load
    nx_real current;   // A
    nx_real remaining; // of its capacity, from 0 to 1
    nx_real consumed;  // A h
    nx_int cells;      // in series
} nx_battery_sample;

// `bus_voltage` is an nx_real: what the battery gives the ESCs in the next substep.

// `bus`, which is there where a battery is. An actuator adds what it takes in each substep, and the battery clears it.
typedef struct nx_bus {
    nx_real level;       // the voltage, as a share of the nominal one; 0 once the pack is empty
    nx_real per_volt;    // the inverse of that nominal voltage
    nx_real power;       // W
    nx_real conductance; // S: the most that the current rises with the voltage. It keeps the sag from ringing
} nx_bus;

NX_API const nx_type nx_battery_sample_type, nx_bus_type;

#endif
