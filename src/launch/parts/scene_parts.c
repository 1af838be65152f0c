#include "launch/parts/scene_parts.h"

#include "core/features.h"
#include "launch/parts/making.h"
#include "launch/registry/registry.h"
#include "physics/parts.h"
#include "physics/scene/air.h"

static bool authors_gravity(const nx_prim *prim) {
    for (size_t i = 0; i < nx_gravity_part.attribute_count; i++) {
        const nx_property *property = nx_find_property(prim, nx_gravity_part.attributes[i].name);
        if (property && property->authored)
            return nx_declares(prim, &nx_gravity_part);
    }
    return false;
}

// The scene's own PhysicsScene speaks first, then any other in the scene, then the vehicle's.
static nx_status add_gravity(const nx_builder *b, const nx_prim *prim) {
    const nx_usd_stage *stages[] = {&b->model->scene, &b->model->vehicle}, *stage = stages[0];
    for (size_t s = 0; s < NX_COUNT(stages); s++)
        for (size_t i = 0; i < stages[s]->prim_count && !authors_gravity(prim); i++)
            if (authors_gravity(stages[s]->prims[i]))
                stage = stages[s], prim = stage->prims[i];
    b->built->gravity_scale = stage->metres_per_unit;
    nx_gravity_context context = {stage->metres_per_unit, stage->y_up, b->built->scene.gravity};
    return nx_add_wanted(b, (nx_wanted_part){&nx_gravity_part, prim, true, .context = &context}, NULL);
}

nx_status nx_add_scene(const nx_builder *b) {
    const nx_usd_stage *stage = &b->model->scene;
    const nx_prim *found = NULL;
    for (size_t i = 0; i < stage->prim_count; i++) {
        if (!nx_declares(stage->prims[i], &nx_scene_part))
            continue;
        if (found)
            return nx_fail(b->error, NX_INVALID, "%s: %s has NexusSceneAPI too; keep it on one of them",
                           stage->prims[i]->path, found->path);
        found = stage->prims[i];
    }
    if (!found)
        return nx_fail(b->error, NX_INVALID,
                       "%s: the scene does not say where it is; give it a PhysicsScene prim with NexusSceneAPI and a "
                       "nexus:geodeticOrigin",
                       stage->file);
    const nx_part *part;
    NX_TRY(nx_add_wanted(b, (nx_wanted_part){.component = &nx_scene_part, found, true}, &part));
    b->built->environment = (const nx_environment *)(b->built->assembly->area + part->attributes.first);
    b->built->scene.origin = nx_scene_origin(part->instance.bytes);
    return add_gravity(b, found);
}

// The first part up to the sensors with a port of that name and kind, or null.
static const nx_part *part_with(const nx_assembly *assembly, const char *signal, nx_port_kind kind) {
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_component *component = assembly->parts[i]->declared.component;
        const nx_port *port = nx_find_port(component, signal);
        if (port && port->kind == kind && component->role <= NX_ROLE_SENSOR)
            return assembly->parts[i];
    }
    return NULL;
}

// The first attribute in use that moves the air, or null.
static const char *wind_attribute(const nx_part *scene) {
    static const char *const winds[][2] = {
        {"scene_breeze", "nexus:wind"}, {"scene_gust", "nexus:gust"}, {"scene_turbulence", "nexus:turbulence"}};
    for (size_t i = 0; i < NX_COUNT(winds); i++)
        if (nx_find_port(scene->declared.component, winds[i][0]))
            return winds[i][1];
    return NULL;
}

nx_status nx_add_air(const nx_builder *b) {
    nx_assembly *assembly = b->built->assembly;
    const nx_part *scene = part_with(assembly, "environment", NX_PORT_OUTPUT);
    const char *wind = wind_attribute(scene);
    if (wind && !part_with(assembly, "air", NX_PORT_INPUT))
        return nx_fail(b->error, NX_INVALID,
                       "%s.%s: nothing on %s feels the wind; apply NexusDragAPI to a body and author its "
                       "nexus:dragArea, or author the propellers' nexus:aeroHforce",
                       scene->declared.prim, wind, b->built->vehicle.prim);
    if (!wind && !nx_is_missed(assembly, "air") && !nx_is_missed(assembly, "air_density"))
        return NX_OK;
    const nx_prim *prim = nx_find_prim(&b->model->scene, scene->declared.prim);
    NX_TRY(nx_add_wanted(b, (nx_wanted_part){&nx_air_part, prim, .key_folder = "scene", .key_name = "air"}, NULL));
    if (!nx_find_port(scene->declared.component, "scene_turbulence"))
        return NX_OK;
    return nx_add_wanted(b, (nx_wanted_part){.component = &nx_turbulence_part, prim}, NULL);
}
