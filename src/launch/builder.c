#include "launch/builder.h"

#include "backends/cpu/cpu.h"
#include "components/controller/playback.h"
#include "core/listener.h"
#include "core/wiring.h"
#include "launch/attributes.h"
#include "launch/controls_file.h"
#include "launch/flight_stack.h"
#include "launch/making.h"
#include "launch/overrides.h"
#include "launch/plan_home.h"
#include "launch/registry.h"
#include "launch/settings.h"
#include "launch/start.h"
#include "launch/variations.h"
#include "peers/inputs.h"
#include "physics/parts.h"

#include <string.h>

typedef struct builder {
    nx_model *model;
    const nx_launch *launch;
    nx_built *built;
    nx_arena *arena;
    nx_error *error;
} builder;

// All that differs from one part to the next.
typedef struct request {
    const nx_component *component;
    const nx_prim *prim;
    bool from_prim;         // its attributes and connections are the prim's
    const nx_body *body;    // its site, or null
    const char *key_folder; // its histories' key is this, then `key_name` or the prim's name; null for none
    const char *key_name;
    const void *context;
    const nx_frame *mount; // a sensor's
    const nx_request *made_from;
    const char *origin;
} request;

static nx_status make_key(const builder *b, request asked, const char **key) {
    const char *name = asked.key_name ? asked.key_name : asked.prim->name;
    char *made = nx_arena_format(b->arena, "%s/%s", asked.key_folder, name + (name[0] == '/'));
    if (!made)
        return nx_out_of_memory(b->error);
    for (char *letter = made; *letter && asked.component->role == NX_ROLE_SENSOR; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter = (char)(*letter - 'A' + 'a');
    *key = made;
    return NX_OK;
}

static nx_build build_of(const builder *b, request asked) {
    nx_built *built = b->built;
    const nx_body *first_rotor = asked.body ? built->airframe.bodies + nx_first_rotor(&built->airframe) : NULL;
    double tick = (double)built->assembly->tick_ns / 1e9;
    return (nx_build){
        .prim = asked.prim->path,
        .tick_ns = built->assembly->tick_ns,
        .max_steps = b->launch->max_steps,
        .tick = tick,
        .substep = tick / built->assembly->substeps,
        .vehicle = &built->vehicle,
        .scene = &built->scene,
        .site = asked.mount,
        .rotor = asked.body && asked.body->motor ? &built->vehicle.rotors[asked.body - first_rotor] : NULL,
        .error = b->error,
    };
}

static nx_status add(const builder *b, request asked, const nx_part **added) {
    nx_built *built = b->built;
    nx_assembly *assembly = built->assembly;
    size_t body = asked.body ? (size_t)(asked.body - built->airframe.bodies) : 0;
    nx_declaration declared = {.component = asked.component,
                               .prim = asked.prim->path,
                               .site = asked.body ? asked.body->prim->path : NULL,
                               .preferred = asked.body && body == 0};
    if (asked.made_from) {
        declared.made = (void *)asked.context;
        declared.origin = asked.origin;
        declared.values = asked.made_from->values;
        declared.value_count = asked.made_from->value_count;
    }
    if (asked.key_folder)
        NX_TRY(make_key(b, asked, &declared.key));
    if (asked.from_prim)
        NX_TRY(nx_read_connections(b->arena, asked.prim, &declared, b->error));
    nx_part *part;
    NX_TRY(nx_add_part(assembly, declared, &part, b->error));
    if (asked.from_prim)
        NX_TRY(nx_read_attributes(assembly, part, asked.prim, b->error));
    if (added)
        *added = part;
    nx_build build = build_of(b, asked);
    build.context = asked.context ? asked.context : asked.body;
    build.attributes = assembly->area + part->attributes.first;
    return asked.component->build ? asked.component->build(part->instance.bytes, &build) : NX_OK;
}

// ---- The scene ----

static bool authors_gravity(const nx_prim *prim) {
    for (size_t i = 0; i < nx_gravity_part.attribute_count; i++) {
        const nx_property *property = nx_find_property(prim, nx_gravity_part.attributes[i].name);
        if (property && property->authored)
            return nx_declares(prim, &nx_gravity_part);
    }
    return false;
}

// The scene's own PhysicsScene speaks first, then any other in the scene, then the vehicle's.
static nx_status add_gravity(const builder *b, const nx_prim *prim) {
    const nx_usd_stage *stages[] = {&b->model->scene, &b->model->vehicle}, *stage = stages[0];
    for (size_t s = 0; s < NX_COUNT(stages); s++)
        for (size_t i = 0; i < stages[s]->prim_count && !authors_gravity(prim); i++)
            if (authors_gravity(stages[s]->prims[i]))
                stage = stages[s], prim = stage->prims[i];
    b->built->gravity_scale = stage->metres_per_unit;
    nx_gravity_context context = {stage->metres_per_unit, stage->y_up, b->built->scene.gravity};
    return add(b, (request){&nx_gravity_part, prim, true, .context = &context}, NULL);
}

static nx_status add_scene(const builder *b) {
    const nx_usd_stage *stage = &b->model->scene;
    const nx_prim *found = NULL;
    for (size_t i = 0; i < stage->prim_count; i++) {
        if (!nx_declares(stage->prims[i], &nx_scene_part))
            continue;
        if (found)
            return nx_fail(b->error, NX_INVALID, "%s: %s has NexusSceneAPI too; keep it on one of them",
                           stage->prims[i]->path, found->path);
        found = stage->prims[i];
    }
    if (!found)
        return nx_fail(b->error, NX_INVALID,
                       "%s: the scene does not say where it is; give it a PhysicsScene prim with NexusSceneAPI and a "
                       "nexus:geodeticOrigin",
                       stage->file);
    const nx_part *part;
    NX_TRY(add(b, (request){.component = &nx_scene_part, found, true}, &part));
    b->built->environment = (const nx_environment *)(b->built->assembly->area + part->attributes.first);
    b->built->scene.origin = nx_scene_origin(part->instance.bytes);
    return add_gravity(b, found);
}

// ---- The plant ----

static nx_status read_vehicle(const builder *b) {
    nx_built *built = b->built;
    const nx_part *part;
    NX_TRY(add(b, (request){.component = &nx_vehicle_part, b->model->vehicle.root, true}, &part));
    NX_TRY(nx_read_airframe(b->model, nx_is_forward_left_up(part->instance.bytes), &built->airframe, b->error));
    built->vehicle.prim = b->model->vehicle.root->path;
    nx_weigh(&built->airframe, &built->vehicle);
    nx_choose_start(&built->airframe, b->launch->start, &built->vehicle);
    return NX_OK;
}

static nx_status add_masses(const builder *b) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_body *end = airframe->bodies + airframe->body_count;
    for (const nx_body *body = airframe->bodies; body < end; body++)
        NX_TRY(add(b, (request){&nx_body_part, body->prim, .body = body}, NULL));
    NX_TRY(add(b, (request){.component = &nx_mass_part, airframe->bodies[0].prim}, NULL));
    for (const nx_body *rotor = airframe->bodies + nx_first_rotor(airframe); rotor < end; rotor++)
        NX_TRY(add(b, (request){&nx_hub_part, rotor->prim, .body = rotor}, NULL));
    return NX_OK;
}

static nx_status add_step(const builder *b) {
    nx_built *built = b->built;
    const nx_prim *base = built->airframe.bodies[0].prim;
    NX_TRY(add(b, (request){.component = &nx_clear_part, base}, NULL));
    NX_TRY(add(b, (request){.component = &nx_kick_part, base}, &built->motion));
    NX_TRY(add(b, (request){&nx_contact_part, base, .context = &built->airframe}, &built->contact));
    return add(b, (request){.component = &nx_drift_part, base}, NULL);
}

static nx_status add_poses(const builder *b) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_body *base = airframe->bodies, *end = base + airframe->body_count;
    for (const nx_body *body = base; body < end; body++)
        NX_TRY(add(b,
                   (request){body->motor ? &nx_rotor_pose_part : &nx_pose_part, body->prim, .body = body,
                             "vehicle/body", body->label},
                   body == base ? &b->built->base_pose : NULL));
    bool taken = false; // the free joint's customary label
    for (const nx_body *rotor = base + nx_first_rotor(airframe); rotor < end; rotor++) {
        NX_TRY(add(b,
                   (request){&nx_rotor_joint_part, rotor->joint, .body = rotor, "vehicle/joints", rotor->joint_label},
                   NULL));
        taken |= strcmp(rotor->joint_label, "joint_1") == 0;
    }
    return add(
        b, (request){&nx_free_joint_part, base->prim, .body = base, "vehicle/joints", taken ? "free-joint" : "joint_1"},
        NULL);
}

// ---- Declared components ----

static const nx_body *rotor_of(const nx_airframe *airframe, const nx_prim *prim) {
    for (size_t i = nx_first_rotor(airframe); i < airframe->body_count; i++)
        if (airframe->bodies[i].prim == prim || airframe->bodies[i].motor == prim)
            return &airframe->bodies[i];
    return NULL;
}

// Puts the descriptor that the launch's maker makes for the prim in place of its row.
static nx_status make(const builder *b, request *asked, nx_request *made_from) {
    static const char *const key_folders[NX_ROLES] = {[NX_ROLE_COMMAND] = "vehicle/commands",
                                                      [NX_ROLE_FORCE] = "vehicle/forces",
                                                      [NX_ROLE_ACTUATOR] = "vehicle/actuators"};
    const nx_prim *body = asked->prim;
    while (body && !nx_has_schema(body, "PhysicsRigidBodyAPI"))
        body = body->parent;
    nx_build build = build_of(b, *asked);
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
    if (key_folders[role])
        asked->key_folder = key_folders[role];
    else if (role != NX_ROLE_SENSOR)
        asked->key_name = made.component->name;
    return NX_OK;
}

static nx_status add_declared(const builder *b, const nx_component *component, const nx_prim *prim) {
    static const char *const key_folders[NX_ROLES] = {[NX_ROLE_SENSOR] = "vehicle/sensors",
                                                      [NX_ROLE_ESTIMATOR] = "vehicle/estimators",
                                                      [NX_ROLE_GUIDANCE] = "guidance",
                                                      [NX_ROLE_CONTROLLER] = "vehicle/controllers"};
    nx_frame site;
    request asked = {component, prim, true, rotor_of(&b->built->airframe, prim),
                     .key_folder = key_folders[component->role]};
    if (component->on_rotor && !asked.body)
        return nx_fail(b->error, NX_INVALID, "%s: its %s belongs to no rotor of %s; move it there, or deactivate it",
                       prim->path, component->name, b->built->vehicle.prim);
    if (component->role == NX_ROLE_SENSOR) {
        NX_TRY(nx_airframe_site(&b->built->airframe, prim, &site, b->error));
        asked.mount = &site;
    }
    nx_request made_from;
    if (nx_as_unmade(component))
        NX_TRY(make(b, &asked, &made_from));
    return add(b, asked, component->role == NX_ROLE_GUIDANCE ? &b->built->guidance : NULL);
}

static nx_status add_role(const builder *b, nx_role role) {
    const nx_usd_stage *stage = &b->model->vehicle;
    const nx_prim *first = NULL;
    for (size_t p = 0; p < stage->prim_count; p++) {
        for (size_t i = 0; i < b->model->registry->count; i++) {
            if (b->model->registry->rows[i]->role != role || !nx_declares(stage->prims[p], b->model->registry->rows[i]))
                continue;
            if (first && (role == NX_ROLE_GUIDANCE || role == NX_ROLE_CONTROLLER))
                return nx_fail(
                    b->error, NX_INVALID, "%s: %s fills the same role, and a vehicle has one %s; deactivate one",
                    stage->prims[p]->path, first->path, role == NX_ROLE_GUIDANCE ? "guidance" : "controller");
            first = stage->prims[p];
            NX_TRY(add_declared(b, b->model->registry->rows[i], first));
        }
    }
    return NX_OK;
}

// Whether a made component reads the estimate shows only after the estimators' turn.
static nx_status add_missed_estimator(const builder *b) {
    const nx_assembly *assembly = b->built->assembly;
    bool missed = nx_is_missed(assembly, "estimate");
    for (size_t i = 0; i < assembly->part_count; i++)
        missed &= assembly->parts[i]->declared.component->role != NX_ROLE_ESTIMATOR;
    if (!missed || b->launch->estimator)
        return NX_OK;
    NX_TRY(nx_ensure_estimator(b->model, b->error));
    return add_role(b, NX_ROLE_ESTIMATOR);
}

static nx_status add_playback(const builder *b, nx_controls_file file) {
    if (b->launch->max_steps < 0 && file.time_ns[file.rows - 1] / b->built->assembly->tick_ns > INT32_MAX)
        return nx_fail(b->error, NX_INVALID,
                       "%s: its last row, at t = %g, lies past the longest run; give t in seconds "
                       "from the start of the flight",
                       b->launch->controls, 1e-9 * (double)file.time_ns[file.rows - 1]);
    if (file.commands[0] >= 100)
        nx_tell(b->launch->listener,
                "%s: u0 starts at %g, and commands are clamped to 0..1; if those are pulse widths "
                "or speeds, scale them",
                b->launch->controls, file.commands[0]);
    nx_recording *recording = &b->built->recording;
    *recording = (nx_recording){file.rows, file.channels, file.time_ns, file.commands};
    return add(
        b,
        (request){&nx_playback, b->model->vehicle.root, .key_folder = "vehicle/controllers", "Controller", recording},
        NULL);
}

static nx_status add_parts(const builder *b, nx_controls_file controls) {
    static const nx_role declared_roles[] = {NX_ROLE_COMMAND,   NX_ROLE_FORCE,    NX_ROLE_ACTUATOR,   NX_ROLE_SENSOR,
                                             NX_ROLE_ESTIMATOR, NX_ROLE_GUIDANCE, NX_ROLE_CONTROLLER, NX_ROLE_PEER};
    NX_TRY(add_scene(b));
    NX_TRY(read_vehicle(b));
    NX_TRY(add_masses(b));
    NX_TRY(add_step(b));
    NX_TRY(add_poses(b));
    for (size_t i = 0; i < NX_COUNT(declared_roles); i++)
        NX_TRY(add_role(b, declared_roles[i]));
    NX_TRY(add_missed_estimator(b));
    // Played commands may be meant to leave it on the ground, or to let it fall.
    NX_TRY(b->launch->controls
               ? add_playback(b, controls)
               : nx_check_lift(&b->built->vehicle, &b->built->scene, nx_total_lift(&b->built->vehicle), b->error));
    nx_assembly *assembly = b->built->assembly;
    for (size_t i = 0; i < assembly->part_count; i++)
        if (assembly->parts[i]->declared.component->peer)
            NX_TRY(nx_add_peer_inputs(assembly, assembly->parts[i], b->error));
    return NX_OK;
}

nx_status nx_build_ring(nx_arena *arena, nx_model *model, const nx_launch *launch, nx_built *built, nx_error *error) {
    nx_variant scalar;
    NX_TRY(nx_cpu_variant(1, &scalar, error));
    NX_TRY(nx_make_registry(arena, launch, model, error));
    NX_TRY(nx_apply_overrides(model, launch, error));
    nx_controls_file controls = {0};
    if (launch->controls)
        NX_TRY(nx_read_controls_file(arena, launch->controls, &controls, error));
    NX_TRY(nx_move_origin(model, launch, controls.has_origin ? &controls.origin : NULL, &built->scene.origin_moved,
                          error));
    NX_TRY(nx_new_assembly(arena, launch->seed, nx_tick_ns(launch), launch->substeps, &built->assembly, error));
    NX_TRY(add_parts(&(builder){model, launch, built, arena, error}, controls));
    for (size_t i = 0; i < launch->vary.count; i++)
        NX_TRY(nx_apply_variation(model, built, launch->vary.items[i], error));
    for (size_t i = 0; i < launch->live.count; i++)
        NX_TRY(nx_make_live(model, built, launch->live.items[i], error));
    NX_TRY(nx_wire(built->assembly, error));
    NX_TRY(nx_tell_writers(built->assembly, launch->maker, error));
    NX_TRY(nx_lay_out(built->assembly, scalar, &built->ring, error));
    return nx_put_at_start(built, (int32_t)launch->first_episode, error);
}
