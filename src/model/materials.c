#include "model/materials.h"

#include "model/shapes.h"

#include <string.h>

// Leaves `value` as it is where the attribute is not authored.
static nx_status read_coefficient(const nx_prim *prim, const char *name, double most, double *value, nx_error *error) {
    const double *authored = nx_prim_numbers(prim, name, 1);
    if (!authored || !nx_find_property(prim, name)->authored)
        return NX_OK;
    if (!isfinite(*authored) || *authored < 0 || *authored > most)
        return nx_fail(error, NX_INVALID, "%s: %s is %g; make it %s", prim->path, name, *authored,
                       isinf(most) ? "zero or more" : "lie from 0 to 1");
    *value = *authored;
    return NX_OK;
}

// Newton's attributes that would change contact, with the value at which each does not.
static nx_status refuse_extras(const nx_prim *prim, nx_error *error) {
    static const struct {
        const char *name;
        double harmless;
    } extras[] = {{"newton:contactMargin", 0},          {"newton:maxHullVertices", -1},
                  {"newton:torsionalFriction", 0},      {"newton:rollingFriction", 0},
                  {"newton:contactAdhesion", 0},        {"newton:contactStiffness", -INFINITY},
                  {"newton:contactDamping", -INFINITY}, {"newton:contactFrictionGain", -INFINITY}};
    for (size_t i = 0; i < NX_COUNT(extras); i++) {
        const double *value = nx_prim_numbers(prim, extras[i].name, 1);
        if (value && nx_find_property(prim, extras[i].name)->authored && *value != extras[i].harmless &&
            *value != -INFINITY)
            return nx_fail(error, NX_UNSUPPORTED, "%s: %s is not simulated; remove it, or set it to %g", prim->path,
                           extras[i].name, extras[i].harmless);
    }
    return NX_OK;
}

static nx_status refuse_collections(const nx_prim *prim, nx_error *error) {
    static const char prefix[] = "material:binding:collection:physics:";
    for (; prim; prim = prim->parent)
        for (const nx_property *each = prim->properties; each < prim->properties + prim->property_count; each++)
            if (strncmp(each->name, prefix, sizeof prefix - 1) == 0)
                return nx_fail(error, NX_UNSUPPORTED,
                               "%s: %s binds a material to a collection, which is not simulated; use "
                               "material:binding:physics on the colliders or a prim above them",
                               prim->path, each->name);
    return NX_OK;
}

nx_status nx_read_material(const nx_usd_stage *stage, const nx_prim *collider, nx_material *material, nx_error *error) {
    const nx_prim *prim = nx_physics_material(stage, collider);
    *material = NX_NO_MATERIAL;
    NX_TRY(refuse_extras(collider, error));
    NX_TRY(refuse_collections(collider, error));
    if (!prim)
        return NX_OK;
    NX_TRY(refuse_extras(prim, error));
    NX_TRY(read_coefficient(prim, "physics:staticFriction", INFINITY, &material->static_friction, error));
    material->friction = material->static_friction;
    NX_TRY(read_coefficient(prim, "physics:dynamicFriction", INFINITY, &material->friction, error));
    // A surface that gripped less at rest than in motion would chatter.
    material->static_friction = fmax(material->static_friction, material->friction);
    return read_coefficient(prim, "physics:restitution", 1, &material->restitution, error);
}
