#include "launch/declared_parts.h"

#include "launch/flight_stack.h"
#include "launch/parts/actuator_parts.h"
#include "launch/parts/gimbal_parts.h"
#include "launch/parts/making.h"
#include "launch/parts/task_parts.h"
#include "launch/policy/choice.h"
#include "launch/registry/registry.h"
#include "model/airframe_reader.h"

#include <string.h>

static const char *const KEY_FOLDERS[NX_ROLES] = {[NX_ROLE_COMMAND] = "vehicle/commands",
                                                  [NX_ROLE_FORCE] = "vehicle/forces",
                                                  [NX_ROLE_ACTUATOR] = "vehicle/actuators",
                                                  [NX_ROLE_SENSOR] = "vehicle/sensors",
                                                  [NX_ROLE_ESTIMATOR] = "vehicle/estimators",
                                                  [NX_ROLE_GUIDANCE] = "guidance",
                                                  [NX_ROLE_CONTROLLER] = "vehicle/controllers",
                                                  [NX_ROLE_COST] = "costs",
                                                  [NX_ROLE_TASK] = "task",
                                                  [NX_ROLE_SUPPLY] = "vehicle/actuators"};

static const nx_body *rotor_of(const nx_airframe *airframe, const nx_prim *prim) {
    for (size_t i = nx_first_rotor(airframe); i < airframe->body_count; i++)
        if (airframe->bodies[i].prim == prim || airframe->bodies[i].motor == prim)
            return &airframe->bodies[i];
    return NULL;
}

// Puts the descriptor that the launch's maker makes for the prim in place of its row.
static nx_status make(const nx_builder *b, nx_wanted_part *asked, nx_request *made_from) {
    const nx_prim *body = nx_body_above(asked->prim);
    nx_build build = nx_build_of(b, *asked);
    nx_made made = {0};
    *made_from = (nx_request){.build = &build, .body = body ? body->path : NULL, .environment = b->built->environment};
    nx_status status =
        nx_make_part(b->model, b->launch, nx_as_unmade(asked->component), asked->prim, made_from, &made, b->error);
    made_from->build = NULL;
    NX_TRY(status);
    nx_role role = asked->component->role;
    asked->component = made.component;
    asked->context = made.context;
    asked->made_from = made_from;
    asked->origin = made.origin;
    if (role > NX_ROLE_SENSOR)
        asked->key_name = made.component->name;
    return NX_OK;
}

// A sensor does, and so does a force element such as a drag on a body that is no rotor.
static bool rides_a_body(const nx_airframe *airframe, const nx_component *component, const nx_prim *prim) {
    const nx_prim *body = nx_body_above(prim);
    if (nx_as_unmade(component) && nx_as_unmade(component)->scripted && !body)
        return false;
    bool pushes = component->role == NX_ROLE_FORCE && !component->on_rotor;
    return component->role == NX_ROLE_SENSOR || (pushes && body && !rotor_of(airframe, body));
}

static nx_status add_declared(const nx_builder *b, const nx_component *component, const nx_prim *prim) {
    nx_wanted_part asked = {component, prim, true, rotor_of(&b->built->airframe, prim),
                            .key_folder = KEY_FOLDERS[component->role]};
    bool drives =
        component->role == NX_ROLE_COMMAND || component->role == NX_ROLE_ACTUATOR || component->role == NX_ROLE_SUPPLY;
    if (component->on_rotor && !asked.body)
        return nx_fail(b->error, NX_INVALID, "%s: its %s belongs to no rotor of %s; move it there, or deactivate it",
                       prim->path, component->name, b->built->vehicle.prim);
    nx_frame site;
    if (rides_a_body(&b->built->airframe, component, prim)) {
        NX_TRY(nx_airframe_site(&b->built->airframe, prim, &site, b->error));
        asked.mount = &site;
    }
    if (drives)
        NX_TRY(nx_place_actuator(b, &asked));
    if (component == &nx_gimbal_controller)
        NX_TRY(nx_connect_gimbal(b, &asked));
    NX_TRY(nx_choose_policy(b, &asked));
    nx_request made_from;
    if (nx_as_unmade(component))
        NX_TRY(make(b, &asked, &made_from));
    const nx_part *added;
    NX_TRY(nx_add_wanted(b, asked, &added));
    if (component->role == NX_ROLE_GUIDANCE)
        b->built->guidance = added;
    return drives ? nx_take_channel(b, added) : NX_OK;
}

nx_status nx_add_declared_role(const nx_builder *b, nx_role role) {
    const nx_usd_stage *stage = &b->model->vehicle;
    const nx_prim *first = NULL;
    for (size_t p = 0; p < stage->prim_count; p++) {
        for (size_t i = 0; i < b->model->registry->count; i++) {
            const nx_prim *prim = stage->prims[p];
            const nx_component *row = b->model->registry->rows[i];
            if (row->role != role || !nx_declares(prim, row) || nx_yields_to_servo(row, prim))
                continue;
            if (first && role == NX_ROLE_GUIDANCE)
                return nx_fail(b->error, NX_INVALID,
                               "%s: %s fills the same role, and a vehicle has one guidance; deactivate one", prim->path,
                               first->path);
            if (first && role == NX_ROLE_SUPPLY)
                return nx_fail(b->error, NX_UNSUPPORTED,
                               "%s: %s is a battery too, and a vehicle has one; give one the capacity of both",
                               prim->path, first->path);
            first = prim;
            NX_TRY(add_declared(b, row, prim));
        }
    }
    return NX_OK;
}

// Whether a made component reads the estimate shows only after the estimators' turn.
static nx_status add_missed_estimator(const nx_builder *b) {
    const nx_assembly *assembly = b->built->assembly;
    bool missed = nx_is_missed(assembly, "estimate");
    for (size_t i = 0; i < assembly->part_count; i++)
        missed &= assembly->parts[i]->declared.component->role != NX_ROLE_ESTIMATOR;
    if (!missed || b->launch->estimator)
        return NX_OK;
    NX_TRY(nx_ensure_estimator(b->model, b->error));
    return nx_add_declared_role(b, NX_ROLE_ESTIMATOR);
}

nx_status nx_add_declared_hardware(const nx_builder *b) {
    static const nx_role roles[] = {NX_ROLE_COMMAND, NX_ROLE_FORCE, NX_ROLE_ACTUATOR, NX_ROLE_SUPPLY, NX_ROLE_SENSOR};
    b->built->vehicle.channels = 1;
    for (size_t i = 0; i < NX_COUNT(roles); i++)
        NX_TRY(nx_add_declared_role(b, roles[i]));
    return NX_OK;
}

nx_status nx_add_declared_flight_stack(const nx_builder *b) {
    static const nx_role roles[] = {NX_ROLE_ESTIMATOR,  NX_ROLE_GUIDANCE, NX_ROLE_TASK,
                                    NX_ROLE_CONTROLLER, NX_ROLE_COST,     NX_ROLE_PEER};
    for (size_t i = 0; i < NX_COUNT(roles); i++)
        NX_TRY(nx_add_declared_role(b, roles[i]));
    NX_TRY(nx_add_task_parts(b));
    NX_TRY(nx_check_policy_is_flown(b));
    return add_missed_estimator(b);
}

nx_status nx_add_declared_cost(const nx_builder *b, const char *asker, const char *name) {
    const nx_usd_stage *stage = &b->model->vehicle;
    for (size_t p = 0; p < stage->prim_count; p++) {
        const nx_prim *prim = stage->prims[p];
        if (strcmp(*name == '/' ? prim->path : prim->name, name) != 0)
            continue;
        for (size_t i = 0; i < b->model->registry->count; i++) {
            const nx_component *row = b->model->registry->rows[i];
            if (row->role == NX_ROLE_COST && nx_declares(prim, row))
                return add_declared(b, row, prim);
        }
    }
    return nx_fail(b->error, NX_NOT_FOUND,
                   "%s: the vehicle declares no cost on a prim %s; give the name or the path of one that it does",
                   asker, name);
}
