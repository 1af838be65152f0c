#include "launch/overrides.h"

#include "core/assembly.h"
#include "launch/attributes.h"
#include "launch/registry.h"
#include "launch/typos.h"
#include "system/numbers.h"

#include <nexus/spelling.h>

#include <stdio.h>
#include <string.h>
#include <strings.h>

// ---- The flight stack ----

static const nx_component *component_in_role(const nx_prim *prim, nx_role role) {
    for (size_t i = 0; i < nx_registry_count; i++)
        if (nx_registry[i]->role == role && nx_declares(prim, nx_registry[i]))
            return nx_registry[i];
    return NULL;
}

static nx_prim *first_in_role(const nx_model *model, nx_role role) {
    for (size_t i = 0; i < model->vehicle.prim_count; i++)
        if (component_in_role(model->vehicle.prims[i], role))
            return model->vehicle.prims[i];
    return NULL;
}

static void empty_scope(nx_prim *prim) { prim->schema_count = prim->property_count = 0; }

// Each component of the role goes, with its peer, unless it is `kept`.
static void drop_role(nx_model *model, nx_role role, const nx_component *kept) {
    for (size_t i = 0; i < model->vehicle.prim_count; i++) {
        const nx_component *component = component_in_role(model->vehicle.prims[i], role);
        if (!component || component == kept)
            continue;
        empty_scope(model->vehicle.prims[i]);
        for (size_t other = 0; other < model->vehicle.prim_count && component->peer; other++)
            if (nx_has_schema(model->vehicle.prims[other], component->peer))
                empty_scope(model->vehicle.prims[other]);
    }
}

// Gives the vehicle's component of that role, which it declares on the Scope `name` if there is none.
static nx_status ensure_role(nx_model *model, const nx_component *fallback, const char *name, nx_prim **prim,
                             nx_error *error) {
    *prim = first_in_role(model, fallback->role);
    if (*prim)
        return NX_OK;
    const char *path = nx_arena_format(&model->arena, "%s/%s", model->vehicle.root->path, name);
    *prim = path ? nx_find_prim(&model->vehicle, path) : NULL;
    if (!*prim)
        *prim = nx_add_scope(model, name);
    return *prim ? nx_apply_schema(model, *prim, fallback->schema, error) : nx_out_of_memory(error);
}

static nx_status replace_controller(nx_model *model, const char *name, nx_error *error) {
    char names[256] = "";
    for (size_t i = 0; i < nx_registry_count; i++) {
        const nx_component *component = nx_registry[i];
        if (component->role != NX_ROLE_CONTROLLER)
            continue;
        if (strcmp(component->name, name) == 0) {
            nx_prim *prim;
            drop_role(model, NX_ROLE_CONTROLLER, component);
            return ensure_role(model, component, "Controller", &prim, error);
        }
        size_t used = strlen(names);
        (void)snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", component->name);
    }
    return nx_fail(error, NX_NOT_FOUND, "--controller %s: there is no such controller; give one of: %s", name, names);
}

static nx_status put_numbers(nx_model *model, nx_prim *prim, const char *name, const char *type, const double *numbers,
                             size_t count, nx_error *error) {
    double *copy = NX_NEW(&model->arena, double, count);
    if (!copy)
        return nx_out_of_memory(error);
    memcpy(copy, numbers, count * sizeof *copy);
    return nx_put_property(model, prim, (nx_property){name, type, true, true, NX_VALUE_NUMBERS, count, copy, NULL},
                           error);
}

static nx_status give_mission(nx_model *model, const nx_launch *launch, nx_error *error) {
    nx_prim *prim;
    NX_TRY(ensure_role(model, nx_find_schema("NexusMissionAPI"), "Guidance", &prim, error));
    if (launch->waypoint_count)
        NX_TRY(put_numbers(model, prim, "nexus:waypoints", "double3[]", launch->waypoints[0],
                           3 * launch->waypoint_count, error));
    // With nowhere to go, it hovers for all the steps that were asked for.
    const nx_property *waypoints = nx_find_property(prim, "nexus:waypoints");
    bool hovers = launch->max_steps >= 0 && (!waypoints || !waypoints->count);
    return launch->repeat || hovers ? put_numbers(model, prim, "nexus:repeat", "bool", &(double){1}, 1, error) : NX_OK;
}

static nx_status complete_flight_stack(nx_model *model, const nx_launch *launch, nx_error *error) {
    if (launch->controls) {
        drop_role(model, NX_ROLE_CONTROLLER, NULL);
        drop_role(model, NX_ROLE_GUIDANCE, NULL);
        return NX_OK;
    }
    if (launch->controller)
        NX_TRY(replace_controller(model, launch->controller, error));
    nx_prim *prim = first_in_role(model, NX_ROLE_CONTROLLER);
    if (!prim)
        return nx_fail(error, NX_INVALID,
                       "%s: the vehicle declares no controller; add --controller pid, or play motor commands with "
                       "--controls",
                       model->vehicle.file);
    const nx_component *controller = component_in_role(prim, NX_ROLE_CONTROLLER);
    if (nx_takes_connection(controller, "estimate"))
        NX_TRY(ensure_role(model, nx_find_schema("NexusGroundTruthAPI"), "Estimator", &prim, error));
    return nx_takes_connection(controller, "setpoint") ? give_mission(model, launch, error) : NX_OK;
}

// ---- --set ----

static nx_status unknown_prim(const nx_model *model, const char *flag, const char *path, nx_error *error) {
    nx_guess guess = {path, 3, NULL};
    const char *name = strrchr(path, '/') + 1, *namesake = NULL;
    for (const nx_usd_stage *stage = &model->vehicle; stage; stage = stage == &model->vehicle ? &model->scene : NULL) {
        for (size_t i = 0; i < stage->prim_count; i++) {
            nx_offer(&guess, stage->prims[i]->path);
            if (!namesake && strcasecmp(stage->prims[i]->name, name) == 0)
                namesake = stage->prims[i]->path;
        }
    }
    if (guess.best || namesake)
        return nx_fail(error, NX_NOT_FOUND, "%s: there is no active prim %s; did you mean %s?", flag, path,
                       guess.best ? guess.best : namesake);
    return nx_fail(
        error, NX_NOT_FOUND,
        "%s: there is no active prim %s in the vehicle or the scene; give a whole path, such as one under %s", flag,
        path, model->vehicle.root->path);
}

nx_status nx_parse_assignment(nx_model *model, const char *flag, const char *form, const char *text,
                              nx_assignment *assignment, nx_error *error) {
    char *path = nx_arena_format(&model->arena, "%s", text);
    if (!path)
        return nx_out_of_memory(error);
    char *equals = strchr(path, '='), *dot = strchr(path, '.');
    if (path[0] != '/' || !equals || !dot || dot + 1 >= equals)
        return nx_fail(error, NX_INVALID, "%s %s: that is not an assignment; write /prim/path.attribute=%s", flag, text,
                       form);
    const char *value = equals + 1 + strspn(equals + 1, " ");
    while (equals[-1] == ' ') // as a .usda file spaces it
        equals--;
    *equals = *dot = '\0';
    *assignment = (nx_assignment){nx_find_prim(&model->vehicle, path), dot + 1, value};
    if (!assignment->prim)
        assignment->prim = nx_find_prim(&model->scene, path);
    return assignment->prim ? NX_OK : unknown_prim(model, flag, path, error);
}

static nx_status set_text(nx_model *model, nx_assignment to, nx_property shape, nx_error *error) {
    size_t length = strlen(to.value);
    bool enclosed = length >= 2 && ((to.value[0] == '"' && to.value[length - 1] == '"') ||
                                    (to.value[0] == '<' && to.value[length - 1] == '>'));
    const char **text = NX_NEW(&model->arena, const char *, 1);
    if (text)
        *text = enclosed ? nx_arena_format(&model->arena, "%.*s", (int)length - 2, to.value + 1) : to.value;
    if (!text || !*text)
        return nx_out_of_memory(error);
    return nx_put_property(model, to.prim,
                           (nx_property){to.attribute, shape.type, true, true, shape.kind, 1, NULL, text}, error);
}

static nx_status not_of_shape(nx_assignment to, nx_property shape, nx_error *error) {
    char several[64];
    (void)snprintf(several, sizeof several, "%zu numbers with commas between", shape.count);
    const char *wanted = shape.count == 1 ? "one number, such as 1.5" : several;
    if (strcmp(shape.type, "bool") == 0)
        wanted = "true or false";
    else if (strchr(shape.type, '['))
        wanted = strchr(shape.type, '3') ? "a list such as [(0, 0, 2), (3, 0, 2)]" : "a list such as [1, 2]";
    return nx_fail(error, NX_INVALID, "--set %s.%s: \"%s\" is no %s; give %s", to.prim->path, to.attribute, to.value,
                   shape.type, wanted);
}

static nx_status set_numbers(nx_model *model, nx_assignment to, nx_property shape, nx_error *error) {
    bool is_bool = strcmp(shape.type, "bool") == 0, is_array = strchr(shape.type, '[') != NULL;
    const char *text = to.value;
    if (is_bool)
        text = strcasecmp(text, "true") == 0 ? "1" : strcasecmp(text, "false") == 0 ? "0" : text;
    size_t length = strlen(text), count = 0;
    double *numbers = NX_NEW(&model->arena, double, length / 2 + 1);
    if (!numbers)
        return nx_out_of_memory(error);
    if (!nx_parse_numbers(text, length, numbers, length / 2 + 1, &count) ||
        (is_array ? strchr(shape.type, '3') && count % 3 : count != shape.count) ||
        (is_bool && numbers[0] != 0 && numbers[0] != 1))
        return not_of_shape(to, shape, error);
    // As USD would hold them, so that --set and a layer give the same bits.
    bool single = !strstr(shape.type, "double") && strchr(shape.type, 'f');
    for (size_t i = 0; i < count && single; i++)
        numbers[i] = (float)numbers[i];
    return put_numbers(model, to.prim, to.attribute, shape.type, numbers, count, error);
}

// The type, kind and count that the attribute's value must have.
static nx_status find_shape(nx_model *model, nx_assignment to, nx_property *shape, nx_error *error) {
    const nx_component *mass = nx_find_schema("PhysicsMassAPI");
    if (nx_has_schema(to.prim, "PhysicsRigidBodyAPI") && !nx_declares(to.prim, mass) &&
        nx_find_attribute(mass, to.attribute))
        NX_TRY(nx_apply_schema(model, to.prim, mass->schema, error));
    const nx_attribute *attribute = nx_declared_attribute(to.prim, to.attribute);
    const nx_property *property = nx_find_property(to.prim, to.attribute);
    if (attribute)
        *shape = (nx_property){.type = nx_attribute_usd_type(attribute),
                               .kind = attribute->type == NX_TOKEN || attribute->type == NX_STRING ? NX_VALUE_TEXTS
                                                                                                   : NX_VALUE_NUMBERS,
                               .count = nx_attribute_width(attribute)};
    else if (nx_is_connection(to.prim, to.attribute))
        *shape = (nx_property){.type = "rel", .kind = NX_VALUE_TARGETS};
    else if (property && property->defined && property->kind != NX_VALUE_NONE)
        *shape = *property;
    else
        return nx_unknown_property("--set ", to.prim, to.attribute, error);
    return NX_OK;
}

static nx_status apply_set(nx_model *model, const char *text, nx_error *error) {
    static const char *const composed[] = {"xformOp", "active", "visibility", "purpose", "points", "faceVertex"};
    nx_assignment to;
    nx_property shape = {0};
    NX_TRY(nx_parse_assignment(model, "--set", "VALUE", text, &to, error));
    for (size_t i = 0; i < NX_COUNT(composed); i++)
        if (strncmp(to.attribute, composed[i], strlen(composed[i])) == 0)
            return nx_fail(error, NX_UNSUPPORTED,
                           "--set %s.%s: USD works this out as it composes; author it in a --layer", to.prim->path,
                           to.attribute);
    NX_TRY(find_shape(model, to, &shape, error));
    return shape.kind == NX_VALUE_NUMBERS ? set_numbers(model, to, shape, error) : set_text(model, to, shape, error);
}

nx_status nx_apply_overrides(nx_model *model, const nx_launch *launch, nx_error *error) {
    if (!model->vehicle.root)
        return nx_fail(error, NX_INVALID, "%s: it has no root prim to call the vehicle; name one as its defaultPrim",
                       model->vehicle.file);
    if (!nx_has_schema(model->vehicle.root, "NexusVehicleAPI"))
        NX_TRY(nx_apply_schema(model, model->vehicle.root, "NexusVehicleAPI", error));
    // A misspelt controller is reported as that, and not as a missing one.
    NX_TRY(nx_check_schemas(model, error));
    NX_TRY(complete_flight_stack(model, launch, error));
    for (size_t i = 0; i < launch->set.count; i++)
        NX_TRY(apply_set(model, launch->set.items[i], error));
    return nx_check_properties(model, error);
}
