#include "launch/contact_parts.h"

#include "model/prim_values.h"
#include "physics/contact.h"
#include "physics/touch.h"

#include <string.h>

static bool is_the_ground(const nx_usd_stage *stage, const nx_prim *prim) {
    int axis = nx_prim_axis(prim, "axis", "Z");
    const double *height = prim->transform[stage->y_up ? 1 : 2];
    return strcmp(prim->type, "Plane") == 0 && axis >= 0 && height[axis] > 0 &&
           fabs(height[(axis + 1) % 3]) + fabs(height[(axis + 2) % 3]) + fabs(height[3]) < 1e-6;
}

static nx_status check_scenery(const nx_usd_stage *stage, const nx_prim *prim, nx_error *error) {
    if (nx_has_schema(prim, "PhysicsRigidBodyAPI") && nx_prim_flag(prim, "physics:rigidBodyEnabled", true))
        return nx_fail(error, NX_UNSUPPORTED, "%s: a free body in a scene is not simulated; remove PhysicsRigidBodyAPI",
                       prim->path);
    if (nx_has_schema(prim, "PhysicsCollisionAPI") && nx_prim_flag(prim, "physics:collisionEnabled", true) &&
        !is_the_ground(stage, prim))
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: only the ground at z = 0 can be touched yet; set physics:collisionEnabled to false",
                       prim->path);
    return NX_OK;
}

nx_status nx_add_obstacles(const nx_builder *b) {
    for (size_t i = 0; i < b->model->scene.prim_count; i++)
        NX_TRY(check_scenery(&b->model->scene, b->model->scene.prims[i], b->error));
    return NX_OK;
}

// The part goes on the site of the limb's first body.
static nx_status add_to_limb(const nx_builder *b, const nx_component *component, size_t limb, const char *key_folder) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_body *body = airframe->bodies;
    while (body->limb != limb)
        body++;
    nx_limb_context context = {airframe, limb};
    return nx_add_wanted(b, (nx_wanted_part){component, body->prim, .body = body, key_folder, body->label, &context},
                         NULL);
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
    return nx_add_wanted(b, solver, &built->contact);
}

nx_status nx_stand_on_surface(const nx_builder *b) {
    (void)b;
    return NX_OK;
}
