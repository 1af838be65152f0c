#include "launch/parts/joint_parts.h"

#include "launch/parts/contact_parts.h"
#include "launch/parts/controllers.h"
#include "model/prim_values.h"
#include "physics/limbs/tree.h"
#include "physics/obstacles/searches.h"

#include <string.h>

bool nx_has_bearing(const nx_body *body) { return body->is_rotor && nx_has_schema(body->joint, "NewtonJointAPI"); }

nx_status nx_add_to_bearings(const nx_builder *b, const nx_component *part) {
    const nx_airframe *airframe = &b->built->airframe;
    nx_joint_context context = {&b->model->vehicle, NULL};
    for (const nx_body *body = airframe->bodies; body < airframe->bodies + airframe->body_count; body++)
        if (nx_has_bearing(body))
            NX_TRY(nx_add_wanted(b, (nx_wanted_part){part, body->joint, true, body, .context = &context}, NULL));
    return NX_OK;
}

// An infinitely stiff limit is a hard one, as is the default.
static nx_status accept_hard_limit(const nx_builder *b, const nx_prim *joint) {
    const char *name = "newton:limitStiffness";
    if (nx_prim_number(joint, name, 0) < INFINITY)
        return NX_OK;
    return nx_put_numbers(b->model, nx_find_prim(&b->model->vehicle, joint->path), name, "float", &(double){-INFINITY},
                          1, b->error);
}

static nx_status add_joint(const nx_builder *b, const nx_limb *limb) {
    const nx_body *body = &b->built->airframe.bodies[limb->body];
    nx_joint_context context = {&b->model->vehicle, limb};
    nx_wanted_part asked = {&nx_ball_part, body->joint, true, body, .context = &context};
    NX_TRY(accept_hard_limit(b, body->joint));
    if (limb->kind == NX_SPHERICAL)
        NX_TRY(nx_add_wanted(b, asked, NULL));
    for (size_t i = 0; i < nx_freedoms_of(limb->kind); i++) {
        asked.component = nx_freedom_part(b->arena, limb, i);
        NX_TRY(asked.component ? nx_add_wanted(b, asked, NULL) : nx_out_of_memory(b->error));
    }
    return NX_OK;
}

static nx_status add_limb(const nx_builder *b, size_t index) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_limb *limb = &airframe->limbs[index];
    const nx_body *body = &airframe->bodies[limb->body];
    NX_TRY(nx_add_wanted(b, (nx_wanted_part){&nx_limb_part, body->prim, .body = body}, &b->built->motions[index]));
    if (limb->kind != NX_FLOATING)
        NX_TRY(add_joint(b, limb));
    return nx_limb_can_touch(&airframe->colliders, index) ? nx_add_touches(b, index) : NX_OK;
}

static nx_status add_solver(const nx_builder *b, nx_wanted_part asked, nx_solve solve, const nx_part **added) {
    nx_build build = nx_build_of(b, asked);
    build.context = asked.context;
    asked.component = nx_tree_solver_part(b->arena, &build, solve);
    return asked.component ? nx_add_wanted(b, asked, added) : nx_out_of_memory(b->error);
}

nx_status nx_add_trees(const nx_builder *b) {
    nx_built *built = b->built;
    const nx_airframe *airframe = &built->airframe;
    nx_joint_context context = {&b->model->vehicle, NULL};
    for (size_t i = 0; i < airframe->limb_count; i++)
        NX_TRY(add_limb(b, i));
    for (size_t i = 0; i < airframe->tether_count; i++)
        NX_TRY(nx_add_wanted(b, (nx_wanted_part){&nx_tether_part, airframe->tethers[i].prim, true, .context = &context},
                             NULL));
    nx_wanted_part asked = {&nx_tree_caps_part, airframe->bodies[0].prim, .context = airframe, .whole_vehicle = true};
    NX_TRY(nx_add_wanted(b, asked, NULL));
    asked.component = &nx_tree_kick_part;
    NX_TRY(nx_add_wanted(b, asked, NULL));
    NX_TRY(add_solver(b, asked, NX_SOLVE_FIRST, &built->contact));
    asked.component = &nx_tree_retry_part;
    NX_TRY(nx_add_wanted(b, asked, NULL));
    NX_TRY(add_solver(b, asked, NX_SOLVE_RETRY, NULL));
    for (int i = 0; i < NX_FURTHER_SWEEPS && nx_searches_of(&built->scene); i++) {
        asked.component = i ? &nx_tree_course_again_part : &nx_tree_course_part;
        NX_TRY(nx_add_wanted(b, asked, NULL));
        NX_TRY(nx_add_further_sweep(b));
        NX_TRY(add_solver(b, asked, NX_SOLVE_AGAIN, NULL));
    }
    asked.component = &nx_tree_drift_part;
    return nx_add_wanted(b, asked, &built->trees);
}

static bool has_port(const nx_part *part, const char *name, const nx_type *type) {
    const nx_port *port = nx_find_port(part->declared.component, name);
    return port && port->type == type;
}

void nx_drop_unused_retry(const nx_builder *b) {
    static const nx_component idle = {.name = "caps", .role = NX_ROLE_STEP, .size = sizeof(nx_tree)};
    const nx_assembly *assembly = b->built->assembly;
    nx_part *const *parts = assembly->parts, *const *end = parts + assembly->part_count;
    for (nx_part *const *part = parts; part < end; part++)
        if (has_port(*part, "cap", &nx_cap_type) && !has_port(*part, "speeds", &nx_tree_type)) // a joint's own
            return;
    for (nx_part *const *part = parts; part < end; part++)
        if (has_port(*part, "unkicked", &nx_tree_type) || has_port(*part, "retrying", &nx_tree_type))
            (*part)->declared.component = &idle;
}

nx_status nx_add_joint_histories(const nx_builder *b) {
    const nx_airframe *airframe = &b->built->airframe;
    for (const nx_limb *limb = airframe->limbs; limb < airframe->limbs + airframe->limb_count; limb++) {
        const nx_body *body = &airframe->bodies[limb->body];
        nx_joint_context context = {&b->model->vehicle, limb};
        const nx_component *part = limb->kind == NX_SPHERICAL ? &nx_ball_joint_part : &nx_joint_part;
        if (limb->kind != NX_FLOATING)
            NX_TRY(nx_add_wanted(
                b, (nx_wanted_part){part, body->joint, .body = body, "vehicle/joints", body->joint_label, &context},
                NULL));
    }
    for (const nx_tether *tether = airframe->tethers; tether < airframe->tethers + airframe->tether_count; tether++)
        NX_TRY(nx_add_wanted(b,
                             (nx_wanted_part){&nx_tether_length_part, tether->prim, .key_folder = "vehicle/joints",
                                              tether->label, tether, .whole_vehicle = true},
                             NULL));
    return NX_OK;
}

static nx_status check_gimbal_channel(const nx_builder *b, const nx_part *part, const nx_attribute *channel) {
    const nx_usd_stage *stage = &b->model->vehicle;
    const nx_prim *prim = nx_find_prim(stage, part->declared.prim);
    const nx_prim *source = prim ? nx_find_prim(stage, nx_prim_text(prim, NX_CONTROLS_CONNECTION, "")) : NULL;
    if (!source || !nx_has_schema(source, NX_GIMBAL_SCHEMA))
        return NX_OK;
    const nx_property *joints = nx_find_property(source, "nexus:inputs:joints");
    const char *own = nx_prim_text(prim, "newton:targets", prim->path);
    int given = *(const int *)nx_attribute_home(b->built->assembly, part, channel);
    for (int i = 0; joints && joints->kind == NX_VALUE_TARGETS && i < (int)joints->count; i++)
        if (strcmp(joints->texts[i], own) == 0 && given != i)
            return nx_fail(b->error, NX_INVALID,
                           "%s.nexus:channel: it is %d, and %s commands this joint on channel %d, by its place in "
                           "nexus:inputs:joints; set it to %d",
                           prim->path, given, source->path, i, i);
    return NX_OK;
}

nx_status nx_check_gimbal_channels(const nx_builder *b) {
    const nx_assembly *assembly = b->built->assembly;
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_attribute *channel = nx_find_attribute(assembly->parts[i]->declared.component, "nexus:channel");
        if (channel && channel->type == NX_INT)
            NX_TRY(check_gimbal_channel(b, assembly->parts[i], channel));
    }
    return NX_OK;
}
