// Builds the vehicle, works out its figures, and builds its flight stack only if those say that it can fly.
#include "launch/check/inspection.h"

#include "core/float_mode.h"
#include "launch/attributes/attributes.h"
#include "launch/attributes/typos.h"
#include "launch/builder.h"
#include "launch/parts/actuator_parts.h"
#include "launch/parts/controllers.h"
#include "launch/parts/hints.h"
#include "launch/registry/plugin.h"
#include "launch/registry/registry.h"
#include "launch/settings.h"
#include "launch/sources.h"
#include "model/airframe_reader.h"

#include <nexus/inspect.h>

#include <stdlib.h>
#include <string.h>

static void take_note(void *self, const char *line) { nx_find_mistake(self, false, "%s", line); }
static void take_typo(void *self, const char *line) { nx_find_mistake(self, true, "%s", line); }

const nx_prim *nx_prim_declaring(const nx_inspection *self, const char *name) {
    const nx_usd_stage *stage = &self->model.vehicle;
    const nx_registry *registry = self->model.registry;
    for (size_t i = 0; i < registry->count; i++)
        for (size_t p = 0; p < stage->prim_count && strcmp(registry->rows[i]->name, name) == 0; p++)
            if (nx_declares(stage->prims[p], registry->rows[i]))
                return stage->prims[p];
    return NULL;
}

// The name of the one that drives the rotors, or null.
static const char *declared_controller(nx_model *model) {
    nx_controllers declared;
    if (nx_find_controllers(model, &declared, NULL) != NX_OK || !declared.flight.count)
        return NULL;
    for (size_t i = 0; i < model->registry->count; i++) {
        const nx_component *row = model->registry->rows[i];
        if (row->role == NX_ROLE_CONTROLLER && nx_declares(declared.flight.items[0], row))
            return row->name;
    }
    return NULL;
}

static void judge_values(nx_inspection *self, const nx_prim *prim) {
    const nx_registry *registry = self->model.registry;
    nx_error fault;
    if (nx_has_schema(prim, "PhysicsMassAPI") && nx_check_authored_mass(&self->model.vehicle, prim, &fault) != NX_OK)
        nx_find_mistake(self, true, "%s", fault.message);
    for (size_t r = 0; r < registry->count; r++) {
        const nx_component *row = registry->rows[r];
        bool is_read = row->role >= NX_ROLE_COMMAND && nx_declares(prim, row) && !nx_yields_to_servo(row, prim);
        for (size_t i = 0; is_read && i < row->attribute_count; i++)
            if (nx_check_attribute(prim, &row->attributes[i], &fault) != NX_OK)
                nx_find_mistake(self, true, "%s", fault.message);
    }
}

// The builder stops at its first mistake, so each name and each value is then judged alone, by the builder's own tests.
static nx_status take_refusal(nx_inspection *self, nx_status status, const nx_error *refusal, nx_error *error) {
    if (status == NX_SYSTEM)
        return nx_fail(error, status, "%s", refusal->message);
    if (status == NX_OK)
        return NX_OK;
    nx_find_mistake(self, true, "%s", refusal->message);
    nx_tell_typos(&self->model, refusal->message, (nx_listener){.note = take_typo, .self = self});
    for (size_t i = 0; i < self->model.vehicle.prim_count; i++)
        judge_values(self, self->model.vehicle.prims[i]);
    return NX_OK;
}

static nx_status load(nx_inspection *self, nx_launch *launch, nx_error *error) {
    if (!launch->scene && !launch->model)
        launch->scene = "empty";
    NX_TRY(nx_check_launch(launch, error));
    launch->listener = (nx_listener){.note = take_note, .self = self};
    nx_sources sources;
    NX_TRY(nx_load_model(&self->arena, launch, &self->model, &sources, error));
    NX_TRY(nx_add_named_plugins(&self->arena, &self->model, launch, error));
    NX_TRY(nx_make_registry(&self->arena, launch, &self->model, error));
    if (!launch->controller && !launch->controls && !declared_controller(&self->model))
        launch->controller = "pid";
    return NX_OK;
}

static nx_status inspect(nx_inspection *self, nx_launch launch, nx_error *error) {
    NX_TRY(load(self, &launch, error));
    nx_error refusal;
    nx_status status = nx_build_vehicle(&self->arena, &self->model, &launch, &self->built, &refusal);
    if (status != NX_OK)
        return take_refusal(self, status, &refusal, error);
    const char *controller = declared_controller(&self->model);
    self->report.controller = controller ? controller : "none";
    if (nx_work_out_figures(self))
        status = nx_build_rest(&self->arena, &self->model, &launch, &self->built, &refusal);
    NX_TRY(take_refusal(self, status, &refusal, error));
    if (!self->report.vehicle)
        return NX_OK;
    nx_check_motor_order(self);
    nx_look_for_mistakes(self);
    nx_give_hints(&self->model, &self->built, launch.listener);
    return NX_OK;
}

nx_status nx_check_vehicle(const nx_launch *launch, char **json, nx_error *error) {
    *json = NULL;
    nx_inspection *self = calloc(1, sizeof *self);
    if (!self)
        return nx_out_of_memory(error);
    self->findings = json_array();
    nx_float_mode mode = nx_enter_float_mode();
    nx_status status = inspect(self, *launch, error);
    nx_leave_float_mode(mode);
    if (status == NX_OK && !(*json = nx_report_json(self)))
        status = nx_out_of_memory(error);
    json_decref(self->findings);
    nx_model_close(&self->model);
    nx_arena_free(&self->arena);
    free(self);
    return status;
}
