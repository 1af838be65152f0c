#include "launch/parts/plant_hints.h"

#include "core/listener.h"
#include "launch/parts/contact_parts.h"
#include "model/prim_values.h"
#include "physics/obstacles/searches.h"
#include "physics/parts.h"

#include <string.h>

// Null if every target is a prim of the vehicle or the scene.
static const char *lost_target(const nx_model *model, const nx_property *targets) {
    for (size_t i = 0; targets && targets->kind == NX_VALUE_TARGETS && i < targets->count; i++)
        if (!nx_find_prim(&model->vehicle, targets->texts[i]) && !nx_find_prim(&model->scene, targets->texts[i]))
            return targets->texts[i];
    return NULL;
}

// A scene may serve several vehicles, so this is no error.
static void note_lost_filter(const nx_model *model, const nx_usd_stage *stage, nx_listener listener) {
    static const char *const filters[] = {"physics:filteredPairs", "physics:filteredGroups",
                                          "collection:colliders:includes", "collection:colliders:excludes"};
    for (size_t i = 0; i < stage->prim_count * NX_COUNT(filters); i++) {
        const nx_prim *prim = stage->prims[i / NX_COUNT(filters)];
        const char *name = filters[i % NX_COUNT(filters)], *lost = lost_target(model, nx_find_property(prim, name));
        if (lost) {
            nx_tell(listener,
                    "%s.%s: neither the vehicle nor the scene has an active %s, so that filters nothing; correct the "
                    "path (the vehicle's root is %s)",
                    prim->path, name, lost, model->vehicle.root->path);
            return;
        }
    }
}

static void note_idle_mesh(const nx_usd_stage *stage, nx_listener listener) {
    for (size_t i = 0; i < stage->prim_count; i++) {
        const nx_prim *prim = stage->prims[i];
        if (nx_has_schema(prim, "PhysicsMeshCollisionAPI") && !nx_has_schema(prim, "PhysicsCollisionAPI")) {
            nx_tell(listener, "%s: PhysicsMeshCollisionAPI alone makes no collider; apply PhysicsCollisionAPI too",
                    prim->path);
            return;
        }
    }
}

static void note_bladeless_rotor(const nx_builder *b) {
    const nx_airframe *airframe = &b->built->airframe;
    for (size_t i = nx_first_rotor(airframe); i < airframe->body_count && nx_searches_of(&b->built->scene); i++) {
        if (!nx_can_strike(b->built->assembly, airframe->bodies[i].limb)) {
            nx_tell(b->launch->listener,
                    "%s: its propeller has no nexus:radius, so its blades pass through obstacles; author one",
                    airframe->bodies[i].prim->path);
            return;
        }
    }
}

// Isaac Sim's lidars all author these, and they move no point, so this is no error.
static void note_lidar_intensity(const nx_usd_stage *stage, nx_listener listener) {
    static const char prefix[] = "omni:sensor:Core:intensity";
    for (size_t i = 0; i < stage->prim_count; i++) {
        const nx_prim *prim = stage->prims[i];
        for (size_t k = 0; k < prim->property_count; k++) {
            if (strncmp(prim->properties[k].name, prefix, strlen(prefix)) == 0) {
                nx_tell(listener, "%s.%s: a scan has ranges and no intensities, so this has no effect; remove it",
                        prim->path, prim->properties[k].name);
                return;
            }
        }
    }
}

static bool has_colour_camera(const nx_usd_stage *vehicle) {
    for (size_t i = 0; i < vehicle->prim_count; i++)
        if (nx_has_schema(vehicle->prims[i], "NexusCameraAPI"))
            return true;
    return false;
}

// Gives whether there is one. The schema LightAPI is built into every type of light.
static bool note_unused_light(const nx_usd_stage *stage, const nx_visuals *visuals, nx_listener listener) {
    for (size_t i = 0; i < stage->prim_count; i++) {
        const nx_prim *prim = stage->prims[i];
        if (prim->drawn && nx_has_schema(prim, "LightAPI") && prim != visuals->sun.prim && prim != visuals->sky.prim) {
            nx_tell(listener,
                    "%s: cameras see only by the scene's first DistantLight and first DomeLight, or their defaults, "
                    "so this light has no effect; light the scene with those two, and make the others invisible",
                    prim->path);
            return true;
        }
    }
    return false;
}

static bool can_change(const nx_built *built, const nx_part *part, const char *name) {
    for (const nx_live *live = built->live; live; live = live->next)
        if (live->part == part && strcmp(live->attribute->name, name) == 0)
            return true;
    return false;
}

static float scene_value(const nx_built *built, const nx_part *scene, const char *name) {
    return *(const float *)nx_attribute_home(built->assembly, scene,
                                             nx_find_attribute(scene->declared.component, name));
}

// nexus:gust is the size of the scene's gusts, and starts none.
static void note_late_gust(const nx_built *built, const nx_live *gust, nx_listener listener) {
    const nx_part *scene = gust->part;
    if (can_change(built, scene, "nexus:gustStart") || can_change(built, scene, "nexus:gustDuration") ||
        can_change(built, scene, "nexus:gustPeriod") || scene_value(built, scene, "nexus:gustPeriod") > 0)
        return;
    double end = scene_value(built, scene, "nexus:gustStart") + scene_value(built, scene, "nexus:gustDuration");
    for (size_t i = 0; i < gust->change_count; i++) {
        double time = 1e-9 * (double)built->assembly->tick_ns * (gust->changes[0][i].tick - 1);
        bool blows = gust->changes[0][i].value != 0 || gust->changes[1][i].value != 0 || gust->changes[2][i].value != 0;
        if (blows && time >= end && !gust->changes[0][i].cue) {
            nx_tell(listener,
                    "--at %s: no gust comes of it, as the scene's only one ends at %g s; add --set "
                    "%s.nexus:gustStart=%g",
                    gust->path, end, gust->prim, time);
            return;
        }
    }
}

void nx_give_plant_hints(const nx_builder *b) {
    const nx_model *model = b->model;
    nx_listener listener = b->launch->listener;
    const nx_usd_stage *stages[] = {&model->vehicle, &model->scene};
    for (size_t i = 0; i < NX_COUNT(stages); i++) {
        note_lost_filter(model, stages[i], listener);
        note_idle_mesh(stages[i], listener);
    }
    note_bladeless_rotor(b);
    note_lidar_intensity(&model->vehicle, listener);
    if (model->visuals && has_colour_camera(&model->vehicle) &&
        !note_unused_light(&model->scene, model->visuals, listener))
        (void)note_unused_light(&model->vehicle, model->visuals, listener);
    for (const nx_live *live = b->built->live; live; live = live->next)
        if (live->part->declared.component->attributes == nx_scene_part.attributes &&
            strcmp(live->attribute->name, "nexus:gust") == 0)
            note_late_gust(b->built, live, listener);
}
