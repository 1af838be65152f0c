#include "launch/contact_parts.h"

#include "physics/contact/parts.h"
#include "physics/contact/touch.h"
#include "physics/obstacles/searches.h"

#include <string.h>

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
    nx_search *all[] = {&made->obstacles.ray, &made->obstacles.nearest, &made->touches, &made->strike};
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

static bool mentions_radius(nx_texts changes) {
    for (size_t i = 0; i < changes.count; i++)
        if (strstr(changes.items[i], ".nexus:radius"))
            return true;
    return false;
}

// Whether one of the limb's propellers has a radius, or may get one.
static bool can_strike(const nx_builder *b, size_t limb) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_launch *launch = b->launch;
    bool changes = mentions_radius(launch->vary) || mentions_radius(launch->at) || mentions_radius(launch->live);
    for (size_t i = nx_first_rotor(airframe); i < airframe->body_count; i++)
        if (airframe->bodies[i].limb == limb &&
            (changes || nx_prim_number(airframe->bodies[i].prim, "nexus:radius", 0) > 0))
            return true;
    return false;
}

nx_status nx_add_obstacles(const nx_builder *b) {
    nx_arena scratch = {0};
    nx_status status = add_searches(b, &scratch);
    nx_arena_free(&scratch);
    NX_TRY(status);
    for (size_t limb = 0; limb < b->built->airframe.limb_count; limb++) {
        if (nx_searches_of(&b->built->scene))
            NX_TRY(add_to_limb(b, &nx_clearance_part, limb, NULL));
        if (can_strike(b, limb))
            NX_TRY(add_to_limb(b, &nx_strike_part, limb, NULL));
    }
    return NX_OK;
}

nx_status nx_add_touches(const nx_builder *b, size_t limb) {
    NX_TRY(add_to_limb(b, &nx_contact_report_part, limb, "vehicle/contact"));
    return add_to_limb(b, &nx_touches_part, limb, NULL);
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
    if (!nx_searches_of(&built->scene))
        return NX_OK;
    NX_TRY(add_to_limb(b, &nx_touches_again_part, 0, NULL));
    solver.component = &nx_contact_again_part;
    return nx_add_wanted(b, solver, NULL);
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
