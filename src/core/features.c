#include "core/features.h"

#include <math.h>

bool nx_is_in_use(nx_assembly *assembly, const nx_part *part, const nx_attribute *attribute) {
    const void *home = nx_attribute_home(assembly, part, attribute);
    const double *fallback = attribute->fallback;
    switch (attribute->type) {
    case NX_FLOAT:
    case NX_FLOAT3: {
        bool used = assembly->kinds[nx_attribute_slot(part, attribute)] != NX_SLOT_CONSTANT;
        for (size_t i = 0; i < (attribute->type == NX_FLOAT ? 1 : 3) && !isnan(fallback[0]); i++)
            used |= nx_from_bits(((const nx_int *)home)[i]) != (float)fallback[i];
        return used;
    }
    case NX_DOUBLE:
        return *(const double *)home != fallback[0];
    case NX_DOUBLE3: {
        const double *value = home;
        return value[0] != fallback[0] || value[1] != fallback[1] || value[2] != fallback[2];
    }
    case NX_INT:
    case NX_TOKEN:
        return *(const int *)home != fallback[0];
    case NX_BOOL:
        return *(const bool *)home != (fallback[0] != 0);
    case NX_STRING:
        return **(const char *const *)home != '\0';
    case NX_DOUBLE3_ARRAY:
        return ((const nx_points *)home)->count > 0;
    default:
        return ((const nx_texts *)home)->count > 0;
    }
}

static bool stays(unsigned features, unsigned on) { return !features || (features & on); }

static bool drops_any(const nx_component *component, unsigned on) {
    bool any = false;
    for (size_t i = 0; i < component->port_count; i++)
        any |= !stays(component->ports[i].features, on);
    for (size_t i = 0; i < component->stage_count; i++)
        any |= !stays(component->stages[i].features, on);
    return any;
}

nx_status nx_drop_unused_features(nx_assembly *assembly, nx_part *part, nx_error *error) {
    const nx_component *whole = part->declared.component;
    unsigned on = 0;
    for (const nx_attribute *each = whole->attributes; each < whole->attributes + whole->attribute_count; each++)
        if (each->features && nx_is_in_use(assembly, part, each))
            on |= each->features;
    if (!drops_any(whole, on))
        return NX_OK;
    nx_component *rest = NX_NEW(assembly->arena, nx_component, 1);
    nx_port *ports = NX_NEW(assembly->arena, nx_port, whole->port_count);
    nx_stage *stages = NX_NEW(assembly->arena, nx_stage, whole->stage_count);
    if (!rest || !ports || !stages)
        return nx_out_of_memory(error);
    *rest = *whole;
    rest->ports = ports;
    rest->stages = stages;
    rest->port_count = rest->stage_count = 0;
    for (size_t i = 0; i < whole->port_count; i++) {
        if (!stays(whole->ports[i].features, on))
            continue;
        part->ports[rest->port_count] = part->ports[i];
        ports[rest->port_count++] = whole->ports[i];
    }
    for (size_t i = 0; i < whole->stage_count; i++)
        if (stays(whole->stages[i].features, on))
            stages[rest->stage_count++] = whole->stages[i];
    part->declared.component = rest;
    return NX_OK;
}
