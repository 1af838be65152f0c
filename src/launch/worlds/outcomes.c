// Reading a run: its figures, how each world ended, and live values.
#include "launch/worlds/outcomes.h"

#include "core/float_mode.h"
#include "core/wiring.h"

#include <nexus/signals.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GATHERED_VALUES = 1 << 18 }; // at a time

static double per(double amount, double seconds) { return seconds > 0 ? amount / seconds : 0; }

const void *nx_guidance_value(const nx_built *built, const char *name) {
    const nx_attribute *attribute =
        built->guidance ? nx_find_attribute(built->guidance->declared.component, name) : NULL;
    return attribute ? nx_attribute_home(built->assembly, built->guidance, attribute) : NULL;
}

static size_t waypoint_count(const nx_built *built) {
    const nx_points *waypoints = nx_guidance_value(built, "nexus:waypoints");
    return waypoints ? waypoints->count : 0;
}

static const nx_planner *planner_of(const nx_built *built) {
    return built->guidance ? built->guidance->declared.component->planner : NULL;
}

static size_t plan_items(const nx_built *built) {
    return planner_of(built) ? planner_of(built)->item_count(built->guidance->instance.bytes) : 0;
}

static bool hovers(const nx_built *built) {
    return nx_guidance_value(built, "nexus:waypoints") && !waypoint_count(built) && !planner_of(built);
}

// One that repeats has no end, and hovering is no mission.
static bool has_mission(const nx_built *built) {
    const bool *repeats = nx_guidance_value(built, "nexus:repeat");
    return (waypoint_count(built) || plan_items(built)) && !(repeats && *repeats);
}

static double span(const nx_vehicle *vehicle) {
    double reach = 0;
    for (size_t i = 0; i < vehicle->rotor_count; i++)
        reach = fmax(reach, hypot(vehicle->rotors[i].position[0], vehicle->rotors[i].position[1]));
    return 2 * reach;
}

nx_stats nx_run_stats(const nx_run *run) {
    const nx_vehicle *vehicle = &run->built.vehicle;
    const nx_loop *loop = &run->loop;
    double tick = 1e-9 * (double)run->built.assembly->tick_ns, wall = run->pace.wall;
    double full_rtf = per((double)run->pace.ticks * tick, wall);
    return (nx_stats){
        .control_steps = loop->tick,
        .worlds = (int64_t)loop->worlds,
        .first_world = run->first_world,
        .flying = loop->done ? 0 : loop->flying,
        .world_ticks = loop->world_ticks,
        .sim_seconds = (double)(loop->tick * run->built.assembly->tick_ns) / 1e9,
        .wall_seconds = wall,
        .rtf = run->pace.ticks > NX_WARM_UP_TICKS
                   ? per((double)(run->pace.ticks - NX_WARM_UP_TICKS) * tick, wall - run->pace.warm_up)
                   : full_rtf,
        .full_rtf = full_rtf,
        .world_ticks_per_s = per((double)run->pace.world_ticks, wall),
        .device = run->device,
        .backend = loop->backend->name,
        .lanes = loop->backend->lanes,
        .threads = loop->backend->threads,
        .waypoint_count = waypoint_count(&run->built),
        .plan_items = plan_items(&run->built),
        .mass = vehicle->mass,
        .span = span(vehicle),
        .thrust_to_weight = nx_total_lift(vehicle) / (vehicle->mass * nx_gravity_size(&run->built.scene)),
        .has_mission = has_mission(&run->built),
        .by_autopilot = planner_of(&run->built) != NULL,
        .hovers = hovers(&run->built),
        .stopped = atomic_load(&run->loop.stopped),
    };
}

const char *nx_ending_name(nx_ending ending) {
    static const char *const names[NX_ENDINGS] = {"flying", "finished", "crashed", "diverged", "stalled", "escaped"};
    return (unsigned)ending < NX_ENDINGS ? names[ending] : "unknown";
}

const nx_address *nx_run_ports(const nx_run *run, size_t *count) {
    *count = run->outside.services.port_count;
    return run->outside.services.ports;
}

const nx_artifact *nx_run_artifacts(const nx_run *run, size_t *count) {
    *count = run->outside.services.artifact_count;
    return run->outside.services.artifacts;
}

const nx_figure *nx_run_figures(const nx_run *run, size_t *count) {
    *count = run->outside.services.figure_count;
    return run->outside.services.figures;
}

void *nx_run_link(nx_run *run, const char *name) {
    return nx_find_link(&(nx_context){.services = &run->outside.services}, name);
}

// Hands each world's slots of the span to `read`.
static nx_status read_worlds(nx_run *run, nx_span span, nx_world_reader *read, void *context, nx_error *error) {
    if (span.first_world > run->loop.worlds || span.worlds > run->loop.worlds - span.first_world)
        return nx_fail(error, NX_INVALID, "world %zu: the run has only %zu; count them from 0",
                       span.first_world + span.worlds - 1, run->loop.worlds);
    size_t end = span.first_world + span.worlds, most = GATHERED_VALUES / span.count;
    uint32_t *values = calloc(span.worlds < most ? span.worlds + 1 : most, span.count * sizeof *values);
    nx_status status = values ? NX_OK : nx_out_of_memory(error);
    nx_float_mode mode = nx_enter_float_mode();
    for (; span.first_world < end && status == NX_OK; span.first_world += span.worlds) {
        span.worlds = end - span.first_world < most ? end - span.first_world : most;
        status = run->loop.backend->gather(run->loop.backend, span, values, error);
        for (size_t i = 0; i < span.worlds && status == NX_OK; i++)
            read(run, span.first_world + i, values + i * span.count, context);
    }
    nx_leave_float_mode(mode);
    free(values);
    return status;
}

nx_status nx_read_whole_worlds(nx_run *run, size_t first, size_t count, nx_world_reader *read, void *context,
                               nx_error *error) {
    return read_worlds(run, (nx_span){0, run->built.ring.layout.stored_count, first, count}, read, context, error);
}

// A host stage that ends the run finishes every world that still flies.
static nx_ending ending_of(const nx_run *run, uint32_t stored) {
    return stored == NX_FLYING && run->loop.done ? NX_FINISHED : stored < NX_ENDINGS ? (nx_ending)stored : NX_DIVERGED;
}

nx_outcome nx_outcome_of(nx_run *run, const uint32_t *stored) {
    const nx_built *built = &run->built;
    nx_assembly *assembly = built->assembly;
    nx_show_world(&built->ring, stored);
    const nx_world *world = nx_port_value(assembly, built->contact, "world");
    const nx_pose_twist *pose = nx_port_value(assembly, built->base_pose, "pose");
    const nx_int *reached = built->guidance ? nx_port_value(assembly, built->guidance, "reached") : NULL;
    nx_real impact_speed = *(const nx_real *)nx_port_value(assembly, built->contact, "impact_speed");
    nx_real crash_speed = *(const nx_real *)nx_port_value(assembly, built->contact, "crash_speed");
    const nx_int *hardest = nx_port_value(assembly, built->contact, "impact_limb");
    size_t limb = hardest && (size_t)*hardest < built->airframe.limb_count ? (size_t)*hardest : 0;
    nx_vec3 place = ((const nx_motion *)nx_port_value(assembly, built->motions[limb], "motion"))->position;
    return (nx_outcome){
        .ending = ending_of(run, (uint32_t)world->ending),
        .ticks = world->tick,
        .reached = reached ? *reached : 0,
        .position = {pose->position.x, pose->position.y, pose->position.z},
        .impact_speed = impact_speed,
        .struck = world->ending == NX_CRASHED && impact_speed <= crash_speed,
        .limb = limb ? built->airframe.bodies[built->airframe.limbs[limb].body].prim->path : NULL,
        .limb_position = {place.x, place.y, place.z},
        .hash = nx_state_hash(&built->ring, stored),
    };
}

static void read_outcome(nx_run *run, size_t world, const uint32_t *stored, void *next) {
    (void)world;
    *(*(nx_outcome **)next)++ = nx_outcome_of(run, stored);
}

nx_status nx_run_outcomes(nx_run *run, size_t first, size_t count, nx_outcome *outcomes, nx_error *error) {
    return nx_read_whole_worlds(run, first, count, read_outcome, &outcomes, error);
}

typedef struct tally {
    int64_t *counts;
    size_t *first;
} tally;

static void count_ending(nx_run *run, size_t world, const uint32_t *stored, void *context) {
    const tally *so_far = context;
    nx_ending ending = ending_of(run, *stored);
    if (so_far->counts[ending]++ == 0)
        so_far->first[ending] = world;
}

nx_status nx_run_endings(nx_run *run, int64_t counts[NX_ENDINGS], size_t first[NX_ENDINGS], nx_error *error) {
    const nx_layout *layout = &run->built.ring.layout;
    memset(counts, 0, NX_ENDINGS * sizeof *counts);
    memset(first, 0, NX_ENDINGS * sizeof *first);
    nx_span endings = {nx_stored_index(layout, NX_WORLD_SLOT(layout, ending)), 1, 0, run->loop.worlds};
    return read_worlds(run, endings, count_ending, &(tally){counts, first}, error);
}
