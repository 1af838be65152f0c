// What a vehicle is and what is wrong with it, worked out without flying it.
#ifndef NEXUS_VEHICLE_CHECK_H
#define NEXUS_VEHICLE_CHECK_H

#include <nexus/run.h>

#ifdef __cplusplus
extern "C" {
#endif

// The report of docs/own-vehicle.md, as JSON for the caller to free. It starts no peer and writes no folder. The scene
// is "empty" unless the launch names one. It fails only where the files can't be read or the launch is none: a vehicle
// that a run would refuse gives a report with fatal findings.
NX_API nx_status nx_check_vehicle(const nx_launch *launch, char **json, nx_error *error);

#ifdef __cplusplus
}
#endif
#endif
