#include "launch/parts/contact_parts.h"

#include "core/features.h"
#include "physics/contact/parts.h"
#include "physics/contact/touch.h"
#include "physics/obstacles/searches.h"

// The part goes on the site of the limb's first body.
static nx_status add_to_limb(const nx_builder *b, const nx_component *component, size_t limb, const char *key_folder) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_body *body = &airframe->bodies[airframe->limbs[limb].body];
    nx_limb_context context = {airframe, limb};
    return nx_add_wanted(b, (nx_wanted_part){component, body->prim, .body = body, key_folder, body->label, &context},
                         NULL);
}

static nx_status add_searches(const nx_builder *b, nx_arena *scratch) {
    nx_built *built = b->built;
    nx_scenery scenery;
    NX_TRY(nx_read_scenery(b->model, &built->airframe, scratch, &scenery, b->error));
    bool any = !scenery.ground;
    for (size_t i = 0; i < scenery.surface_count; i++)
        any |= !scenery.colliders[i].is_ground;
    if (!any)
        return NX_OK;
    nx_searches *made = NX_NEW(b->arena, nx_searches, 1);
    NX_TRY(made ? nx_make_searches(&scenery, b->arena, made, b->error) : nx_out_of_memory(b->error));
    nx_search *all[] = {&made->obstacles.ray, &made->obstacles.nearest, &made->touches, &made->strike,
                        &made->clearance};
    for (size_t i = 0; i < NX_COUNT(all); i++)
        NX_TRY(nx_add_search(built->assembly, all[i], b->error));
    built->scene.obstacles = &made->obstacles;
    if (!scenery.ground && !made->obstacles.can_touch)
        return nx_fail(b->error, NX_INVALID,
                       "%s: with nexus:ground false, the scene has nothing to stand on; apply PhysicsCollisionAPI to "
                       "its terrain",
                       b->model->scene.file);
    return NX_OK;
}

nx_status nx_add_obstacles(const nx_builder *b) {
    nx_arena scratch = {0};
    nx_status status = add_searches(b, &scratch);
    nx_arena_free(&scratch);
    NX_TRY(status);
    for (size_t limb = 0; limb < b->built->airframe.limb_count && nx_searches_of(&b->built->scene); limb++)
        NX_TRY(add_to_limb(b, &nx_clearance_part, limb, NULL));
    return NX_OK;
}

bool nx_can_strike(nx_assembly *assembly, size_t limb) {
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        const nx_component *component = part->declared.component;
        const nx_attribute *radius = component->on_rotor ? nx_find_attribute(component, "nexus:radius") : NULL;
        if (radius && part->declared.limb == limb && nx_find_port(component, "radius") &&
            nx_is_in_use(assembly, part, radius))
            return true;
    }
    return false;
}

nx_status nx_add_strikes(const nx_builder *b) {
    for (size_t limb = 0; limb < b->built->airframe.limb_count; limb++)
        if (nx_can_strike(b->built->assembly, limb))
            NX_TRY(add_to_limb(b, &nx_strike_part, limb, NULL));
    return NX_OK;
}

nx_status nx_add_touches(const nx_builder *b, size_t limb) {
    NX_TRY(add_to_limb(b, &nx_contact_report_part, limb, "vehicle/contact"));
    return add_to_limb(b, &nx_touches_part, limb, NULL);
}

nx_status nx_add_further_sweep(const nx_builder *b) {
    const nx_airframe *airframe = &b->built->airframe;
    for (size_t limb = 0; limb < airframe->limb_count; limb++)
        if (nx_limb_can_touch(&airframe->colliders, limb))
            NX_TRY(add_to_limb(b, &nx_touches_again_part, limb, NULL));
    return NX_OK;
}

nx_status nx_add_contact(const nx_builder *b) {
    nx_built *built = b->built;
    nx_wanted_part solver = {&nx_contact_part, built->airframe.bodies[0].prim, .context = &built->airframe};
    nx_build build = nx_build_of(b, solver);
    if (nx_contact_law_of(&build, &built->airframe).plain) {
        solver.component = &nx_plain_contact_part;
        NX_TRY(add_to_limb(b, &nx_contact_report_part, 0, "vehicle/contact"));
    } else {
        NX_TRY(nx_add_touches(b, 0));
    }
    NX_TRY(nx_add_wanted(b, solver, &built->contact));
    solver.component = &nx_contact_again_part;
    for (int i = 0; i < NX_FURTHER_SWEEPS && nx_searches_of(&built->scene); i++) {
        NX_TRY(nx_add_further_sweep(b));
        NX_TRY(nx_add_wanted(b, solver, NULL));
    }
    return NX_OK;
}

nx_status nx_stand_on_surface(const nx_builder *b) {
    const double *start = b->launch->start;
    if (start && start[2] < 0 && nx_has_ground(&b->built->scene))
        return nx_fail(b->error, NX_INVALID,
                       "--start with Z = %g: that is under the ground; give a height from 0, or set the scene's "
                       "nexus:ground to false",
                       start[2]);
    const nx_searches *searches = nx_searches_of(&b->built->scene);
    if (!searches)
        return NX_OK;
    return nx_start_among_obstacles(searches, &b->built->airframe, b->launch->start, &b->built->vehicle, b->error);
}
