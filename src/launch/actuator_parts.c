#include "launch/actuator_parts.h"

#include "components/actuator/servo.h"
#include "launch/controllers.h"
#include "launch/registry.h"
#include "model/airframe_reader.h"

#include <string.h>

extern const nx_component nx_esc, nx_speed_esc, nx_motor, nx_dc_motor;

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

nx_status nx_check_required(const nx_component *component, const nx_prim *prim, nx_error *error) {
    bool shipped = nx_find_schema(&nx_shipped, component->schema) == component;
    for (size_t i = 0; i < component->attribute_count && shipped; i++) {
        const nx_attribute *attribute = &component->attributes[i];
        bool zero_by_default = attribute->range == NX_POSITIVE && attribute->fallback[0] == 0;
        const nx_property *property = nx_find_property(prim, attribute->name);
        if (zero_by_default &&
            (!property || property->kind == NX_VALUE_NONE || nx_prim_number(prim, attribute->name, 1) == 0))
            return nx_fail(error, NX_INVALID, "%s.%s: %s needs it; author a number above 0, in %s", prim->path,
                           attribute->name, component->schema, attribute->unit);
    }
    return NX_OK;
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

// A part that is on a joint, or aimed at one, has the site of the body that the joint moves.
static void place_on_joint(const nx_builder *b, nx_wanted_part *asked) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_prim *joint = is_actuator(asked->prim) ? target_of(b->model, asked->prim, "newton:targets") : asked->prim;
    const nx_limb *limb = joint ? nx_moving_limb(airframe, joint) : NULL;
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
static nx_status connect_recoil(const nx_builder *b, const nx_wanted_part *asked) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_limb *own = &airframe->limbs[asked->body->limb], *limb = own;
    while (!yields_about(limb, asked->body->axis))
        limb = &airframe->limbs[limb->parent];
    return limb == own ? NX_OK
                       : nx_put_texts(b->model, nx_find_prim(&b->model->vehicle, asked->prim->path),
                                      NX_CONNECTION_PREFIX "mass", "rel", NX_VALUE_TARGETS,
                                      &airframe->bodies[limb->body].prim->path, 1, b->error);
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
    if (asked->component == &nx_motor || asked->component == &nx_dc_motor)
        NX_TRY(connect_recoil(b, asked));
    if (asked->component == &nx_esc && asked->body->motor != asked->prim)
        NX_TRY(use_speed_esc(asked, b->error));
    return nx_check_required(asked->component, asked->prim, b->error);
}

void nx_count_channels(const nx_builder *b, const nx_part *part) {
    const nx_port *port = nx_find_port(part->declared.component, "controls");
    nx_vehicle *vehicle = &b->built->vehicle;
    const nx_prim *prim = nx_find_prim(&b->model->vehicle, part->declared.prim);
    const nx_prim *source = target_of(b->model, prim, NX_CONTROLS_CONNECTION);
    if (source && nx_has_schema(source, NX_GIMBAL_SCHEMA))
        return;
    if (port && port->kind == NX_PORT_INPUT && nx_port_length(part, port) > vehicle->channels)
        vehicle->channels = nx_port_length(part, port);
}
