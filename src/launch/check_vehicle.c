// The builder stops at a vehicle's first mistake. To find the next, this sets the value that it names aside, and builds
// again.
#include "core/float_mode.h"
#include "launch/builder.h"
#include "launch/check_state.h"
#include "launch/hints.h"
#include "launch/plugin.h"
#include "launch/settings.h"
#include "launch/sources.h"
#include "model/prim_values.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct blamed {
    char prim[sizeof((nx_error *)0)->message], attribute[128];
} blamed;

typedef struct set_aside {
    blamed all[NX_MOST_FINDINGS];
    size_t count;
} set_aside;

void nx_find_mistake(nx_inspection *self, bool fatal, const char *format, ...) {
    nx_vehicle_report *report = &self->report;
    char message[sizeof((nx_error *)0)->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < report->finding_count; i++)
        if (strcmp(report->findings[i].message, message) == 0)
            return;
    report->fatal_count += fatal;
    const char *kept = nx_arena_format(&self->arena, "%s", message);
    self->out_of_memory |= !kept;
    if (kept && report->finding_count < NX_MOST_FINDINGS)
        report->findings[report->finding_count++] = (nx_finding){fatal, kept};
}

static void take_note(void *self, const char *line) { nx_find_mistake(self, false, "%s", line); }

// A message starts with "/prim.attribute:" or "/prim: attribute", if it is about one.
static blamed read_blame(const char *message) {
    blamed found;
    size_t length = strcspn(message, ".: ");
    const char *name = message + length + strspn(message + length, ".: ");
    size_t name_length = strcspn(name, " ");
    name_length -= name_length && name[name_length - 1] == ':';
    (void)snprintf(found.prim, sizeof found.prim, "%.*s", (int)length, message);
    (void)snprintf(found.attribute, sizeof found.attribute, "%.*s", (int)name_length, name);
    return found;
}

static bool is_set_aside(const set_aside *aside, const blamed *value) {
    for (const blamed *each = aside->all; each < aside->all + aside->count; each++)
        if (strcmp(each->prim, value->prim) == 0 && strcmp(each->attribute, value->attribute) == 0)
            return true;
    return false;
}

static bool is_authored(const nx_model *model, const blamed *value) {
    const nx_prim *prim = nx_find_prim(&model->vehicle, value->prim);
    const nx_property *property = prim ? nx_find_property(prim, value->attribute) : NULL;
    return property && property->authored;
}

// A body can't do without an inertia, so an impossible one becomes a ball's.
static nx_status leave_out(nx_model *model, const blamed *value, nx_error *error) {
    nx_prim *prim = nx_find_prim(&model->vehicle, value->prim);
    const nx_property *property = prim ? nx_find_property(prim, value->attribute) : NULL;
    if (!property)
        return NX_OK;
    bool is_inertia = strcasestr(value->attribute, "inertia") && property->defined && property->count >= 3;
    const double *moments = is_inertia ? property->numbers : NULL;
    double mean = moments ? (fabs(moments[0]) + fabs(moments[1]) + fabs(moments[2])) / 3 : NAN;
    size_t index = (size_t)(property - prim->properties);
    memmove(prim->properties + index, property + 1, (--prim->property_count - index) * sizeof *property);
    if (!isfinite(mean))
        return NX_OK;
    return nx_put_numbers(model, prim, "physics:diagonalInertia", "float3", (double[]){mean, mean, mean}, 3, error);
}

static nx_status load(nx_inspection *self, nx_launch *launch, const set_aside *aside, nx_error *error) {
    nx_model_close(&self->model);
    nx_arena_free(&self->build_arena);
    memset(&self->model, 0, sizeof self->model);
    memset(&self->built, 0, sizeof self->built);
    nx_sources sources;
    NX_TRY(nx_load_model(&self->build_arena, launch, &self->model, &sources, error));
    for (size_t i = 0; i < aside->count; i++)
        NX_TRY(leave_out(&self->model, &aside->all[i], error));
    return nx_add_named_plugins(&self->build_arena, &self->model, launch, error);
}

// Leaves the last build in the inspection, and its refusal, if that is news, in `refusal`.
static nx_status build_what_can_be(nx_inspection *self, nx_launch given, nx_error *refusal, nx_error *error) {
    set_aside *aside = NX_NEW(&self->arena, set_aside, 1);
    if (!aside)
        return nx_out_of_memory(error);
    for (;;) {
        nx_launch launch = given;
        NX_TRY(load(self, &launch, aside, error));
        refusal->status = nx_build_ring(&self->build_arena, &self->model, &launch, &self->built, refusal);
        if (refusal->status == NX_OK)
            return NX_OK;
        if (refusal->status == NX_SYSTEM || strncmp(refusal->message, "--", 2) == 0)
            return nx_fail(error, refusal->status, "%s", refusal->message);
        if (!given.controller && strstr(refusal->message, "declares no controller;")) {
            given.controller = "pid";
            continue;
        }
        blamed value = read_blame(refusal->message);
        if (is_set_aside(aside, &value)) { // it is only missed, or --set gives it again
            refusal->status = NX_OK;
            return NX_OK;
        }
        if (!is_authored(&self->model, &value) || aside->count == NX_COUNT(aside->all))
            return NX_OK;
        nx_find_mistake(self, true, "%s", refusal->message);
        aside->all[aside->count++] = value;
    }
}

// The flight stack is built after all that the figures need.
static const char *reached_controller(const nx_assembly *assembly) {
    const char *name = NULL;
    for (size_t i = 0; assembly && i < assembly->part_count; i++) {
        const nx_component *component = assembly->parts[i]->declared.component;
        if (component->role == NX_ROLE_CONTROLLER && (!name || strcmp(name, "gimbal") == 0))
            name = component->name;
    }
    return name;
}

// How the builder says that the rotors can't fly the vehicle, which the figures say in full.
static bool is_about_rotors(const char *message) {
    return strstr(message, ": its rotors") || strstr(message, ": the vehicle can't lift itself");
}

static nx_status inspect(nx_inspection *self, nx_launch launch, nx_error *error) {
    if (!launch.scene && !launch.model)
        launch.scene = "empty";
    NX_TRY(nx_check_launch(&launch, error));
    launch.listener = (nx_listener){.note = take_note, .self = self};
    nx_error refusal = {0};
    NX_TRY(build_what_can_be(self, launch, &refusal, error));
    self->report.controller = reached_controller(self->built.assembly);
    bool flies = !self->report.controller || nx_work_out_figures(self);
    if (refusal.status != NX_OK && (flies || !is_about_rotors(refusal.message)))
        nx_find_mistake(self, true, "%s", refusal.message);
    if (self->report.vehicle) {
        nx_check_motor_order(self);
        nx_look_for_mistakes(self);
        nx_give_hints(&self->model, &self->built, launch.listener);
    }
    nx_write_report_json(self);
    return self->out_of_memory ? nx_out_of_memory(error) : NX_OK;
}

nx_status nx_check_vehicle(const nx_launch *launch, nx_vehicle_report **report, nx_error *error) {
    nx_inspection *self = calloc(1, sizeof *self);
    *report = NULL;
    if (!self)
        return nx_out_of_memory(error);
    nx_float_mode mode = nx_enter_float_mode();
    nx_status status = inspect(self, *launch, error);
    nx_leave_float_mode(mode);
    if (status == NX_OK)
        *report = &self->report;
    else
        nx_free_vehicle_report(&self->report);
    return status;
}

void nx_free_vehicle_report(nx_vehicle_report *report) {
    nx_inspection *self = (nx_inspection *)report;
    if (!self)
        return;
    nx_model_close(&self->model);
    nx_arena_free(&self->build_arena);
    nx_arena_free(&self->arena);
    free(self);
}
