// A vehicle's motors against the usual layouts, and against the airframe that its PX4 is given.
#include "launch/check/inspection.h"
#include "model/prim_values.h"
#include "peers/px4/airframe.h"

#include <nexus/rotor_layouts.h>

#include <string.h>

// A rotor's place about the middle of all of them.
static nx_rotor_place place_of(const nx_vehicle_report *report, const nx_rotor_report *each) {
    const nx_vehicle *vehicle = report->vehicle;
    nx_dvec own = nx_dvec_load(each->rotor->position), outward = own;
    nx_rotor_place place = {.clockwise = each->clockwise};
    for (const nx_rotor *other = vehicle->rotors; other < vehicle->rotors + vehicle->rotor_count; other++) {
        nx_dvec there = nx_dvec_load(other->position);
        outward = nx_dvec_step(outward, there, -1 / (double)vehicle->rotor_count);
        if (other != each->rotor && hypot(there.x - own.x, there.y - own.y) < 0.05 * report->span)
            place.level = own.z < there.z ? 1 : -1;
    }
    place.bearing = fmod(atan2(outward.y, outward.x) * 180 / M_PI + 360, 360);
    return place;
}

static const char *name_place(nx_inspection *self, nx_rotor_place place) {
    static const char *const straight[] = {"front", "right", "rear", "left"};
    static const char *const between[] = {"front right", "rear right", "rear left", "front left"};
    const char *side = fabs(remainder(place.bearing, 90)) < 10 ? straight[lround(place.bearing / 90) % 4]
                                                               : between[(int)(place.bearing / 90) % 4];
    const char *level = place.level > 0 ? ", upper" : place.level < 0 ? ", lower" : "";
    const char *name = nx_arena_format(&self->arena, "%s%s", side, level);
    self->out_of_memory |= !name;
    return name ? name : "";
}

// Near enough that it can be no other layout's.
static bool is_at(const nx_rotor_layout *layout, size_t motor, nx_rotor_place place) {
    nx_rotor_place wanted = layout->places[motor];
    double arms = (double)layout->count / (wanted.level ? 2 : 1);
    return wanted.level == place.level && fabs(remainder(wanted.bearing - place.bearing, 360)) < 90 / arms;
}

static bool fits(const nx_vehicle_report *report, const nx_rotor_layout *layout) {
    unsigned taken = 0;
    for (size_t i = 0; i < report->vehicle->rotor_count; i++)
        for (size_t motor = 0; motor < layout->count; motor++)
            taken |= (unsigned)is_at(layout, motor, place_of(report, &report->rotors[i])) << motor;
    return layout->count == report->vehicle->rotor_count && taken + 1 == 1U << layout->count;
}

static const char *spin_name(bool clockwise) { return clockwise ? "clockwise" : "counter-clockwise"; }

// Where PX4 is given the layout as its `airframe`, each difference is a mistake.
static bool compare(nx_inspection *self, const nx_rotor_layout *layout, const char *airframe) {
    const nx_vehicle_report *report = &self->report;
    bool same = true;
    for (const nx_rotor_report *each = report->rotors; each < report->rotors + layout->count; each++) {
        size_t motor = 0;
        while (motor + 1 < layout->count && !is_at(layout, motor, place_of(report, each)))
            motor++;
        bool numbered = each->rotor->channel == (int)motor, turns = each->clockwise == layout->places[motor].clockwise;
        same &= numbered && turns;
        if (airframe && !numbered)
            nx_find_mistake(self, true,
                            "%s.nexus:channel: it is %d, but PX4's airframe \"%s\" drives the %s rotor on channel %zu; "
                            "set that, or set nexus:airframe to \"auto\"",
                            each->rotor->prim, each->rotor->channel, airframe, each->place, motor);
        if (airframe && !turns)
            nx_find_mistake(self, true,
                            "%s: it turns %s, but PX4's airframe \"%s\" turns the %s rotor the other way; flip its "
                            "joint's physics:localRot0 and physics:localRot1, or set nexus:airframe to \"auto\"",
                            each->rotor->prim, spin_name(each->clockwise), airframe, each->place);
    }
    return same;
}

void nx_check_motor_order(nx_inspection *self) {
    nx_vehicle_report *report = &self->report;
    for (size_t i = 0; i < report->vehicle->rotor_count; i++)
        report->rotors[i].place = name_place(self, place_of(report, &report->rotors[i]));
    const nx_prim *sitl = nx_prim_declaring(self, "px4_sitl");
    const char *named = sitl ? nx_prim_text(sitl, "nexus:airframe", "") : NULL;
    const char *airframe = report->airframe = named && !*named ? "auto" : named;
    bool is_iris = airframe && strcmp(nx_airframe_name(airframe), "iris") == 0,
         compared = false; // the one that PX4 ships
    size_t count;
    const nx_rotor_layout *layouts = nx_rotor_layouts(&count);
    for (const nx_rotor_layout *layout = layouts; layout < layouts + count; layout++) {
        if (!fits(report, layout))
            continue;
        compared = is_iris && strcmp(layout->name, "quad-x") == 0;
        report->layout = layout->name;
        report->in_order = compare(self, layout, compared ? airframe : NULL);
    }
    if (is_iris && !compared)
        nx_find_mistake(self, true,
                        "%s.nexus:airframe: \"iris\" has four rotors in an X, and this vehicle does not; set it to "
                        "\"auto\"",
                        sitl->path);
    else if (airframe && !is_iris && strcmp(airframe, "auto") != 0)
        nx_find_mistake(
            self, false,
            "%s.nexus:airframe: PX4 ships no \"%s\", so a run fails unless yours has it, and its motors are not "
            "known here; set it to \"auto\" or \"iris\", or compare its CA_ROTOR parameters with the rotors",
            sitl->path, airframe);
}
