#include "launch/flight_stack.h"

#include "core/assembly.h"
#include "launch/attributes/typos.h"
#include "launch/parts/actuator_parts.h"
#include "launch/parts/controllers.h"
#include "launch/readers/name_list.h"
#include "launch/registry/installed.h"
#include "model/prim_values.h"

#include <string.h>

static const nx_component *component_in_role(const nx_model *model, const nx_prim *prim, nx_role role) {
    for (size_t i = 0; i < model->registry->count; i++)
        if (model->registry->rows[i]->role == role && nx_declares(prim, model->registry->rows[i]))
            return model->registry->rows[i];
    return NULL;
}

static const nx_prims NONE = {0};

// Here and below, prims among `spared` do not count.
static nx_prim *first_in_role_but(const nx_model *model, nx_role role, nx_prims spared) {
    for (size_t i = 0; i < model->vehicle.prim_count; i++)
        if (component_in_role(model, model->vehicle.prims[i], role) && !nx_is_among(spared, model->vehicle.prims[i]))
            return model->vehicle.prims[i];
    return NULL;
}

static nx_prim *first_in_role(const nx_model *model, nx_role role) { return first_in_role_but(model, role, NONE); }

static nx_prim *first_declaring(const nx_model *model, const nx_component *component, nx_prims spared) {
    for (size_t i = 0; i < model->vehicle.prim_count && component; i++)
        if (nx_declares(model->vehicle.prims[i], component) && !nx_is_among(spared, model->vehicle.prims[i]))
            return model->vehicle.prims[i];
    return NULL;
}

static const nx_component *peer_named(const nx_model *model, const char *name) {
    return name ? nx_find_named(model->registry, NX_ROLE_PEER, name) : NULL;
}

// Takes a component off a prim, with those of its properties that nothing left there has.
static void undeclare(const nx_model *model, nx_prim *prim, const nx_component *component) {
    size_t kept = 0;
    for (size_t i = 0; i < prim->schema_count; i++)
        if (strcmp(prim->schemas[i], component->schema) != 0)
            prim->schemas[kept++] = prim->schemas[i];
    prim->schema_count = kept;
    kept = 0;
    for (size_t i = 0; i < prim->property_count; i++) {
        const char *name = prim->properties[i].name;
        bool its_own = nx_find_attribute(component, name) || nx_has_relationship(component, name) ||
                       nx_described_property(component, name);
        if (!its_own || nx_declared_property(model->registry, prim, name) ||
            nx_declared_attribute(model->registry, prim, name) || nx_is_relationship(model->registry, prim, name))
            prim->properties[kept++] = prim->properties[i];
    }
    prim->property_count = kept;
}

static void drop(const nx_model *model, const nx_component *component, nx_prims spared) {
    for (nx_prim *prim; (prim = first_declaring(model, component, spared)) && nx_has_schema(prim, component->schema);)
        undeclare(model, prim, component);
}

// Each component of the role goes unless it is `kept`, and so does a peer that only those talk to.
static void drop_role(const nx_model *model, nx_role role, const nx_component *kept, nx_prims spared) {
    const nx_component *kept_peer = kept ? peer_named(model, kept->talks_to) : NULL;
    for (size_t i = 0; i < model->registry->count; i++) {
        const nx_component *row = model->registry->rows[i], *peer = peer_named(model, row->talks_to);
        if (row->role != role || row == kept)
            continue;
        drop(model, row, spared);
        if (peer != kept_peer)
            drop(model, peer, NONE);
    }
}

// On the Scope `name` under the vehicle's root, which it adds if there is none.
static nx_status declare(nx_model *model, const nx_component *component, const char *name, nx_prim **prim,
                         nx_error *error) {
    const char *path = nx_arena_format(&model->arena, "%s/%s", model->vehicle.root->path, name);
    *prim = path ? nx_find_prim(&model->vehicle, path) : NULL;
    if (!*prim)
        *prim = nx_add_scope(model, name);
    return *prim ? nx_apply_schema(model, *prim, component->schema, error) : nx_out_of_memory(error);
}

static nx_status ensure_role(nx_model *model, const nx_component *fallback, const char *name, nx_prim **prim,
                             nx_error *error) {
    *prim = first_in_role(model, fallback->role);
    return *prim ? NX_OK : declare(model, fallback, name, prim, error);
}

nx_status nx_ensure_estimator(nx_model *model, nx_error *error) {
    nx_prim *prim;
    return ensure_role(model, nx_find_schema(model->registry, "NexusGroundTruthAPI"), "Estimator", &prim, error);
}

// The peer px4_sitl goes on the Scope Px4Sitl.
nx_status nx_ensure_peer(nx_model *model, const nx_component *wanting, const char *name, nx_error *error) {
    const nx_component *peer = peer_named(model, name);
    if (!peer)
        return nx_fail(error, NX_NOT_FOUND, "%s: it needs the peer %s, which the registry lacks; give that a row",
                       wanting->schema, name);
    char *scope = nx_arena_format(&model->arena, "%s", name), *end = scope;
    if (!scope)
        return nx_out_of_memory(error);
    for (const char *letter = name; *letter; letter++) {
        bool capital = (letter == name || letter[-1] == '_') && *letter >= 'a' && *letter <= 'z';
        if (*letter != '_')
            *end++ = (char)(capital ? *letter - 'a' + 'A' : *letter);
    }
    *end = '\0';
    nx_prim *prim;
    return first_declaring(model, peer, NONE) ? NX_OK : declare(model, peer, scope, &prim, error);
}

// The prim keeps what both have, such as waypoints. A geofence is never dropped unasked.
static nx_status swap_guidance(nx_model *model, nx_prim *prim, const nx_component *wanted, nx_error *error) {
    const nx_component *declared = component_in_role(model, prim, NX_ROLE_GUIDANCE);
    if (declared->planner && !wanted->planner && *nx_prim_text(prim, declared->planner->attribute, ""))
        return nx_fail(error, NX_INVALID,
                       "%s.%s: only an autopilot flies one; keep it as the controller, or "
                       "deactivate this prim",
                       prim->path, declared->planner->attribute);
    bool fenced = nx_find_property(prim, "nexus:fenceMin") || nx_find_property(prim, "nexus:fenceMax");
    if (fenced && !nx_find_attribute(wanted, "nexus:fenceMin"))
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: the guidance %s has no geofence; keep a built-in controller, or drop nexus:fenceMin and "
                       "nexus:fenceMax",
                       prim->path, wanted->name);
    NX_TRY(nx_apply_schema(model, prim, wanted->schema, error));
    undeclare(model, prim, declared);
    return NX_OK;
}

// A guidance of --guidance that can have a geofence takes over the file's, with its waypoints and geofence.
static nx_status hand_on_mission(nx_model *model, const char *name, nx_error *error) {
    const nx_component *chosen = name ? nx_find_named(model->registry, NX_ROLE_GUIDANCE, name) : NULL;
    nx_prim *prim = first_in_role(model, NX_ROLE_GUIDANCE);
    if (!chosen || !prim || !nx_find_attribute(chosen, "nexus:fenceMin") || first_declaring(model, chosen, NONE) ||
        component_in_role(model, prim, NX_ROLE_GUIDANCE)->planner)
        return NX_OK;
    return swap_guidance(model, prim, chosen, error);
}

// `flag` is the role's name, and `scope` that of the prim for one that the file does not declare.
static nx_status replace_in_role(nx_model *model, nx_role role, const char *flag, const char *scope, const char *name,
                                 nx_prims spared, nx_error *error) {
    if (!name)
        return NX_OK;
    const nx_component *chosen = nx_find_named(model->registry, role, name);
    if (!chosen && (role == NX_ROLE_CONTROLLER || strcmp(name, "none") != 0)) {
        char names[256];
        nx_list_names(model->registry, role, names, sizeof names);
        return nx_fail(error, NX_NOT_FOUND, "--%s %s: there is no such %s; give one of: %s", flag, name, flag, names);
    }
    bool declared = first_declaring(model, chosen, spared) != NULL;
    drop_role(model, role, chosen, spared);
    if (declared || !chosen)
        return NX_OK;
    nx_prim *prim;
    NX_TRY(declare(model, chosen, scope, &prim, error));
    return chosen->talks_to ? nx_ensure_peer(model, chosen, chosen->talks_to, error) : NX_OK;
}

// A guidance that was declared for another controller hands its waypoints on to this one's.
static nx_status ensure_guidance(nx_model *model, const nx_component *controller, nx_prim **prim, nx_error *error) {
    const nx_component *wanted = nx_find_schema(model->registry, controller->guidance);
    if (!wanted)
        return nx_fail(error, NX_NOT_FOUND, "%s: it needs the guidance %s, which the registry lacks; give that a row",
                       controller->schema, controller->guidance);
    NX_TRY(ensure_role(model, wanted, "Guidance", prim, error));
    const nx_component *declared = component_in_role(model, *prim, NX_ROLE_GUIDANCE);
    bool another_controllers = false;
    for (size_t i = 0; i < model->registry->count && declared != wanted; i++) {
        const char *schema = model->registry->rows[i]->guidance;
        another_controllers |= schema && strcmp(schema, declared->schema) == 0;
    }
    // Any controller that takes a setpoint flies any guidance that writes one.
    bool fits = nx_find_port(declared, "setpoint") && nx_takes_connection(controller, "setpoint");
    bool to_autopilot = wanted->planner && nx_find_port(declared, "reference");
    return (another_controllers && !fits) || to_autopilot ? swap_guidance(model, *prim, wanted, error) : NX_OK;
}

// It replaces the mission that the file gave.
static nx_status give_plan(nx_model *model, nx_prim *guidance, const char *path, nx_error *error) {
    const nx_planner *planner = component_in_role(model, guidance, NX_ROLE_GUIDANCE)->planner;
    if (!planner)
        return nx_fail(error, NX_INVALID,
                       "--plan: only an autopilot flies one; add --controller px4, or use --waypoint");
    if (nx_find_property(guidance, "nexus:waypoints"))
        NX_TRY(nx_put_numbers(model, guidance, "nexus:waypoints", "double3[]", &(double){0}, 0, error));
    if (nx_find_property(guidance, "nexus:repeat"))
        NX_TRY(nx_put_numbers(model, guidance, "nexus:repeat", "bool", &(double){0}, 1, error));
    return nx_put_texts(model, guidance, planner->attribute, "string", NX_VALUE_TEXTS, &path, 1, error);
}

static nx_status give_mission(nx_model *model, const nx_launch *launch, const nx_component *controller,
                              nx_error *error) {
    // An autopilot can do without: a person or a script then flies it.
    bool needs_one = !launch->guidance && nx_takes_connection(controller, "setpoint");
    if (!launch->waypoint_count && !launch->plan && !launch->repeat && !needs_one &&
        !first_in_role(model, NX_ROLE_GUIDANCE))
        return NX_OK;
    nx_prim *prim = first_in_role(model, NX_ROLE_GUIDANCE);
    if (controller->guidance && !launch->guidance)
        NX_TRY(ensure_guidance(model, controller, &prim, error));
    if (!prim)
        return nx_fail(error, NX_INVALID,
                       "%s: no guidance goes with this controller; declare one, or give it no mission",
                       controller->schema);
    if ((launch->waypoint_count || launch->repeat) && !nx_declared_attribute(model->registry, prim, "nexus:waypoints"))
        return nx_fail(error, NX_INVALID, "%s: this guidance takes no waypoints; drop them, or give --guidance mission",
                       prim->path);
    if (launch->plan)
        NX_TRY(give_plan(model, prim, launch->plan, error));
    if (launch->waypoint_count)
        NX_TRY(nx_put_numbers(model, prim, "nexus:waypoints", "double3[]", launch->waypoints[0],
                              3 * launch->waypoint_count, error));
    return launch->repeat ? nx_put_numbers(model, prim, "nexus:repeat", "bool", &(double){1}, 1, error) : NX_OK;
}

static nx_status no_controller(const nx_model *model, nx_error *error) {
    const nx_prim *scope = nx_scope_of_unknown_schema(model);
    if (scope)
        return nx_fail(error, NX_INVALID,
                       "%s: the vehicle declares no controller, unless it is this prim's %s, which nothing "
                       "installed defines; install that schema's package, or add --controller pid",
                       scope->path, nx_unknown_schema_on(model, scope));
    return nx_fail(error, NX_INVALID,
                   "%s: the vehicle declares no controller; add --controller pid or --controller px4, or play motor "
                   "commands with --controls",
                   model->vehicle.file);
}

static nx_status replace_controller(nx_model *model, const char *name, nx_prims side, nx_error *error) {
    const nx_component *chosen = name ? nx_find_named(model->registry, NX_ROLE_CONTROLLER, name) : NULL;
    if (chosen && strcmp(chosen->schema, NX_GIMBAL_SCHEMA) == 0)
        return nx_fail(error, NX_INVALID,
                       "--controller %s: it flies no vehicle; declare it in the file, and give pid or px4", name);
    const char *scope = "Controller";
    for (size_t i = 0; i < side.count; i++)
        if (strcmp(side.items[i]->name, "Controller") == 0)
            scope = "FlightController";
    return replace_in_role(model, NX_ROLE_CONTROLLER, "controller", scope, name, side, error);
}

// A task takes the guidance's place.
static nx_status choose_task(nx_model *model, const nx_launch *launch, nx_error *error) {
    NX_TRY(replace_in_role(model, NX_ROLE_TASK, "task", "Task", launch->task, NONE, error));
    const nx_prim *task = first_in_role(model, NX_ROLE_TASK);
    if (!task)
        return NX_OK;
    bool guided = launch->guidance && strcmp(launch->guidance, "none") != 0;
    if (guided || launch->waypoint_count || launch->plan || launch->repeat)
        return nx_fail(error, NX_INVALID,
                       "%s: a task sets its own goals; drop the guidance and the mission, or give --task none",
                       task->path);
    drop_role(model, NX_ROLE_GUIDANCE, NULL, NONE);
    return launch->estimator ? NX_OK : nx_ensure_estimator(model, error);
}

static nx_status choose_controller(nx_model *model, const nx_launch *launch, const nx_controllers *declared,
                                   nx_error *error) {
    NX_TRY(replace_controller(model, launch->controller, declared->side, error));
    NX_TRY(nx_check_controllers(model, declared, error));
    NX_TRY(hand_on_mission(model, launch->guidance, error));
    NX_TRY(replace_in_role(model, NX_ROLE_GUIDANCE, "guidance", "Guidance", launch->guidance, NONE, error));
    nx_prim *prim = first_in_role_but(model, NX_ROLE_CONTROLLER, declared->side);
    if (!prim)
        return no_controller(model, error);
    NX_TRY(nx_connect_controls(model, declared, prim, launch->controller != NULL, error));
    const nx_component *controller = component_in_role(model, prim, NX_ROLE_CONTROLLER);
    const nx_prim *guided = first_in_role(model, NX_ROLE_GUIDANCE);
    if (launch->guidance && guided && controller->talks_to &&
        nx_find_port(component_in_role(model, guided, NX_ROLE_GUIDANCE), "reference"))
        return nx_fail(error, NX_INVALID,
                       "--guidance %s: the controller %s follows no reference; add --controller pid, nmpc or mpc",
                       launch->guidance, controller->name);
    bool needs_estimate = nx_takes_connection(controller, "estimate") ||
                          (guided && launch->guidance &&
                           nx_takes_connection(component_in_role(model, guided, NX_ROLE_GUIDANCE), "estimate"));
    if (needs_estimate && !launch->estimator)
        NX_TRY(nx_ensure_estimator(model, error));
    return first_in_role(model, NX_ROLE_TASK) ? NX_OK : give_mission(model, launch, controller, error);
}

static nx_status replace_renderer(nx_model *model, const char *name, nx_error *error) {
    const nx_component *chosen = NULL;
    char names[256] = "builtin";
    for (size_t i = 0; i < model->registry->count; i++) {
        const nx_component *row = model->registry->rows[i];
        if (!row->peer || row->peer->clock != NX_ON_REQUEST || !strstr(row->schema, "RendererAPI"))
            continue;
        nx_list_name(names, sizeof names, row->name);
        if (strcmp(row->name, name) == 0)
            chosen = row;
        else
            drop(model, row, NONE);
    }
    if (!chosen && strcmp(name, "builtin") != 0)
        return nx_fail(error, NX_NOT_FOUND,
                       "--renderer %s: there is no such renderer; give one of: %s. docs/render-link.md tells how "
                       "another, such as Isaac Sim, joins",
                       name, names);
    return chosen ? nx_ensure_peer(model, chosen, name, error) : NX_OK;
}

nx_status nx_complete_flight_stack(nx_model *model, const nx_launch *launch, nx_error *error) {
    NX_TRY(launch->renderer ? replace_renderer(model, launch->renderer, error) : NX_OK);
    NX_TRY(nx_complete_actuators(model, error));
    NX_TRY(replace_in_role(model, NX_ROLE_ESTIMATOR, "estimator", "Estimator", launch->estimator, NONE, error));
    NX_TRY(choose_task(model, launch, error));
    nx_controllers declared;
    NX_TRY(nx_find_controllers(model, &declared, error));
    if (launch->controls) {
        drop_role(model, NX_ROLE_CONTROLLER, NULL, declared.side);
        drop_role(model, NX_ROLE_GUIDANCE, NULL, NONE);
        NX_TRY(nx_connect_controls(model, &declared, model->vehicle.root, true, error)); // the playback's prim
    } else {
        NX_TRY(choose_controller(model, launch, &declared, error));
    }
    for (size_t i = 0; i < model->registry->count; i++) {
        const nx_component *row = model->registry->rows[i];
        if (row->required && first_declaring(model, row, NONE))
            NX_TRY(nx_ensure_peer(model, row, row->required, error));
    }
    return NX_OK;
}
