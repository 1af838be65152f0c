#include <nexus/power.h>

static const nx_field battery[] = {
    NX_ONE(nx_battery_sample, voltage, NX_FIELD_REAL), NX_ONE(nx_battery_sample, current, NX_FIELD_REAL),
    NX_ONE(nx_battery_sample, remaining, NX_FIELD_REAL), NX_ONE(nx_battery_sample, consumed, NX_FIELD_REAL),
    NX_ONE(nx_battery_sample, cells, NX_FIELD_INT)};
const nx_type nx_battery_sample_type = {"BatterySample", sizeof(nx_battery_sample), NX_TABLE(field, battery)};

const nx_type nx_bus_type = {.name = "bus", .size = sizeof(nx_bus)};
