#include "launch/parts/hints.h"

#include "core/features.h"
#include "core/listener.h"
#include "launch/attributes/typos.h"
#include "model/prim_values.h"

#include <nexus/obstacles.h>

// How far its rotors lie below its centre of mass, as a share of their distance from it.
static double rotors_below(const nx_vehicle *vehicle) {
    double below = 0, distance = 0;
    for (size_t i = 0; i < vehicle->rotor_count; i++) {
        below += vehicle->rotors[i].position[2];
        distance += nx_dvec_length(nx_dvec_load(vehicle->rotors[i].position));
    }
    return distance > 0 ? below / distance : 0;
}

static bool is_first_to_apply(const nx_usd_stage *stage, size_t index, const char *schema) {
    for (size_t i = 0; i < index; i++)
        if (nx_has_schema(stage->prims[i], schema))
            return false;
    return true;
}

// Once for each schema, since an exporter may put its own on every prim.
static void note_unknown_schemas(const nx_model *model, const nx_usd_stage *stage, nx_listener listener) {
    for (size_t p = 0; p < stage->prim_count; p++) {
        const nx_prim *prim = stage->prims[p];
        for (size_t i = 0; i < prim->schema_count; i++)
            if (nx_is_unknown_schema(model, prim->schemas[i]) && is_first_to_apply(stage, p, prim->schemas[i]))
                nx_tell(listener,
                        "%s: nothing installed defines its schema %s, so the run goes without it; if that is a "
                        "component's, install its package",
                        prim->path, prim->schemas[i]);
    }
}

static void note_missing_radius(const nx_built *built, nx_listener listener) {
    nx_assembly *assembly = built->assembly;
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        const nx_component *component = part->declared.component;
        const nx_attribute *radius = component->on_rotor ? nx_find_attribute(component, "nexus:radius") : NULL;
        if (radius && !nx_is_in_use(assembly, part, radius)) {
            nx_tell(listener,
                    "%s: a propeller with no nexus:radius passes through obstacles; author it, in m, on each rotor "
                    "that should strike them",
                    part->declared.prim);
            return;
        }
    }
}

void nx_give_hints(const nx_model *model, const nx_built *built, nx_listener listener) {
    note_unknown_schemas(model, &model->vehicle, listener);
    note_unknown_schemas(model, &model->scene, listener);
    if (built->scene.obstacles && built->scene.obstacles->can_touch)
        note_missing_radius(built, listener);
    const nx_vehicle *vehicle = &built->vehicle;
    if (!nx_prim_text(model->vehicle.root, "nexus:bodyAxes", NULL) && rotors_below(vehicle) > 0.02)
        nx_tell(listener,
                "%s: its rotors hang below its centre of mass. If it stands upright in a viewer, author `token "
                "nexus:bodyAxes = \"FLU\"` on this prim; \"FRD\" says that it is meant so",
                vehicle->prim);
    nx_dvec down = nx_dquat_rotate(nx_dquat_load(vehicle->attitude), (nx_dvec){0, 0, 1});
    if (!vehicle->in_the_air && down.z > -0.5)
        nx_tell(listener,
                "%s: it starts on its %s; check the file's upAxis, and take any rotation off its root and base prims",
                vehicle->prim, down.z > 0.5 ? "back" : "side");
}
