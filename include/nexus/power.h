// The signals of a vehicle's power.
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

#ifdef __cplusplus
extern "C" {
#endif

NX_API extern const nx_type nx_battery_sample_type;

#ifdef __cplusplus
}
#endif
#endif
