// A vehicle's report as JSON, where what can't be worked out is null.
#include "core/format.h"
#include "launch/check/inspection.h"
#include "launch/readers/json.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { REPORT_VERSION = 1 };

static json_t *number(double value) { return isfinite(value) ? json_real(value + 0.0) : json_null(); }

static json_t *triple(const double values[3]) {
    return json_pack("[ooo]", number(values[0]), number(values[1]), number(values[2]));
}

// A file's name in a message may be no UTF-8.
static json_t *text(const char *bytes) {
    json_t *valid = json_string(bytes);
    if (valid)
        return valid;
    char plain[sizeof((nx_error *)0)->message];
    size_t length = strnlen(bytes, sizeof plain);
    for (size_t i = 0; i < length; i++)
        plain[i] = (char)((unsigned char)bytes[i] < 128 ? bytes[i] : '?');
    return json_stringn(plain, length);
}

void nx_find_mistake(nx_inspection *self, bool fatal, const char *format, ...) {
    char message[sizeof((nx_error *)0)->message];
    va_list arguments;
    va_start(arguments, format);
    (void)nx_format_list(message, sizeof message, format, arguments);
    va_end(arguments);
    json_t *finding = json_pack("{sb so}", "fatal", fatal, "message", text(message));
    self->has_fatal |= fatal;
    NX_EACH_JSON(older, self->findings) {
        if (json_equal(older, finding)) {
            json_decref(finding);
            return;
        }
    }
    self->findings = nx_json_put(self->findings, NULL, finding);
}

static json_t *rotor_json(const nx_rotor_report *each) {
    const nx_rotor *rotor = each->rotor;
    return json_pack("{so si ss ss so so so so so so so so}", "prim", text(rotor->prim), "channel", rotor->channel,
                     "place", each->place, "spin", each->clockwise ? "cw" : "ccw", "position", triple(rotor->position),
                     "radius", number(rotor->radius), "inertia", number(rotor->inertia), "reachable_speed",
                     number(rotor->reachable_speed), "reachable_thrust", number(nx_reachable_thrust(rotor)), "lag",
                     number(rotor->lag), "hover_speed", number(each->hover_speed), "hover_command",
                     number(each->hover_command));
}

static json_t *vehicle_json(const nx_vehicle_report *report) {
    const nx_vehicle *vehicle = report->vehicle;
    json_t *rotors = json_array(), *sensors = json_array();
    for (size_t i = 0; i < vehicle->rotor_count; i++)
        rotors = nx_json_put(rotors, NULL, rotor_json(&report->rotors[i]));
    for (const nx_sensor_report *each = report->sensors; each < report->sensors + report->sensor_count; each++)
        sensors = nx_json_put(
            sensors, NULL,
            json_pack("{so ss so}", "prim", text(each->prim), "kind", each->kind, "rate", number(each->rate)));
    return json_pack("{so so so s[ooo] so so so so so so so ss ss? ss? sb so so}", "prim", text(vehicle->prim), "mass",
                     number(vehicle->mass), "centre_of_mass", triple(vehicle->centre), "inertia",
                     triple(vehicle->inertia[0]), triple(vehicle->inertia[1]), triple(vehicle->inertia[2]), "span",
                     number(report->span), "thrust_to_weight", number(report->thrust_to_weight), "level_to_weight",
                     number(report->level_to_weight), "hover_command", number(report->hover_command), "authority",
                     triple(report->authority), "hover_power", number(report->hover_power), "endurance",
                     number(report->endurance), "controller", report->controller, "airframe", report->airframe,
                     "layout", report->layout, "in_order", report->in_order, "rotors", rotors, "sensors", sensors);
}

char *nx_report_json(const nx_inspection *self) {
    const nx_vehicle_report *report = &self->report;
    json_t *whole = json_pack("{si sb sO so}", "version", REPORT_VERSION, "flies", !self->has_fatal, "findings",
                              self->findings, "vehicle", report->vehicle ? vehicle_json(report) : json_null());
    char *json = self->out_of_memory ? NULL : json_dumps(whole, JSON_INDENT(2) | JSON_REAL_PRECISION(7));
    json_decref(whole);
    return json;
}
