#include "launch/parts/controllers.h"

#include "launch/registry/registry.h"
#include "model/prim_values.h"

#include <string.h>

static size_t controllers_on(const nx_model *model, const nx_prim *prim) {
    size_t count = 0;
    for (size_t i = 0; i < model->registry->count; i++)
        count += model->registry->rows[i]->role == NX_ROLE_CONTROLLER && nx_declares(prim, model->registry->rows[i]);
    return count;
}

// The path of the controller that a prim is connected to, or null.
static const char *controls_source(const nx_prim *prim) { return nx_prim_text(prim, NX_CONTROLS_CONNECTION, NULL); }

// Whether some prim, or some rotor, is connected to the controller, or to any if that is null.
static bool is_read(const nx_model *model, const nx_prim *controller, bool by_rotor) {
    for (size_t i = 0; i < model->vehicle.prim_count; i++) {
        const nx_prim *prim = model->vehicle.prims[i];
        const char *source = !by_rotor || nx_has_schema(prim, "NexusEscAPI") ? controls_source(prim) : NULL;
        if (source && (!controller || strcmp(source, controller->path) == 0))
            return true;
    }
    return false;
}

nx_status nx_find_controllers(nx_model *model, nx_controllers *found, nx_error *error) {
    const nx_usd_stage *stage = &model->vehicle;
    const nx_prim **all = NX_NEW(&model->arena, const nx_prim *, 2 * stage->prim_count);
    if (!all)
        return nx_out_of_memory(error);
    *found = (nx_controllers){{all, 0}, {all + stage->prim_count, 0}};
    size_t count = 0;
    bool rotors_have_one = is_read(model, NULL, true);
    for (size_t i = 0; i < stage->prim_count; i++) {
        const nx_prim *prim = stage->prims[i];
        if (!controllers_on(model, prim))
            continue;
        all[count++] = prim;
        rotors_have_one |= !nx_has_schema(prim, NX_GIMBAL_SCHEMA) && !is_read(model, prim, false);
    }
    for (size_t i = 0; i < count; i++) {
        bool drives_others = rotors_have_one && is_read(model, all[i], false) && !is_read(model, all[i], true);
        nx_prims *kind = drives_others || nx_has_schema(all[i], NX_GIMBAL_SCHEMA) ? &found->side : &found->flight;
        kind->items[kind->count++] = all[i];
    }
    for (size_t i = 0; i < found->side.count; i++)
        if (controllers_on(model, found->side.items[i]) > 1)
            return nx_fail(error, NX_INVALID, "%s: it declares two controllers; give each a Scope of its own",
                           found->side.items[i]->path);
    return NX_OK;
}

bool nx_is_among(nx_prims prims, const nx_prim *prim) {
    for (size_t i = 0; i < prims.count; i++)
        if (prims.items[i] == prim)
            return true;
    return false;
}

nx_status nx_check_controllers(const nx_model *model, const nx_controllers *declared, nx_error *error) {
    const nx_prim *first = NULL;
    for (size_t i = 0; i < declared->flight.count; i++) {
        const nx_prim *prim = declared->flight.items[i];
        size_t count = controllers_on(model, prim);
        if (count > 1 || (count && first && !(is_read(model, first, false) && is_read(model, prim, false))))
            return nx_fail(error, NX_INVALID,
                           "%s: %s fills the same role, and a vehicle has one controller unless actuators name each by "
                           "nexus:inputs:controls; deactivate one",
                           prim->path, count > 1 ? prim->path : first->path);
        first = first || !count ? first : prim;
    }
    return NX_OK;
}

static const nx_prim *gimbal_of(const nx_controllers *declared, const nx_prim *joint) {
    for (size_t i = 0; i < declared->side.count; i++) {
        const nx_property *joints = nx_find_property(declared->side.items[i], "nexus:inputs:joints");
        for (size_t k = 0; joints && joints->kind == NX_VALUE_TARGETS && k < joints->count; k++)
            if (strcmp(joints->texts[k], joint->path) == 0)
                return declared->side.items[i];
    }
    return NULL;
}

// Null to leave the prim as it is.
static const nx_prim *new_source(const nx_model *model, const nx_controllers *declared, const nx_prim *reader,
                                 const nx_prim *flying, bool replaced) {
    const char *source = controls_source(reader);
    if (source)
        return replaced && nx_is_among(declared->flight, nx_find_prim(&model->vehicle, source)) ? flying : NULL;
    if (!declared->side.count || (!replaced && declared->flight.count > 1) ||
        !nx_is_relationship(model->registry, reader, NX_CONTROLS_CONNECTION))
        return NULL;
    return nx_has_schema(reader, "NexusTorqueMotorAPI") ? gimbal_of(declared, reader) : flying;
}

nx_status nx_connect_controls(nx_model *model, const nx_controllers *declared, const nx_prim *flying, bool replaced,
                              nx_error *error) {
    for (size_t i = 0; i < model->vehicle.prim_count; i++) {
        nx_prim *reader = model->vehicle.prims[i];
        const nx_prim *source = new_source(model, declared, reader, flying, replaced);
        if (source)
            NX_TRY(
                nx_put_texts(model, reader, NX_CONTROLS_CONNECTION, "rel", NX_VALUE_TARGETS, &source->path, 1, error));
    }
    return NX_OK;
}
