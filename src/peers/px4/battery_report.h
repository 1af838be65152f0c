// The battery's state for PX4, which takes it on a MAVLink link and not on the HIL one.
#ifndef NX_PEERS_PX4_BATTERY_REPORT_H
#define NX_PEERS_PX4_BATTERY_REPORT_H

#include "peers/px4/mavlink.h"
#include "peers/px4/router.h"

#include <nexus/power.h>

typedef struct nx_battery_report {
    nx_mavlink_writer writer;
    int64_t due_ns;
} nx_battery_report;

// Call it in each tick. It reports five times a second.
void nx_report_battery(nx_battery_report *report, const nx_battery_sample *battery, nx_px4_router *router,
                       int64_t time_ns);

#endif
