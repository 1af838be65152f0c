#include "launch/attributes/other_engines.h"

#include "model/prim_values.h"

#include <string.h>

static const struct {
    const char *theirs, *ours, *schema;
} ATTRIBUTES[] = {
    {"physxJoint:jointFriction", "newton:friction", "NewtonJointAPI"},
    {"physxJoint:armature", "newton:armature", "NewtonJointAPI"},
    {"mjc:frictionloss", "newton:friction", "NewtonJointAPI"},
    {"mjc:armature", "newton:armature", "NewtonJointAPI"},
    {"mjc:damping", "newton:damping", "NewtonJointAPI"},
    {"mjc:stiffness", "drive:angular:physics:stiffness", "PhysicsDriveAPI:angular"},
};

static bool authors(const nx_prim *prim, const char *name) {
    const nx_property *property = nx_find_property(prim, name);
    return property && property->authored && property->kind != NX_VALUE_NONE;
}

static bool applies(const nx_prim *prim, const char *schema) {
    for (size_t i = 0; i < prim->schema_count; i++)
        if (strncmp(prim->schemas[i], schema, strlen(schema)) == 0)
            return true;
    return false;
}

nx_status nx_check_other_engines(const nx_prim *prim, nx_error *error) {
    if (!nx_prim_flag(prim, "physics:jointEnabled", true))
        return NX_OK;
    for (size_t i = 0; i < NX_COUNT(ATTRIBUTES); i++)
        if (nx_prim_number(prim, ATTRIBUTES[i].theirs, 0) != 0 && !authors(prim, ATTRIBUTES[i].ours))
            return nx_fail(error, NX_UNSUPPORTED,
                           "%s.%s: that is another engine's, and is not read; apply %s and author %s, or set it to 0",
                           prim->path, ATTRIBUTES[i].theirs, ATTRIBUTES[i].schema, ATTRIBUTES[i].ours);
    if (applies(prim, "PhysxMimicJointAPI") && !nx_has_schema(prim, "NewtonMimicAPI"))
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: PhysxMimicJointAPI is another engine's, and is not read; apply NewtonMimicAPI too",
                       prim->path);
    if (applies(prim, "PhysxTriggerAPI") && nx_prim_flag(prim, "physics:collisionEnabled", true))
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: a PhysxTriggerAPI volume would be solid here; set its physics:collisionEnabled to false",
                       prim->path);
    return NX_OK;
}
