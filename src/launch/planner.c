// A planner's model: a bare run, built from its parent's model file.
#include "backends/cpu/cpu.h"
#include "core/wiring.h"
#include "launch/declared_parts.h"
#include "launch/parts/making.h"
#include "launch/parts/plant_parts.h"
#include "launch/parts/scene_parts.h"
#include "launch/parts/start.h"
#include "launch/registry/registry.h"
#include "launch/run_state.h"
#include "physics/planned.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

extern const nx_component nx_external_controller, nx_ground_truth;

enum { MOST_WORLDS = 1 << 24 };
#define LONGEST_SUBSTEP 0.025 // s

// ---- What a planner is not told ----

static const char *const UNKNOWN[] = {"nexus:wind", "nexus:gust", "nexus:turbulence", "nexus:radius",
                                      "nexus:efficiency"};

static void forget(nx_assembly *assembly, const nx_part *part, const nx_attribute *attribute) {
    float *values = nx_attribute_home(assembly, part, attribute);
    for (int i = 0; i < (attribute->type == NX_FLOAT3 ? 3 : 1); i++)
        values[i] = (float)attribute->fallback[i];
}

// A user's component may give those names another meaning.
static bool is_shipped(const nx_component *component) {
    return component->schema && nx_find_schema(&nx_shipped, component->schema) == component;
}

// A delay counts substeps, and the model's are longer.
static void amend(const nx_built *built, const nx_part *part) {
    const nx_component *component = part->declared.component;
    nx_assembly *own = built->assembly;
    if (!is_shipped(component) && component->role != NX_ROLE_SCENE)
        return;
    for (size_t i = 0; i < NX_COUNT(UNKNOWN); i++)
        if (nx_find_attribute(component, UNKNOWN[i]))
            forget(own, part, nx_find_attribute(component, UNKNOWN[i]));
    const nx_attribute *delay = nx_find_attribute(component, "newton:delaySteps");
    if (!delay)
        return;
    const nx_assembly *parent = built->parent->assembly;
    int *steps = nx_attribute_home(own, part, delay);
    double scale = (double)parent->tick_ns / parent->substeps * own->substeps / (double)own->tick_ns;
    *steps = (int)fmin(round(*steps * scale), delay->high);
}

// ---- Its parts ----

static bool writes_controls(const nx_planner_request *request) {
    bool any = false;
    for (size_t i = 0; i < request->part_count; i++) {
        const nx_port *port = nx_find_port(request->parts[i], "controls");
        any |= port && port->kind == NX_PORT_OUTPUT;
    }
    return any;
}

static nx_status add_own(const nx_builder *b, const nx_component *component, const nx_prim *prim, const void *context) {
    return nx_add_wanted(b, (nx_wanted_part){component, prim, true, .key_folder = "planner", component->name, context},
                         NULL);
}

// The model has one writer of each of the flight stack's signals, wherever the vehicle's connections point.
static void drop_outward_connections(nx_assembly *assembly) {
    for (size_t i = 0; i < assembly->part_count; i++) {
        nx_declaration *declared = &assembly->parts[i]->declared;
        nx_connection *kept = (nx_connection *)declared->connections;
        size_t count = declared->connection_count;
        declared->connection_count = 0;
        for (const nx_connection *each = kept; count--; each++)
            if (strcmp(each->signal, "controls") != 0 && strcmp(each->signal, "estimate") != 0 &&
                strcmp(each->signal, "setpoint") != 0)
                kept[declared->connection_count++] = *each;
    }
}

static nx_status add_parts(const nx_builder *b, const nx_prim *prim, const nx_planner_request *request) {
    NX_TRY(nx_add_scene(b));
    NX_TRY(nx_add_free_plant(b));
    for (nx_role role = NX_ROLE_COMMAND; role <= NX_ROLE_ACTUATOR; role++)
        NX_TRY(nx_add_declared_role(b, role));
    const nx_component *const fixed[] = {&nx_planner_inputs_part, &nx_disturbance_part, &nx_ground_truth};
    for (size_t i = 0; i < NX_COUNT(fixed); i++)
        NX_TRY(add_own(b, fixed[i], prim, NULL));
    NX_TRY(writes_controls(request) ? NX_OK : add_own(b, &nx_external_controller, prim, NULL));
    for (size_t i = 0; i < request->part_count; i++)
        NX_TRY(add_own(b, request->parts[i], prim, request->context));
    NX_TRY(request->cost ? nx_add_declared_cost(b, prim->path, request->cost) : NX_OK);
    drop_outward_connections(b->built->assembly);
    NX_TRY(nx_settle_features(b));
    return nx_add_air(b);
}

static nx_status check_on_device(const nx_assembly *assembly, const char *planner, nx_error *error) {
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_declaration *declared = &assembly->parts[i]->declared;
        if (nx_has_stage(declared->component, true))
            return nx_fail(error, NX_UNSUPPORTED,
                           "%s: its %s has a host stage, which %s cannot plan with; write it as a device stage",
                           declared->prim, declared->component->name, planner);
    }
    return NX_OK;
}

// ---- The run ----

// While a substep is no longer than a rotor's lag, thrust follows a command by that lag on average.
static int count_substeps(const nx_vehicle *vehicle, double step) {
    double longest = LONGEST_SUBSTEP;
    for (size_t i = 0; i < vehicle->rotor_count; i++)
        longest = fmin(longest, fmax(vehicle->rotors[i].lag, LONGEST_SUBSTEP / 2));
    return (int)fmin(ceil(step / (1.05 * longest)), NX_PLANNER_MOST_SUBSTEPS);
}

static nx_status check_request(const nx_build *build, const nx_planner_request *request, nx_error *error) {
    const nx_airframe *airframe = &build->builder->built->airframe;
    if (request->size != sizeof *request)
        return nx_fail(error, NX_INVALID,
                       "%s: its request's size is not this library's; set it to sizeof(nx_planner_request)",
                       build->prim);
    if (!(request->step >= 1e-4 && request->step <= 1) || request->substeps < 0 ||
        request->substeps > NX_PLANNER_MOST_SUBSTEPS || !request->worlds || request->worlds > MOST_WORLDS)
        return nx_fail(error, NX_INVALID,
                       "%s: its model cannot have a step of %g s, %d substeps and %zu worlds; give 0.0001 to 1 s, at "
                       "most %d substeps, and 1 to %d worlds",
                       build->prim, request->step, request->substeps, request->worlds, NX_PLANNER_MOST_SUBSTEPS,
                       MOST_WORLDS);
    if (build->builder->built->parent)
        return nx_fail(error, NX_UNSUPPORTED, "%s: a part of a planner's model cannot plan too; give it a later role",
                       build->prim);
    if (nx_is_rigid(airframe))
        return NX_OK;
    const nx_prim *loose =
        airframe->tether_count ? airframe->tethers[0].prim : airframe->bodies[airframe->limbs[1].body].prim;
    return nx_fail(error, NX_UNSUPPORTED,
                   "%s: it moves against the airframe, and %s plans for a rigid vehicle; fix it in place, or give "
                   "--controller pid",
                   loose->path, build->prim);
}

static nx_launch launch_of(const nx_build *build, const nx_planner_request *request) {
    const nx_launch *parent = build->builder->launch;
    nx_launch launch = nx_launch_defaults();
    launch.maker = parent->maker;
    launch.seed = parent->seed;
    launch.worlds = (int64_t)request->worlds;
    launch.device = request->device == NX_DEVICE_AUTO ? parent->device : request->device;
    launch.lanes = launch.device == NX_DEVICE_CUDA ? 0 : parent->lanes;
    launch.threads = request->threads ? request->threads : parent->threads;
    launch.dt = request->step;
    launch.substeps = request->substeps ? request->substeps : count_substeps(build->vehicle, request->step);
    return launch;
}

static nx_status build_model(const nx_build *build, const nx_planner_request *request, nx_run *run, nx_error *error) {
    const nx_builder *outer = build->builder;
    const nx_built *parent = outer->built;
    nx_launch launch = launch_of(build, request);
    nx_built *built = &run->built;
    built->parent = parent;
    built->amend = amend;
    built->models = parent->models;
    outer->built->models = built;
    built->airframe = parent->airframe;
    built->vehicle = parent->vehicle;
    built->scene = parent->scene;
    NX_TRY(
        nx_new_assembly(&run->arena, launch.seed, llround(1e9 * launch.dt), launch.substeps, &built->assembly, error));
    memcpy(built->assembly->searches, parent->assembly->searches, sizeof built->assembly->searches);
    built->assembly->search_count = parent->assembly->search_count;
    NX_TRY(add_parts(&(nx_builder){outer->model, &launch, built, &run->arena, error},
                     nx_find_prim(&outer->model->vehicle, build->prim), request));
    NX_TRY(check_on_device(built->assembly, build->prim, error));
    nx_variant scalar;
    NX_TRY(nx_cpu_variant(1, &scalar, error));
    NX_TRY(nx_wire(built->assembly, error));
    NX_TRY(nx_tell_writers(built->assembly, launch.maker, error));
    NX_TRY(nx_lay_out(built->assembly, scalar, &built->ring, error));
    NX_TRY(nx_put_at_rest(built, error));
    return nx_start_bare_run(run, &launch, error);
}

static void release_run(void *run) { nx_run_destroy(run); }
static void release_rollout(void *rollout) { nx_rollout_destroy(rollout); }
static void release_buffer(void *buffer) { nx_buffer_destroy(buffer); }

nx_status nx_planner_model(const nx_build *build, const nx_planner_request *request, nx_run **model, nx_error *error) {
    NX_TRY(check_request(build, request, error));
    nx_run *run = *model = calloc(1, sizeof *run);
    if (!run)
        return nx_out_of_memory(error);
    run->outside.instance_lock = -1;
    NX_TRY(nx_arena_adopt(build->builder->arena, run, release_run, error));
    return build_model(build, request, run, error);
}

size_t nx_recorded_world(const nx_build *build) { return (size_t)build->builder->launch->recorded_world; }

// The parent's arena frees the newest first, so these go before the model does.
static nx_arena *owner_of(const nx_run *model) { return model->built.parent->assembly->arena; }

nx_status nx_planner_rollout(nx_run *model, const nx_rollout_plan *plan, nx_rollout **rollout, nx_error *error) {
    NX_TRY(nx_rollout_create(model, plan, rollout, error));
    return nx_arena_adopt(owner_of(model), *rollout, release_rollout, error);
}

nx_status nx_planner_array(nx_run *model, nx_device device, size_t size, nx_array *array, nx_error *error) {
    nx_buffer *buffer;
    NX_TRY(nx_buffer_create(device, size, &buffer, error));
    *array = nx_buffer_array(buffer);
    if (array->device != NX_DEVICE_CUDA)
        memset(array->values, 0, size);
    return nx_arena_adopt(owner_of(model), buffer, release_buffer, error);
}
