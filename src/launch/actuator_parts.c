#include "launch/actuator_parts.h"

#include "launch/registry.h"
#include "model/prim_values.h"

#include <string.h>

extern const nx_component nx_esc, nx_speed_esc;

static bool is_authored(const nx_prim *prim, const char *name) {
    const nx_property *property = nx_find_property(prim, name);
    return property && property->authored && property->kind != NX_VALUE_NONE;
}

nx_status nx_complete_actuators(nx_model *model, nx_error *error) {
    for (size_t i = 0; i < model->vehicle.prim_count; i++) {
        nx_prim *prim = model->vehicle.prims[i];
        if (nx_has_schema(prim, "NewtonActuatorDelayAPI") && !is_authored(prim, "newton:delaySteps"))
            NX_TRY(nx_put_numbers(model, prim, "newton:delaySteps", "int", &(double){1}, 1, error));
    }
    return NX_OK;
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

nx_status nx_place_actuator(const nx_builder *b, nx_wanted_part *asked) {
    if (has_namesake(&b->model->vehicle, asked->prim))
        asked->key_name = asked->prim->path;
    if (asked->component == &nx_esc && asked->body->motor != asked->prim)
        NX_TRY(use_speed_esc(asked, b->error));
    return nx_check_required(asked->component, asked->prim, b->error);
}

void nx_count_channels(const nx_builder *b, const nx_part *part) {
    const nx_port *port = nx_find_port(part->declared.component, "controls");
    nx_vehicle *vehicle = &b->built->vehicle;
    if (port && port->kind == NX_PORT_INPUT && nx_port_length(part, port) > vehicle->channels)
        vehicle->channels = nx_port_length(part, port);
}
