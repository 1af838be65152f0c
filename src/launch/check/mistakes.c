// Values that a run accepts, and that no real multirotor has. Most come of a wrong unit.
#include "launch/check/inspection.h"
#include "model/prim_values.h"

#include <string.h>

static void check_size(nx_inspection *self) {
    const nx_vehicle_report *report = &self->report;
    const nx_vehicle *vehicle = report->vehicle;
    double span = report->span, loading = vehicle->mass / (span * span); // real ones have 2 to 40 kg/m^2
    if (!(span > 0))
        return;
    if (span > 8 || span < 0.02)
        nx_find_mistake(self, false,
                        "%s: its rotors are %.4g m apart, so its lengths are probably in the wrong unit; author "
                        "metersPerUnit, such as 0.001 for millimetres or 0.01 for centimetres",
                        vehicle->prim, span);
    else if (loading > 500 || loading < 0.05)
        nx_find_mistake(self, false,
                        "%s: it weighs %.6g kg and is %.3g m across, so its mass is probably in the wrong unit; give "
                        "physics:mass in kg, and not grams, on every body that has a collider",
                        vehicle->prim, vehicle->mass, span);
    double moments = vehicle->inertia[0][0] + vehicle->inertia[1][1] + vehicle->inertia[2][2];
    double spread = sqrt(moments / 2 / vehicle->mass); // the mass's root mean square distance from its centre
    if (spread > 1.5 * span && span >= 0.02)
        nx_find_mistake(self, false,
                        "%s: its inertia puts its mass %.3g m from its centre, yet it is %.3g m across; give "
                        "physics:diagonalInertia in kg m^2, and not in g cm^2 or kg mm^2",
                        vehicle->prim, spread, span);
    else if (spread < 0.05 * span && span <= 8 && loading <= 500)
        nx_find_mistake(self, false,
                        "%s: its inertia puts its mass within %.3g m of its centre, yet it is %.3g m across; give "
                        "physics:diagonalInertia in kg m^2, about %.2g in roll",
                        vehicle->prim, spread, span, 0.05 * vehicle->mass * span * span);
}

static void check_thrust(nx_inspection *self) {
    const nx_vehicle_report *report = &self->report;
    const char *prim = report->vehicle->prim;
    double all = report->thrust_to_weight, level = report->level_to_weight;
    if (all > 20)
        nx_find_mistake(self, false,
                        "%s: it can lift %.4g times its weight, so a unit is probably wrong; give nexus:ct in N/rpm^2, "
                        "which is 1/91 of that in N/(rad/s)^2, and newton:velocityLimit in rad/s",
                        prim, all);
    if (level < 0.75 * all)
        nx_find_mistake(self, false,
                        "%s: only %.0f%% of its thrust can be used while it stays level; move physics:centerOfMass "
                        "to the middle of the rotors, and check that they are alike and that as many turn each way",
                        prim, 100 * level / all);
    if (level < 1.3)
        nx_find_mistake(self, false,
                        "%s: it can lift only %.2f times its weight, which leaves little to steer with; lower "
                        "physics:mass, or raise nexus:ct or the motors' limits",
                        prim, level);
    if (report->endurance < 60)
        nx_find_mistake(self, false,
                        "%s: its battery holds a hover for %.0f s; check nexus:capacity, in A h, and nexus:cells", prim,
                        report->endurance);
}

// The first other rotor whose disc cuts well into this one's, or null.
static const nx_rotor *overlapping(const nx_vehicle *vehicle, const nx_rotor *rotor) {
    for (const nx_rotor *other = rotor + 1; other < vehicle->rotors + vehicle->rotor_count; other++) {
        nx_dvec apart = nx_dvec_sub(nx_dvec_load(other->position), nx_dvec_load(rotor->position));
        double reach = rotor->radius + other->radius, level = hypot(apart.x, apart.y);
        if (level < 0.9 * reach && fabs(apart.z) < 0.02 * level)
            return other;
    }
    return NULL;
}

enum { OVERLAP, TIP_SPEED, DRAG_ARM, LAG, NO_THRUST, ROTOR_MISTAKES };

// Rotors are mostly alike, so each kind of mistake is told of the first that has it.
static void check_rotor(nx_inspection *self, const nx_rotor *rotor, bool told[ROTOR_MISTAKES]) {
    const nx_rotor *other = overlapping(self->report.vehicle, rotor);
    double tip = rotor->radius * rotor->reachable_speed, span = self->report.span;
    bool thrusts = nx_reachable_thrust(rotor) > 0;
    bool has[ROTOR_MISTAKES] = {[OVERLAP] = other,
                                [TIP_SPEED] = tip > 340 && !other,
                                [DRAG_ARM] = span > 0 && rotor->drag_arm > 0.5 * span,
                                [LAG] = thrusts && rotor->lag > 0.4,
                                [NO_THRUST] = !thrusts};
    for (int kind = 0; kind < ROTOR_MISTAKES; kind++) {
        has[kind] &= !told[kind];
        told[kind] |= has[kind];
    }
    if (has[OVERLAP] && other)
        nx_find_mistake(self, false,
                        "%s.nexus:radius: its disc, of %.3g m, cuts into that of %s; give half of the propeller's "
                        "diameter, in m",
                        rotor->prim, rotor->radius, other->prim);
    if (has[TIP_SPEED])
        nx_find_mistake(self, false,
                        "%s: its tips reach %.0f m/s, faster than sound; give newton:velocityLimit in rad/s and not "
                        "rpm, or nexus:kv in rpm/V",
                        rotor->prim, tip);
    if (has[DRAG_ARM])
        nx_find_mistake(self, false,
                        "%s.nexus:cd: %.3g m is too long; give torque over thrust, about a fifteenth of the "
                        "propeller's diameter",
                        rotor->prim, rotor->drag_arm);
    if (has[LAG])
        nx_find_mistake(self, false,
                        "%s: it takes %.2g s to change its speed, too long to steer by; lower its "
                        "physics:diagonalInertia, or strengthen its motor",
                        rotor->prim, rotor->lag);
    if (has[NO_THRUST])
        nx_find_mistake(self, false, "%s: it gives no thrust; author nexus:ct, and give its motor some torque",
                        rotor->prim);
}

static void check_stance(nx_inspection *self) {
    const nx_vehicle *vehicle = self->report.vehicle;
    for (const nx_rotor *rotor = vehicle->rotors; rotor < vehicle->rotors + vehicle->rotor_count; rotor++) {
        double lowest = vehicle->centre[2] + rotor->position[2] + rotor->radius * hypot(rotor->axis[0], rotor->axis[1]);
        if (rotor->radius > 0 && lowest > vehicle->standing_height + 1e-6) {
            nx_find_mistake(
                self, true,
                "%s: its disc is in the ground when the vehicle stands, so it would crash as it starts; check "
                "nexus:bodyAxes, which is \"FLU\" for a file that stands upright, or give it legs with colliders",
                rotor->prim);
            return;
        }
    }
}

// Far past any real one's.
static void check_units(nx_inspection *self) {
    static const struct {
        const char *component, *attribute;
        double least, most;
        const char *unit;
    } bounds[] = {{"imu", "nexus:gyroNoise", 0, 0.15, "rad/s, and not deg/s"},
                  {"imu", "nexus:gyroTurnOnBias", 0, 0.15, "rad/s, and not deg/s"},
                  {"imu", "nexus:accNoise", 0, 3, "m/s^2, and not mg"},
                  {"mag", "nexus:range", 0.5, INFINITY, "gauss, and not tesla"},
                  {"mag", "nexus:noise", 0, 0.15, "gauss, and not microtesla"},
                  {"baro", "nexus:noise", 0, 0.9, "hPa, and not Pa"}};
    for (size_t i = 0; i < NX_COUNT(bounds); i++) {
        const nx_part *part = nx_part_named(self, bounds[i].component, NULL);
        double value = nx_part_number(self, part, bounds[i].attribute);
        if (value != 0 && (value < bounds[i].least || value > bounds[i].most)) // a range of 0 is none
            nx_find_mistake(self, false, "%s.%s: %g is probably in the wrong unit; give it in %s", part->declared.prim,
                            bounds[i].attribute, value, bounds[i].unit);
    }
    const double *areas = self->report.vehicle->drag_area, span = self->report.span;
    double area = fmax(areas[0], fmax(areas[1], areas[2]));
    if (span >= 0.02 && area > 10 * span * span)
        nx_find_mistake(
            self, false,
            "%s: its drag has an area of %g m^2, yet it is %.3g m across; give nexus:dragArea in m^2, and not cm^2",
            self->report.vehicle->prim, area, span);
}

static void check_px4_sensors(nx_inspection *self) {
    static const struct {
        const char *name, *schema, *noises[2];
    } needed[] = {{"imu", "NexusImuAPI", {"nexus:accNoise", "nexus:gyroNoise"}},
                  {"mag", "NexusMagAPI", {"nexus:noise"}},
                  {"baro", "NexusBaroAPI", {"nexus:noise"}},
                  {"gps", "NexusGpsAPI", {NULL}}};
    for (size_t i = 0; i < NX_COUNT(needed); i++) {
        const nx_part *sensor = nx_part_named(self, needed[i].name, NULL);
        if (!sensor) {
            nx_find_mistake(self, false,
                            "%s: it has no %s, which PX4 needs to fly a mission; add a Sphere with %s to its base body",
                            self->report.vehicle->prim, needed[i].name, needed[i].schema);
            continue;
        }
        for (size_t n = 0; n < 2 && needed[i].noises[n]; n++)
            if (nx_part_number(self, sensor, needed[i].noises[n]) == 0)
                nx_find_mistake(self, false, "%s.%s: PX4 calls a sensor with no noise stale; give it some",
                                sensor->declared.prim, needed[i].noises[n]);
    }
}

void nx_look_for_mistakes(nx_inspection *self) {
    const nx_vehicle *vehicle = self->report.vehicle;
    check_size(self);
    check_thrust(self);
    check_units(self);
    if (!isnan(self->report.hover_command)) // or rotors that point sideways would be told twice
        check_stance(self);
    bool told[ROTOR_MISTAKES] = {0};
    for (size_t i = 0; i < vehicle->rotor_count; i++)
        check_rotor(self, &vehicle->rotors[i], told);
    if (strcmp(self->report.controller, "px4") == 0)
        check_px4_sensors(self);
}
