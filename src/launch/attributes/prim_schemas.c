#include "launch/attributes/prim_schemas.h"

#include "launch/attributes/attributes.h"
#include "launch/readers/name_list.h"
#include "model/airframe_reader.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static nx_status complete_prim(nx_model *model, nx_prim *prim, const nx_component *row, nx_error *error) {
    if (row->role == NX_ROLE_SENSOR)
        NX_TRY(nx_apply_schema(model, prim, "NewtonSiteAPI", error));
    const nx_unmade *unmade = nx_as_unmade(row);
    const nx_prim *definition = unmade && unmade->described ? &unmade->described->definition : NULL;
    for (size_t i = 0; definition && i < definition->property_count; i++) {
        const nx_property *own = nx_find_property(prim, definition->properties[i].name);
        nx_property property = own && own->kind != NX_VALUE_NONE ? *own : definition->properties[i];
        property.defined = true;
        NX_TRY(nx_put_property(model, prim, property, error));
    }
    return NX_OK;
}

static nx_status declare_scripted(nx_model *model, const nx_scripted *scripted, nx_error *error) {
    const nx_component *row = &scripted->row;
    if (row->role >= NX_ROLE_ESTIMATOR && row->role <= NX_ROLE_CONTROLLER)
        return NX_OK;
    nx_prim *scope = nx_add_scope(model, row->name);
    if (!scope)
        return nx_out_of_memory(error);
    for (size_t i = 0; i + 1 < model->vehicle.prim_count; i++)
        if (strcmp(model->vehicle.prims[i]->path, scope->path) == 0)
            return nx_fail(error, NX_INVALID, "%s: the vehicle has that prim already; give the component another name",
                           scope->path);
    if (scripted->rides) {
        nx_prim *ridden = nx_find_prim(&model->vehicle, scripted->rides);
        if (!ridden || !nx_body_above(ridden) || nx_is_rotor(nx_body_above(ridden)))
            return nx_fail(error, NX_INVALID,
                           "%s: it cannot ride %s; give the path of a body that is no rotor, "
                           "or of a prim under one",
                           scope->path, scripted->rides);
        scope->parent = ridden;
        memcpy(scope->transform, ridden->transform, sizeof scope->transform);
    }
    return nx_apply_schema(model, scope, row->schema, error);
}

nx_status nx_complete_prims(nx_model *model, nx_error *error) {
    for (size_t i = 0; i < model->registry->count; i++) {
        const nx_unmade *unmade = nx_as_unmade(model->registry->rows[i]);
        if (unmade && unmade->scripted)
            NX_TRY(declare_scripted(model, unmade->scripted, error));
    }
    for (size_t p = 0; p < model->vehicle.prim_count; p++)
        for (size_t i = 0; i < model->registry->count; i++)
            if (nx_declares(model->vehicle.prims[p], model->registry->rows[i]))
                NX_TRY(complete_prim(model, model->vehicle.prims[p], model->registry->rows[i], error));
    return NX_OK;
}

// ---- USD's type names ----

static bool is_a(const char *type, const char *start) { return strncmp(type, start, strlen(start)) == 0; }
static bool is_text(const char *type) { return is_a(type, "string") || is_a(type, "token") || is_a(type, "asset"); }
static bool is_array(const char *type) { return strchr(type, '[') != NULL; }

static size_t width_of(const char *type) {
    const char *digit = strpbrk(type, "2346");
    size_t side = digit && *digit != '6' ? (size_t)(*digit - '0') : 1; // int64 is one number
    return is_a(type, "quat") ? 4 : is_a(type, "matrix") || is_a(type, "frame") ? side * side : side;
}

nx_property nx_shape_of(const nx_property *described) {
    const char *type = described->type;
    return (nx_property){
        .type = type, .kind = is_text(type) ? NX_VALUE_TEXTS : NX_VALUE_NUMBERS, .count = width_of(type)};
}

// ---- Values ----

static nx_status check_numbers(const nx_prim *prim, const nx_property *own, const nx_property *described,
                               nx_error *error) {
    bool whole = strstr(described->type, "int") && !is_a(described->type, "point");
    for (size_t i = 0; i < own->count; i++) {
        double number = own->numbers[i];
        if (isnan(number) || (whole && (isinf(number) || number != floor(number))))
            return nx_fail(error, NX_INVALID, "%s.%s: %g is out of range; give a %snumber", prim->path, own->name,
                           number, whole ? "whole " : "");
    }
    return NX_OK;
}

static nx_status check_text(const nx_prim *prim, const nx_property *described, const nx_property *choices,
                            const char *text, nx_error *error) {
    if (is_a(described->type, "asset") && *text && access(text, F_OK) != 0)
        return nx_fail(error, NX_NOT_FOUND, "%s.%s: there is no file %s; correct the path", prim->path, described->name,
                       text);
    char allowed[256] = "";
    for (size_t i = 0; choices && i < choices->count; i++) {
        if (strcmp(choices->texts[i], text) == 0)
            return NX_OK;
        nx_list_name(allowed, sizeof allowed, choices->texts[i]);
    }
    return choices ? nx_fail(error, NX_INVALID, "%s.%s: \"%s\" is not one of its values; give one of: %s", prim->path,
                             described->name, text, allowed)
                   : NX_OK;
}

static nx_status read_value(const nx_prim *prim, const nx_property *described, const nx_property *choices,
                            nx_value *value, nx_error *error) {
    const nx_property *own = nx_find_property(prim, described->name);
    nx_property shape = nx_shape_of(described);
    if (own && own->authored && own->kind != NX_VALUE_NONE) {
        if (own->kind != shape.kind || is_array(own->type) != is_array(shape.type) ||
            width_of(own->type) != shape.count)
            return nx_fail(error, NX_INVALID, "%s.%s: it is authored as %s; author it as %s", prim->path, own->name,
                           own->type, shape.type);
        if (own->kind == NX_VALUE_NUMBERS)
            NX_TRY(check_numbers(prim, own, described, error));
        for (size_t i = 0; i < own->count && own->kind == NX_VALUE_TEXTS; i++)
            NX_TRY(check_text(prim, described, choices, own->texts[i], error));
    } else {
        own = described;
    }
    *value = (nx_value){described->name, shape.type,   is_array(shape.type), shape.count,
                        own->count,      own->numbers, own->texts,           own != described};
    if (!value->array && (value->numbers || value->texts) && value->count != shape.count)
        return nx_fail(error, NX_INVALID, "%s.%s: its value is no %s; import the USD files again", prim->path,
                       value->name, shape.type);
    return NX_OK;
}

// A shipped schema's attribute, as an installed schema would have it.
static nx_property as_property(const nx_attribute *attribute) {
    static const char *const no_text[] = {""};
    nx_property property = {attribute->name, nx_attribute_usd_type(attribute), .count = nx_attribute_width(attribute)};
    if (nx_holds_text(attribute)) {
        property.texts = attribute->type == NX_TOKEN ? attribute->choices : no_text;
        property.count = !is_array(property.type);
    } else if (!isnan(attribute->fallback[0])) {
        property.numbers = attribute->fallback;
    }
    return property;
}

nx_status nx_read_values(nx_arena *arena, const nx_unmade *unmade, const nx_prim *prim, nx_request *request,
                         nx_error *error) {
    const nx_installed *schema = unmade->described;
    size_t count = schema ? schema->definition.property_count : unmade->row.attribute_count;
    nx_value *values = NX_NEW(arena, nx_value, count);
    if (!values)
        return nx_out_of_memory(error);
    request->values = values;
    for (size_t i = 0; i < count; i++) {
        nx_property described = schema ? schema->definition.properties[i] : as_property(&unmade->row.attributes[i]);
        const nx_property *choices = schema ? nx_find_property(&schema->choices, described.name) : NULL;
        if (described.kind != NX_VALUE_TARGETS)
            NX_TRY(read_value(prim, &described, choices, &values[request->value_count++], error));
    }
    return NX_OK;
}
