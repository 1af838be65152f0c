#include "launch/parts/actuator_parts.h"

#include "components/actuator/servo.h"
#include "launch/parts/controllers.h"
#include "launch/registry/registry.h"
#include "model/airframe_reader.h"

#include <string.h>

extern const nx_component nx_esc, nx_speed_esc;

static bool is_authored(const nx_prim *prim, const char *name) {
    const nx_property *property = nx_find_property(prim, name);
    return property && property->authored && property->kind != NX_VALUE_NONE;
}

static bool is_actuator(const nx_prim *prim) { return strcmp(prim->type, "NewtonActuator") == 0; }

// What a relationship's first target names, or null.
static const nx_prim *target_of(const nx_model *model, const nx_prim *prim, const char *relationship) {
    return prim ? nx_find_prim(&model->vehicle, nx_prim_text(prim, relationship, "")) : NULL;
}

static bool turns_a_rotor(const nx_model *model, const nx_prim *actuator) {
    const nx_prim *body =
        nx_body_above(target_of(model, target_of(model, actuator, "newton:targets"), "physics:body1"));
    return body && nx_is_rotor(body);
}

nx_status nx_complete_actuators(nx_model *model, nx_error *error) {
    for (size_t i = 0; i < model->vehicle.prim_count; i++) {
        nx_prim *prim = model->vehicle.prims[i];
        if (is_actuator(prim) && !turns_a_rotor(model, prim) && !nx_has_schema(prim, nx_servo.schema))
            NX_TRY(nx_apply_schema(model, prim, nx_servo.schema, error));
        if (nx_has_schema(prim, "NewtonActuatorDelayAPI") && !is_authored(prim, "newton:delaySteps"))
            NX_TRY(nx_put_numbers(model, prim, "newton:delaySteps", "int", &(double){1}, 1, error));
    }
    return NX_OK;
}

bool nx_yields_to_servo(const nx_component *row, const nx_prim *prim) {
    return strcmp(row->schema, "NewtonActuator") == 0 && nx_has_schema(prim, nx_servo.schema);
}

static nx_status use_speed_esc(nx_wanted_part *asked, nx_error *error) {
    for (size_t i = nx_speed_esc.attribute_count; i < nx_esc.attribute_count; i++) {
        const nx_attribute *attribute = &nx_esc.attributes[i];
        if (nx_prim_number(asked->prim, attribute->name, attribute->fallback[0]) != attribute->fallback[0])
            return nx_fail(error, NX_INVALID,
                           "%s.%s: only a DC motor takes a voltage; remove it, or replace %s by NexusMotorAPI",
                           asked->prim->path, attribute->name, asked->body->motor->path);
    }
    asked->component = &nx_speed_esc;
    return NX_OK;
}

// Where the path is needed to tell two parts' histories apart.
static bool has_namesake(const nx_usd_stage *stage, const nx_prim *prim) {
    for (size_t i = 0; i < stage->prim_count; i++)
        if (stage->prims[i] != prim && strcmp(stage->prims[i]->name, prim->name) == 0 && stage->prims[i]->schema_count)
            return true;
    return false;
}

static const double *numbers_of(const nx_prim *prim, const char *name, size_t *count) {
    const nx_property *property = nx_find_property(prim, name);
    *count = property && property->kind == NX_VALUE_NUMBERS ? property->count : 0;
    return *count ? property->numbers : NULL;
}

static nx_status give_lookup(const nx_builder *b, nx_wanted_part *asked) {
    nx_effort_lookup *lookup = NX_NEW(b->arena, nx_effort_lookup, 1);
    if (!lookup)
        return nx_out_of_memory(b->error);
    lookup->applied = nx_has_schema(asked->prim, "NewtonPositionBasedClampingAPI");
    lookup->positions = numbers_of(asked->prim, "newton:lookupPositions", &lookup->position_count);
    lookup->efforts = numbers_of(asked->prim, "newton:lookupEfforts", &lookup->effort_count);
    asked->context = lookup;
    return NX_OK;
}

const nx_prim *nx_driven_joint(const nx_model *model, const nx_prim *prim) {
    return is_actuator(prim) ? target_of(model, prim, "newton:targets") : prim;
}

// A part that is on a joint, or aimed at one, has the site of the body that the joint moves.
static void place_on_joint(const nx_builder *b, nx_wanted_part *asked) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_limb *limb = nx_moving_limb(airframe, nx_driven_joint(b->model, asked->prim));
    if (limb)
        asked->body = &airframe->bodies[limb->body];
}

nx_dvec nx_driven_axis(const nx_limb *limb) {
    return nx_dvec_scale(nx_dquat_rotate(nx_dquat_load(limb->frames[1].rotation), nx_dvec_axis(limb->axis)),
                         limb->reversed ? -1 : 1);
}

static bool yields_about(const nx_limb *limb, const double axis[3]) {
    if (limb->kind != NX_REVOLUTE)
        return limb->kind != NX_PRISMATIC;
    return fabs(nx_dvec_dot(nx_driven_axis(limb), nx_dvec_load(axis))) > 0.5;
}

// A stiff motor allows for the `mass` that recoils against it. An arm that tilts its rotor passes that torque on.
static void connect_recoil(const nx_builder *b, nx_wanted_part *asked) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_limb *own = &airframe->limbs[asked->body->limb], *limb = own;
    while (!yields_about(limb, asked->body->axis))
        limb = &airframe->limbs[limb->parent];
    if (limb != own)
        asked->connection = (nx_connection){"mass", &airframe->bodies[limb->body].prim->path, 1};
}

nx_status nx_place_actuator(const nx_builder *b, nx_wanted_part *asked) {
    if (has_namesake(&b->model->vehicle, asked->prim))
        asked->key_name = asked->prim->path;
    if (strcmp(asked->component->schema, nx_servo.schema) == 0 && !is_actuator(asked->prim))
        return nx_fail(b->error, NX_INVALID, "%s: NexusServoAPI belongs on a NewtonActuator; move it to one",
                       asked->prim->path);
    place_on_joint(b, asked);
    if (asked->component == &nx_servo)
        NX_TRY(give_lookup(b, asked));
    if (asked->component->on_rotor && asked->component->role == NX_ROLE_ACTUATOR &&
        nx_find_port(asked->component, "mass"))
        connect_recoil(b, asked);
    return asked->component == &nx_esc && asked->body->motor != asked->prim ? use_speed_esc(asked, b->error) : NX_OK;
}

int nx_channel_of(const nx_builder *b, const nx_part *part) {
    const nx_component *component = part->declared.component;
    const nx_attribute *channel = nx_find_attribute(component, "nexus:channel");
    bool has_one = channel && channel->type == NX_INT && nx_find_port(component, "controls");
    return has_one ? *(const int *)nx_attribute_home(b->built->assembly, part, channel) : -1;
}

const nx_prim *nx_controller_of(const nx_builder *b, const nx_part *part) {
    return target_of(b->model, nx_find_prim(&b->model->vehicle, part->declared.prim), NX_CONTROLS_CONNECTION);
}

static bool is_esc(const nx_part *part) {
    return part->declared.component->role == NX_ROLE_COMMAND && part->declared.component->on_rotor;
}

// Rotors' channels are unique on the vehicle, as mixers go by them. A part that names no controller obeys the rotors'.
static bool clashes(const nx_builder *b, const nx_part *part, const nx_part *esc) {
    const nx_prim *own = nx_controller_of(b, part), *other = nx_controller_of(b, esc);
    return nx_channel_of(b, part) == nx_channel_of(b, esc) && (is_esc(part) || !own || !other || own == other);
}

static nx_status check_channel(const nx_builder *b, const nx_part *part) {
    const nx_assembly *assembly = b->built->assembly;
    for (size_t i = 0; i < assembly->part_count && nx_channel_of(b, part) >= 0; i++) {
        const nx_part *other = assembly->parts[i];
        if (other != part && is_esc(other) && clashes(b, part, other))
            return nx_fail(b->error, NX_INVALID, "%s.nexus:channel: %s has channel %d too; %s", part->declared.prim,
                           other->declared.prim, nx_channel_of(b, part),
                           is_esc(part) ? "give each rotor a channel of its own"
                                        : "author one that is no rotor's, or aim `rel " NX_CONTROLS_CONNECTION
                                          "` at another controller");
    }
    return NX_OK;
}

nx_status nx_take_channel(const nx_builder *b, const nx_part *part) {
    const nx_port *port = nx_find_port(part->declared.component, "controls");
    const nx_prim *source = nx_controller_of(b, part);
    if (!port || port->kind != NX_PORT_INPUT || (source && nx_has_schema(source, NX_GIMBAL_SCHEMA)))
        return NX_OK;
    nx_vehicle *vehicle = &b->built->vehicle;
    if (nx_port_length(part, port) > vehicle->channels)
        vehicle->channels = nx_port_length(part, port);
    return check_channel(b, part);
}
