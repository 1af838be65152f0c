// A vehicle's figures, from the mixer that would fly it and the battery that would feed it.
#include "components/actuator/battery.h"
#include "components/actuator/steady_law.h"
#include "components/controller/mixer.h"
#include "launch/check/inspection.h"

#include <string.h>

const nx_part *nx_part_named(const nx_inspection *self, const char *name, const nx_rotor *rotor) {
    const nx_assembly *assembly = self->built.assembly;
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_declaration *declared = &assembly->parts[i]->declared;
        if (declared->component->name && strcmp(declared->component->name, name) == 0 &&
            (!rotor || (declared->site && strcmp(declared->site, rotor->prim) == 0)))
            return assembly->parts[i];
    }
    return NULL;
}

double nx_part_number(const nx_inspection *self, const nx_part *part, const char *attribute) {
    const nx_attribute *found = part ? nx_find_attribute(part->declared.component, attribute) : NULL;
    return found && nx_can_vary(found) ? *(const float *)nx_attribute_home(self->built.assembly, part, found) : NAN;
}

static void list_rotors(nx_vehicle_report *report) {
    const nx_vehicle *vehicle = report->vehicle;
    for (size_t i = 0; i < vehicle->rotor_count; i++) {
        const nx_rotor *rotor = &vehicle->rotors[i];
        size_t at = i;
        for (; at && report->rotors[at - 1].rotor->channel > rotor->channel; at--)
            report->rotors[at] = report->rotors[at - 1];
        report->rotors[at] = (nx_rotor_report){rotor, rotor->axis[2] > 0, "", NAN, NAN};
        report->span = fmax(report->span, 2 * hypot(rotor->position[0], rotor->position[1]));
    }
}

static void list_sensors(nx_inspection *self) {
    const nx_assembly *assembly = self->built.assembly;
    nx_sensor_report *sensors = NX_NEW(&self->arena, nx_sensor_report, assembly->part_count);
    self->out_of_memory |= !sensors;
    self->report.sensors = sensors;
    double tick_rate = 1e9 / (double)assembly->tick_ns;
    for (size_t i = 0; sensors && i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        double rate = nx_part_number(self, part, "nexus:rate");
        if (part->declared.component->role == NX_ROLE_SENSOR && part->declared.component->schema)
            sensors[self->report.sensor_count++] = (nx_sensor_report){
                part->declared.prim, part->declared.component->name, rate > 0 ? fmin(rate, tick_rate) : tick_rate};
    }
}

// Tells whether they can roll and pitch it.
static bool check_tilt(nx_inspection *self, const bool turns[3]) {
    static const char *const remedies[2][2] = {{"roll", "both left and right of"},
                                               {"pitch", "both ahead of and behind"}};
    for (int axis = 0; axis < 2; axis++)
        if (!turns[axis])
            nx_find_mistake(self, true, "%s: it has no control authority in %s; put rotors %s its centre of mass",
                            self->report.vehicle->prim, remedies[axis][0], remedies[axis][1]);
    return turns[0] && turns[1];
}

static void tell_of_no_yaw(nx_inspection *self, bool fatal) {
    const nx_vehicle *vehicle = self->report.vehicle;
    bool drags = false;
    for (size_t i = 0; i < vehicle->rotor_count; i++)
        drags |= vehicle->rotors[i].drag_arm > 0;
    nx_find_mistake(
        self, fatal, "%s: it has no control authority in yaw; %s", vehicle->prim,
        drags ? "turn neighbours opposite ways, by flipping a joint's physics:localRot0 and physics:localRot1, "
                "or by a Gazebo motor's turningDirection"
              : "give its rotors a nexus:cd, which is a Gazebo motor's momentConstant");
}

// Tells whether most of their thrust goes upward.
static bool check_direction(nx_inspection *self, double lift) {
    const nx_vehicle *vehicle = self->report.vehicle;
    double thrust = 0;
    for (size_t i = 0; i < vehicle->rotor_count; i++)
        thrust += nx_reachable_thrust(&vehicle->rotors[i]);
    if (lift >= 0.2 * thrust)
        return true;
    nx_find_mistake(
        self, true,
        "%s: its rotors do not push upward; check the file's upAxis, nexus:bodyAxes, and their joints' axes",
        vehicle->prim);
    return false;
}

static void take_hover(nx_vehicle_report *report, const nx_mixer *mixer, double gravity) {
    report->level_to_weight = mixer->most_lift / gravity;
    report->hover_command = 0;
    for (int axis = 0; axis < 3; axis++)
        report->authority[axis] = mixer->authority[axis];
    for (nx_rotor_report *each = report->rotors; each < report->rotors + mixer->rotors; each++) {
        double square = mixer->rows[each->rotor - report->vehicle->rotors].lift * gravity;
        each->hover_speed = sqrt(fmax(square, 0)) * each->rotor->top_speed;
        each->hover_command = fmax(nx_rotor_command(each->rotor, each->hover_speed), 0);
        report->hover_command += each->hover_command / (double)mixer->rotors;
    }
}

// Null where there is none, or a user's own has taken its place.
static const nx_part *shipped_part(const nx_inspection *self, const nx_component *shipped, const nx_rotor *rotor) {
    const nx_part *part = nx_part_named(self, shipped->name, rotor);
    return part && part->declared.component->build == shipped->build ? part : NULL;
}

static const void *values_of(const nx_inspection *self, const nx_part *part) {
    return self->built.assembly->area + part->attributes.first;
}

// A user's own kind of motor gives NaN.
static void add_load(const nx_inspection *self, const nx_rotor_report *hover, double nominal, nx_steady_load *load) {
    const nx_rotor *rotor = hover->rotor;
    const nx_part *servo = shipped_part(self, &nx_motor, rotor), *direct = shipped_part(self, &nx_dc_motor, rotor);
    nx_steady_law law = servo    ? nx_motor_law(values_of(self, servo), nominal)
                        : direct ? nx_dc_motor_law(values_of(self, direct))
                                 : (nx_steady_law){NAN, NAN};
    double speed = hover->hover_speed, torque = rotor->thrust_factor * rotor->drag_arm * speed * speed;
    double unloaded = speed + law.speed_a_torque * torque;
    double duty = servo ? 1 : nx_part_number(self, nx_part_named(self, "esc", rotor), "nexus:maxDuty");
    load->power += torque * unloaded;
    load->least_voltage = fmax(load->least_voltage, unloaded / law.speed_a_volt / duty);
}

// The figures, the mixers and PX4's airframe count on a voltage that is authored apart from the pack's cells.
static bool check_voltage(nx_inspection *self) {
    const nx_part *battery = shipped_part(self, &nx_battery, NULL);
    const nx_vehicle *vehicle = &self->built.vehicle;
    for (size_t i = 0; battery && i < vehicle->rotor_count; i++) {
        bool is_servo = shipped_part(self, &nx_motor, &vehicle->rotors[i]);
        const nx_part *part = is_servo ? battery : nx_part_named(self, "esc", &vehicle->rotors[i]);
        const char *attribute = is_servo ? "nexus:nominalVoltage" : "nexus:busVoltage";
        double counted = nx_part_number(self, part, attribute),
               given = nx_battery_half_voltage(battery->instance.bytes);
        if (counted < 0.87 * given || counted > 1.14 * given) { // past an empty pack's, or a full one's
            nx_find_mistake(self, true,
                            "%s.%s: the controllers count on these %.3g V, and the pack of %s gives %.3g V; give %s "
                            "that, or correct nexus:cells",
                            part->declared.prim, attribute, counted, battery->declared.prim, given,
                            is_servo ? "it" : "each rotor");
            return false;
        }
    }
    return true;
}

static void drain_battery(nx_inspection *self) {
    nx_vehicle_report *report = &self->report;
    const nx_part *battery = shipped_part(self, &nx_battery, NULL);
    if (!battery)
        return;
    nx_steady_load load = {0};
    for (size_t i = 0; i < report->vehicle->rotor_count; i++)
        add_load(self, &report->rotors[i], nx_part_number(self, battery, "nexus:nominalVoltage"), &load);
    if (isfinite(load.power))
        report->endurance =
            nx_battery_endurance(battery->instance.bytes, values_of(self, battery), load, &report->hover_power);
}

static bool mix(nx_inspection *self, bool lifts) {
    nx_vehicle_report *report = &self->report;
    bool turns[3];
    nx_find_turning_axes(report->vehicle, turns);
    for (int axis = 0; axis < 3; axis++)
        report->authority[axis] = turns[axis] ? NAN : 0;
    if (!check_tilt(self, turns))
        return false;
    // One that is too heavy may be out of balance too, which shows once it weighs what it can lift.
    nx_scene scene = self->built.scene;
    for (int axis = 0; axis < 3 && !lifts; axis++)
        scene.gravity[axis] *= report->thrust_to_weight / 4;
    nx_mixer mixer;
    nx_error fault;
    bool mixed =
        nx_build_mixer(&mixer, &(nx_build){.vehicle = report->vehicle, .scene = &scene, .error = &fault}) == NX_OK;
    bool steers = mixed && (turns[2] || strcmp(report->controller, "px4") != 0);
    if (!turns[2])
        tell_of_no_yaw(self, !steers);
    else if (!mixed)
        nx_find_mistake(self, true, "%s", fault.message);
    if (mixed && lifts) {
        take_hover(report, &mixer, nx_gravity_size(&scene));
        drain_battery(self);
    }
    return steers && lifts;
}

bool nx_work_out_figures(nx_inspection *self) {
    if (!check_voltage(self))
        return false;
    nx_vehicle_report *report = &self->report;
    const nx_vehicle *vehicle = report->vehicle = &self->built.vehicle;
    double gravity = nx_gravity_size(&self->built.scene), lift = nx_total_lift(vehicle);
    report->thrust_to_weight = lift / (vehicle->mass * gravity);
    report->level_to_weight = report->hover_command = report->hover_power = report->endurance = NAN;
    report->authority[0] = report->authority[1] = report->authority[2] = NAN;
    list_rotors(report);
    list_sensors(self);
    if (!vehicle->rotor_count) {
        nx_find_mistake(self, true,
                        "%s: it has no rotors; apply NexusPropellerAPI to their bodies, or have `nexus import` write "
                        "the layer that does",
                        vehicle->prim);
        return false;
    }
    if (!check_direction(self, lift))
        return false;
    nx_error fault;
    bool lifts = nx_check_lift(vehicle, &self->built.scene, lift, &fault) == NX_OK;
    if (!lifts)
        nx_find_mistake(self, true, "%s", fault.message);
    return lift > 0 && mix(self, lifts);
}
