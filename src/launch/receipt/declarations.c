#include "launch/receipt/declarations.h"

#include "launch/attributes/attributes.h"

#include <nexus/maker.h>

#include <stdio.h>
#include <stdlib.h>

// The shortest decimal that is this float: 0.02, and not 0.019999999552965164.
static double as_authored(float value) {
    for (int digits = 6; digits < 9; digits++) {
        char text[32];
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtof(text, NULL) == value)
            return strtod(text, NULL);
    }
    return value;
}

static json_t *attribute_value(const nx_attribute *attribute, const void *home) {
    float reals[3] = {0};
    json_t *points;
    switch (attribute->type) {
    case NX_FLOAT:
    case NX_FLOAT3:
        memcpy(reals, home, nx_attribute_width(attribute) * sizeof *reals);
        return attribute->type == NX_FLOAT
                   ? nx_json_number(as_authored(reals[0]))
                   : nx_json_point((double[]){as_authored(reals[0]), as_authored(reals[1]), as_authored(reals[2])});
    case NX_DOUBLE:
        return nx_json_number(*(const double *)home);
    case NX_DOUBLE3:
        return nx_json_point(home);
    case NX_INT:
        return json_integer(*(const int *)home);
    case NX_BOOL:
        return json_boolean(*(const bool *)home);
    case NX_TOKEN:
        return json_string(attribute->choices[*(const int *)home]);
    case NX_STRING:
        return json_string(*(const char *const *)home);
    case NX_STRING_ARRAY:
        return nx_json_texts(*(const nx_texts *)home);
    case NX_DOUBLE3_ARRAY:
        points = json_array();
        for (size_t i = 0; i < ((const nx_points *)home)->count; i++)
            points = nx_json_put(points, NULL, nx_json_point(((const nx_points *)home)->points[i]));
        return points;
    }
    return NULL;
}

static json_t *made_value(const nx_value *value) {
    if (!value->numbers && !value->texts)
        return json_null();
    json_t *all = json_array();
    for (size_t i = 0; i < value->count; i++)
        all = nx_json_put(all, NULL,
                          value->texts                  ? json_string(value->texts[i])
                          : strstr(value->type, "bool") ? json_boolean(value->numbers[i] != 0)
                          : strchr(value->type, 'f')    ? nx_json_number(as_authored((float)value->numbers[i]))
                                                        : nx_json_number(value->numbers[i]));
    if (value->array || json_array_size(all) != 1)
        return all;
    json_t *only = json_incref(json_array_get(all, 0));
    json_decref(all);
    return only;
}

json_t *nx_declarations(nx_assembly *assembly) {
    json_t *all = json_array();
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        const nx_component *component = part->declared.component;
        if (!component->schema)
            continue;
        json_t *values = json_object();
        for (const nx_attribute *each = component->attributes;
             each < component->attributes + component->attribute_count; each++)
            json_object_set_new(values, each->name, attribute_value(each, nx_attribute_home(assembly, part, each)));
        for (size_t v = 0; v < part->declared.value_count; v++)
            json_object_set_new(values, part->declared.values[v].name, made_value(&part->declared.values[v]));
        all = nx_json_put(all, NULL,
                          json_pack("{ss ss ss ss* so}", "prim", part->declared.prim, "schema", component->schema,
                                    "class", component->name, "origin", part->declared.origin, "values", values));
    }
    return all;
}
