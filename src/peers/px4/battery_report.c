#include "peers/px4/battery_report.h"

#include <math.h>

enum { PERIOD_NS = 200000000, MOST_CELLS = 10 };

static long rounded(double value, double low, double high) { return lrint(fmin(fmax(value, low), high)); }

void nx_report_battery(nx_battery_report *report, const nx_battery_sample *battery, nx_px4_router *router,
                       int64_t time_ns) {
    if (time_ns < report->due_ns)
        return;
    report->due_ns = time_ns + PERIOD_NS;
    // PX4 hears a battery of its own system alone, and sums the voltages of at most ten cells.
    report->writer.system_id = (uint8_t)router->link.system_id;
    report->writer.component_id = MAV_COMP_ID_BATTERY;
    long cells = rounded(battery->cells, 1, MOST_CELLS);
    mavlink_battery_status_t status = {.battery_function = MAV_BATTERY_FUNCTION_ALL,
                                       .current_battery = (int16_t)rounded(battery->current * 100, 0, INT16_MAX),
                                       .current_consumed = (int32_t)rounded(battery->consumed * 1000, 0, INT32_MAX),
                                       .energy_consumed = -1,
                                       .battery_remaining = (int8_t)rounded(battery->remaining * 100, 0, 100)};
    for (long i = 0; i < MOST_CELLS; i++)
        status.voltages[i] =
            i < cells ? (uint16_t)rounded(battery->voltage * 1e3 / (double)cells, 0, UINT16_MAX - 1) : UINT16_MAX;
    nx_router_tell(router, NX_MAVLINK_ENCODE(&report->writer, battery_status, &status));
}
