#include "launch/attributes/prim_schemas.h"
#include "launch/parts/adding.h"

#include <nexus/authored.h>

#include <math.h>
#include <string.h>

static const nx_prim *prim_of(const nx_build *build) {
    return nx_find_prim(&build->builder->model->vehicle, build->prim);
}

nx_value nx_own_value(const nx_build *build, const char *name) {
    const nx_property *own = nx_find_property(prim_of(build), name);
    if (!own || own->kind == NX_VALUE_NONE)
        return (nx_value){0};
    bool numeric = own->kind == NX_VALUE_NUMBERS;
    return (nx_value){own->name,
                      own->type,
                      strchr(own->type, '[') != NULL,
                      nx_shape_of(own).count,
                      own->count,
                      numeric ? own->numbers : NULL,
                      numeric ? NULL : own->texts,
                      own->authored};
}

const char *nx_own_property(const nx_build *build, size_t index) {
    const nx_prim *prim = prim_of(build);
    return index < prim->property_count ? prim->properties[index].name : NULL;
}

nx_texts nx_own_schemas(const nx_build *build) {
    const nx_prim *prim = prim_of(build);
    return (nx_texts){prim->schemas, prim->schema_count};
}

double nx_metres_per_unit(const nx_build *build) { return build->builder->model->vehicle.metres_per_unit; }

nx_status nx_own_numbers(const nx_build *build, const char *name, size_t count, double *numbers) {
    nx_value value = nx_own_value(build, name);
    if (!value.name)
        return NX_OK;
    if (!value.numbers || value.count != count)
        return nx_fail(build->error, NX_INVALID, "%s.%s: it is authored as %s, with %zu value%s; give it %zu number%s",
                       build->prim, name, value.type, value.count, value.count == 1 ? "" : "s", count,
                       count == 1 ? "" : "s");
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(value.numbers[i]))
            return nx_fail(build->error, NX_INVALID, "%s.%s: %g is out of range; give a finite number", build->prim,
                           name, value.numbers[i]);
        numbers[i] = value.numbers[i];
    }
    return NX_OK;
}

nx_status nx_own_text(const nx_build *build, const char *name, const char **text) {
    nx_value value = nx_own_value(build, name);
    if (value.name && (!value.texts || value.count != 1))
        return nx_fail(build->error, NX_INVALID, "%s.%s: it is authored as %s; author it as a token", build->prim, name,
                       value.type);
    if (value.name)
        *text = value.texts[0];
    return NX_OK;
}
