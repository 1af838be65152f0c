#include "launch/attributes/attributes.h"

#include "core/format.h"
#include "launch/registry/registry.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *usd;
    size_t width;
} TYPES[] = {
    [NX_FLOAT] = {"float", 1},           [NX_FLOAT3] = {"float3", 3}, [NX_DOUBLE] = {"double", 1},
    [NX_DOUBLE3] = {"double3", 3},       [NX_INT] = {"int", 1},       [NX_BOOL] = {"bool", 1},
    [NX_TOKEN] = {"token", 0},           [NX_STRING] = {"string", 0}, [NX_DOUBLE3_ARRAY] = {"double3[]", 0},
    [NX_STRING_ARRAY] = {"string[]", 0},
};

size_t nx_attribute_width(const nx_attribute *attribute) { return TYPES[attribute->type].width; }
const char *nx_attribute_usd_type(const nx_attribute *attribute) { return TYPES[attribute->type].usd; }

bool nx_holds_text(const nx_attribute *attribute) {
    return attribute->type == NX_TOKEN || attribute->type == NX_STRING || attribute->type == NX_STRING_ARRAY;
}

static bool in_range(const nx_attribute *attribute, double value) {
    switch (attribute->range) {
    case NX_NOT_NEGATIVE:
        return value >= 0;
    case NX_POSITIVE:
        return value > 0;
    case NX_BETWEEN: // a float's nearest to a bound is that bound
        return (float)value >= (float)attribute->low && (float)value <= (float)attribute->high;
    default:
        return true;
    }
}

nx_status nx_check_number(const char *where, const char *prim, const nx_attribute *attribute, double value,
                          nx_error *error) {
    static const char *const ranges[] = {
        [NX_ANY] = "", [NX_NOT_NEGATIVE] = " of 0 or more", [NX_POSITIVE] = " above 0", [NX_BETWEEN] = ""};
    double held = nx_can_vary(attribute) ? (float)value : value;
    bool whole = attribute->type != NX_INT || (value == floor(value) && fabs(value) <= INT32_MAX);
    bool is_default = value == attribute->fallback[0] && !attribute->required;
    if (is_default || (isfinite(held) && whole && in_range(attribute, held)))
        return NX_OK;
    char bounds[64] = "";
    if (attribute->range == NX_BETWEEN)
        (void)nx_format(bounds, sizeof bounds, " from %g to %g", attribute->low, attribute->high);
    return nx_fail(error, NX_INVALID, "%s%s.%s: %g is out of range; give a %s number%s%s%s%s", where, prim,
                   attribute->name, value, attribute->type == NX_INT ? "whole" : "finite", ranges[attribute->range],
                   bounds, attribute->unit ? ", in " : "", attribute->unit ? attribute->unit : "");
}

static void store_numbers(const nx_attribute *attribute, const double *numbers, void *home) {
    for (size_t i = 0; i < nx_attribute_width(attribute); i++) {
        if (nx_can_vary(attribute))
            memcpy((float *)home + i, &(float){(float)numbers[i]}, sizeof(float));
        else if (attribute->type == NX_INT)
            *(int *)home = (int)numbers[0];
        else if (attribute->type == NX_BOOL)
            *(bool *)home = numbers[0] != 0;
        else
            ((double *)home)[i] = numbers[i];
    }
}

static nx_status read_token(const nx_prim *prim, const nx_attribute *attribute, const char *text, int *index,
                            nx_error *error) {
    char choices[256] = "";
    for (*index = 0; attribute->choices[*index]; ++*index) {
        if (strcmp(attribute->choices[*index], text) == 0)
            return NX_OK;
        size_t used = strlen(choices);
        (void)snprintf(choices + used, sizeof choices - used, "%s\"%s\"", used ? " or " : "",
                       attribute->choices[*index]);
    }
    return nx_fail(error, NX_INVALID, "%s.%s: \"%s\" is not one of its values; give %s", prim->path, attribute->name,
                   text, choices);
}

static bool has_shape(const nx_attribute *attribute, const nx_property *property) {
    if (nx_holds_text(attribute))
        return property->kind == NX_VALUE_TEXTS && (property->count == 1 || attribute->type == NX_STRING_ARRAY);
    if (attribute->type == NX_DOUBLE3_ARRAY)
        return property->kind == NX_VALUE_NUMBERS && strstr(property->type, "3") && property->count % 3 == 0;
    return property->kind == NX_VALUE_NUMBERS && property->count == nx_attribute_width(attribute);
}

static nx_status read_attribute(const nx_prim *prim, const nx_attribute *attribute, void *home, nx_error *error) {
    const nx_property *property = nx_find_property(prim, attribute->name);
    if (!property || !property->authored || property->kind == NX_VALUE_NONE) {
        store_numbers(attribute, attribute->fallback, home);
        if (attribute->type == NX_STRING)
            *(const char **)home = "";
        return NX_OK;
    }
    if (!has_shape(attribute, property))
        return nx_fail(error, NX_INVALID, "%s.%s: it is authored as %s; author it as %s", prim->path, attribute->name,
                       property->type, nx_attribute_usd_type(attribute));
    if (attribute->type == NX_TOKEN)
        return read_token(prim, attribute, property->texts[0], home, error);
    if (attribute->type == NX_STRING) {
        *(const char **)home = property->texts[0];
        return NX_OK;
    }
    if (attribute->type == NX_STRING_ARRAY) {
        *(nx_texts *)home = (nx_texts){property->texts, property->count};
        return NX_OK;
    }
    for (size_t i = 0; i < property->count; i++)
        NX_TRY(nx_check_number("", prim->path, attribute, property->numbers[i], error));
    if (attribute->type == NX_DOUBLE3_ARRAY)
        *(nx_points *)home = (nx_points){(const double (*)[3])property->numbers, property->count / 3};
    store_numbers(attribute, property->numbers, home);
    return NX_OK;
}

nx_status nx_check_attribute(const nx_prim *prim, const nx_attribute *attribute, nx_error *error) {
    union {
        double numbers[3];
        nx_texts texts;
        nx_points points;
    } unused;
    return read_attribute(prim, attribute, &unused, error);
}

nx_status nx_read_attributes(nx_assembly *assembly, nx_part *part, const nx_prim *prim, nx_error *error) {
    const nx_component *component = part->declared.component;
    for (size_t i = 0; i < component->attribute_count; i++) {
        const nx_attribute *attribute = &component->attributes[i];
        NX_TRY(read_attribute(prim, attribute, nx_attribute_home(assembly, part, attribute), error));
    }
    return NX_OK;
}

nx_status nx_read_connections(nx_arena *arena, const nx_prim *prim, nx_declaration *declared, nx_error *error) {
    nx_connection *connections = NX_NEW(arena, nx_connection, prim->property_count);
    if (!connections)
        return nx_out_of_memory(error);
    declared->connections = connections;
    for (const nx_property *each = prim->properties; each < prim->properties + prim->property_count; each++) {
        if (strncmp(each->name, NX_CONNECTION_PREFIX, strlen(NX_CONNECTION_PREFIX)) != 0 || each->kind == NX_VALUE_NONE)
            continue;
        if (each->kind != NX_VALUE_TARGETS)
            return nx_fail(error, NX_INVALID, "%s.%s: it is authored as %s; author it as a rel", prim->path, each->name,
                           each->type);
        if (each->count)
            connections[declared->connection_count++] =
                (nx_connection){each->name + strlen(NX_CONNECTION_PREFIX), each->texts, each->count};
    }
    return NX_OK;
}
