// A battery: an open-circuit voltage that follows its charge, behind a resistance.
#include "battery.h"
#include "table.h"

#include <nexus/power.h>

enum { RESISTANCE_CHANGES = 1 };

typedef struct battery_attributes {
    nx_real capacity, charge, resistance, avionics_power, drive_efficiency, nominal_voltage;
} battery_attributes;

typedef struct battery_derived {
    nx_real per_capacity, per_efficiency, per_volt, resistance;
} battery_derived;

typedef struct battery {
    const battery_attributes *attributes;
    battery_derived *derived;
    nx_real *consumed_low; // A h that the sample's float could not take yet
    nx_battery_sample *battery;
    nx_real *bus_voltage;
    nx_bus *bus;
    int cells;
    float hours;     // in a substep
    float ohm_hours; // resistance times capacity, where the resistance is not authored; else 0
    nx_points curve;
    nx_table open_voltage, resistance_factor;
} battery;

NX_KERNEL(derive_battery, battery) {
    const battery_attributes *values = self->attributes;
    *self->derived = (battery_derived){
        nx_lit(1) / values->capacity, nx_lit(1) / values->drive_efficiency, nx_lit(1) / values->nominal_voltage,
        self->ohm_hours > 0 ? nx_lit(self->ohm_hours) / values->capacity : values->resistance};
}

// One that a world can be given counts as authored.
NX_KERNEL(take_resistance, battery) { self->derived->resistance = self->attributes->resistance; }

NX_INLINE void publish(const battery *self, nx_real voltage, nx_real current, nx_real remaining) {
    nx_mask empty = nx_at_most(remaining, nx_lit(0));
    nx_real given = nx_select(empty, nx_lit(0), nx_max(nx_lit(0), voltage)), per_volt = self->derived->per_volt;
    self->battery->voltage = *self->bus_voltage = given;
    self->battery->current = nx_select(empty, nx_lit(0), current);
    self->battery->remaining = nx_max(nx_lit(0), remaining);
    *self->bus = (nx_bus){given * per_volt, per_volt, nx_lit(0), nx_lit(0)};
}

// A load of constant power would take an endless current from a pack that collapses.
NX_INLINE nx_real current_for(const battery *self, nx_real power, nx_real voltage) {
    return power / nx_max(voltage, self->attributes->nominal_voltage * nx_lit(0.1f));
}

NX_KERNEL(connect_battery, battery) {
    const battery_attributes *values = self->attributes;
    nx_real open = nx_look_up(&self->open_voltage, values->charge);
    nx_real current = current_for(self, values->avionics_power, open);
    nx_real resistance = self->derived->resistance * nx_look_up(&self->resistance_factor, values->charge);
    self->battery->cells = nx_int_lit(self->cells);
    publish(self, nx_fma(-resistance, current, open), current, values->charge);
}

// Returns the charge that was left before. A lone float would drop a small load's share of a large pack.
NX_INLINE nx_real consume(const battery *self, nx_real current) {
    nx_real before = self->battery->consumed;
    nx_real remaining = nx_fma(-before, self->derived->per_capacity, self->attributes->charge);
    nx_real flowing = nx_select(nx_at_most(remaining, nx_lit(0)), nx_lit(0), current);
    nx_real owed = nx_fma(flowing, nx_lit(self->hours), *self->consumed_low), after = before + owed;
    *self->consumed_low = owed - (after - before);
    self->battery->consumed = after;
    return remaining;
}

// The voltage and the current depend on each other. One Newton step a substep, with the loads' steepest slope,
// never overshoots their solution, however weak the pack.
NX_KERNEL(discharge, battery) {
    const battery_attributes *values = self->attributes;
    nx_real per_efficiency = self->derived->per_efficiency, voltage = *self->bus_voltage;
    nx_real power = nx_fma(nx_max(nx_lit(0), self->bus->power), per_efficiency, values->avionics_power);
    nx_real current = current_for(self, power, voltage), remaining = consume(self, current);
    nx_real resistance = self->derived->resistance * nx_look_up(&self->resistance_factor, remaining);
    nx_real gap = nx_fma(-resistance, current, nx_look_up(&self->open_voltage, remaining) - voltage);
    publish(self, voltage + gap / nx_fma(resistance * per_efficiency, self->bus->conductance, nx_lit(1)), current,
            remaining);
}

#if NX_HOST
#include <math.h>

// A lithium-polymer cell at rest, within about 15 mV of the usual charts.
static const double lipo[][3] = {{0, 3.27, 1.5}, {0.05, 3.61, 1}, {0.1, 3.69, 1},
                                 {0.5, 3.84, 1}, {0.7, 3.95, 1},  {1, 4.2, 1}};

static nx_status read_curve(battery *self, const nx_build *build) {
    nx_points curve = self->curve.count ? self->curve : (nx_points){lipo, NX_COUNT(lipo)};
    for (size_t i = 0; i < curve.count; i++) {
        double charge = curve.points[i][0], volts = curve.points[i][1], factor = curve.points[i][2];
        if (charge > 1 || volts <= 0 || volts > 1000 || factor > 1000 ||
            !nx_add_point(&self->open_voltage, charge, volts * self->cells) ||
            !nx_add_point(&self->resistance_factor, charge, factor))
            return nx_fail(build->error, NX_INVALID,
                           "%s.nexus:curve: point %zu does not fit; give at most %d of (charge, a cell's volts, "
                           "resistance factor), with the charge rising from 0 to 1, such as (0.5, 3.8, 1)",
                           build->prim, i + 1, NX_MAX_TABLE_POINTS);
    }
    return NX_OK;
}

double nx_battery_half_voltage(const void *instance) {
    return nx_look_up(&((const battery *)instance)->open_voltage, 0.5f);
}

static nx_status build_battery(void *instance, const nx_build *build) {
    battery *self = instance;
    battery_attributes *values = build->attributes;
    NX_TRY(read_curve(self, build));
    self->hours = (float)(build->substep / 3600);
    if (isnan(values->resistance)) {
        self->ohm_hours = 0.025f * (float)self->cells;
        values->resistance = self->ohm_hours / values->capacity;
    }
    if (isnan(values->nominal_voltage))
        values->nominal_voltage = (float)nx_battery_half_voltage(self);
    return NX_OK;
}

double nx_battery_endurance(const void *instance, const void *attributes, nx_steady_load load, double *drawn) {
    enum { STEPS = 400 };
    const battery *self = instance;
    const battery_attributes *values = attributes;
    double power = *drawn = load.power / values->drive_efficiency + values->avionics_power, energy = 0;
    for (int step = 0; step < STEPS; step++) {
        float charge = values->charge * (1 - ((float)step + 0.5f) / STEPS);
        double open = nx_look_up(&self->open_voltage, charge);
        double resistance = values->resistance * nx_look_up(&self->resistance_factor, charge);
        double square = open * open - 4 * resistance * power, voltage = (open + sqrt(fmax(square, 0))) / 2;
        if (square < 0 || voltage < load.least_voltage)
            break;
        energy += voltage * values->capacity * values->charge * 3600 / STEPS;
    }
    return energy / power;
}

static const nx_attribute attributes[] = {
    {"nexus:cells", NX_INT, offsetof(battery, cells), NX_DEFAULT(0), NX_BETWEEN, 1, 255, .required = true,
     .meaning = "In series."},
    {"nexus:capacity", NX_FLOAT, offsetof(battery_attributes, capacity), NX_DEFAULT(0), NX_BETWEEN, 1e-4, 200,
     .required = true, .unit = "A h", .meaning = "From full to empty."},
    {"nexus:charge", NX_FLOAT, offsetof(battery_attributes, charge), NX_DEFAULT(1), NX_BETWEEN, 0, 1,
     .meaning = "The share of its capacity that it starts with. What remains is this less what was consumed."},
    {"nexus:internalResistance", NX_FLOAT, offsetof(battery_attributes, resistance), NX_DEFAULT(NX_AUTO),
     NX_NOT_NEGATIVE, .unit = "ohm", .features = RESISTANCE_CHANGES,
     .meaning = "Of the whole pack. By default, 0.025 cells / capacity."},
    {"nexus:curve", NX_DOUBLE3_ARRAY, offsetof(battery, curve), .range = NX_NOT_NEGATIVE,
     .meaning = "Points of (charge, a cell's volts at rest, a factor on the resistance), by rising charge. By default, "
                "a LiPo's."},
    {"nexus:avionicsPower", NX_FLOAT, offsetof(battery_attributes, avionics_power), NX_DEFAULT(0), NX_NOT_NEGATIVE,
     .unit = "W", .meaning = "A constant load."},
    {"nexus:driveEfficiency", NX_FLOAT, offsetof(battery_attributes, drive_efficiency), NX_DEFAULT(0.85), NX_BETWEEN,
     0.01, 1, .meaning = "The share of the motors' power that is left after the ESCs, the wires and the iron."},
    {"nexus:nominalVoltage", NX_FLOAT, offsetof(battery_attributes, nominal_voltage), NX_DEFAULT(NX_AUTO), NX_POSITIVE,
     .unit = "V",
     .meaning =
         "Where a speed servo has its authored velocityLimit and saturationEffort. By default, the pack's at rest "
         "and half charge."},
};
static const nx_port ports[] = {
    {NX_ATTRIBUTES(battery, attributes)},
    {NX_OWN(battery, derived, NX_DERIVED)},
    {NX_STATE(battery, consumed_low)},
    {NX_OUTPUT(battery, battery, nx_battery_sample_type)},
    {NX_OUTPUT(battery, bus_voltage, nx_real_type)},
    {NX_OUTPUT(battery, bus, nx_bus_type)},
};
static const nx_stage stages[] = {
    {.name = "derive", .kernel = &derive_battery, .phase = NX_DERIVE},
    {.name = "resistance", .kernel = &take_resistance, .phase = NX_DERIVE, .features = RESISTANCE_CHANGES},
    {.name = "connect", .kernel = &connect_battery, .phase = NX_RESET},
    {.name = "discharge", .kernel = &discharge}};
const nx_component nx_battery = {
    .schema = "NexusBatteryAPI",
    .name = "battery",
    .applies_to = "Xformable",
    .meaning = "The pack that every motor drains, and that sags under them. It adds no mass.",
    .role = NX_ROLE_SUPPLY,
    .size = sizeof(battery),
    NX_TABLE(attribute, attributes),
    NX_TABLE(port, ports),
    NX_TABLE(stage, stages),
    .build = build_battery,
};
#endif
