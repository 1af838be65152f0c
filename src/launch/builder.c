#include "launch/builder.h"

#include "backends/cpu/cpu.h"
#include "components/controller/playback.h"
#include "core/listener.h"
#include "core/wiring.h"
#include "launch/attributes/agreement.h"
#include "launch/attributes/patterns.h"
#include "launch/attributes/timed_changes.h"
#include "launch/attributes/variations.h"
#include "launch/declared_parts.h"
#include "launch/overrides.h"
#include "launch/parts/making.h"
#include "launch/parts/plant_parts.h"
#include "launch/parts/scene_parts.h"
#include "launch/parts/start.h"
#include "launch/parts/task_parts.h"
#include "launch/plan_home.h"
#include "launch/readers/controls_file.h"
#include "launch/registry/registry.h"
#include "launch/scenario/watch.h"
#include "launch/settings.h"
#include "peers/inputs.h"

static nx_status add_playback(const nx_builder *b) {
    const nx_recording file = b->built->recording;
    if (b->launch->max_steps < 0 && file.time_ns[file.rows - 1] / b->built->assembly->tick_ns > INT32_MAX)
        return nx_fail(b->error, NX_INVALID,
                       "%s: its last row, at t = %g, lies past the longest run; give t in seconds "
                       "from the start of the flight",
                       b->launch->controls, 1e-9 * (double)file.time_ns[file.rows - 1]);
    return nx_add_wanted(b,
                         (nx_wanted_part){&nx_playback, b->model->vehicle.root, .key_folder = "vehicle/controllers",
                                          "Controller", &b->built->recording},
                         NULL);
}

static nx_status add_flight_stack(const nx_builder *b) {
    NX_TRY(nx_add_declared_flight_stack(b));
    // Played commands may be meant to leave it on the ground, or to let it fall.
    NX_TRY(b->launch->controls
               ? add_playback(b)
               : nx_check_lift(&b->built->vehicle, &b->built->scene, nx_total_lift(&b->built->vehicle), b->error));
    nx_assembly *assembly = b->built->assembly;
    for (size_t i = 0; i < assembly->part_count; i++)
        if (assembly->parts[i]->declared.component->peer)
            NX_TRY(nx_add_peer_inputs(assembly, assembly->parts[i], b->error));
    return NX_OK;
}

static nx_status give_worlds_their_own(nx_model *model, const nx_launch *launch, nx_built *built, nx_error *error) {
    nx_texts at, vary, live;
    NX_TRY(nx_expand_patterns(model, "--at", launch->at, &at, error));
    NX_TRY(nx_expand_patterns(model, "--vary", launch->vary, &vary, error));
    NX_TRY(nx_expand_patterns(model, "live", launch->live, &live, error));
    NX_TRY(nx_apply_timed_changes(model, built, at, error));
    for (size_t i = 0; i < vary.count; i++)
        NX_TRY(nx_apply_variation(model, built, vary.items[i], error));
    NX_TRY(nx_randomise(model, built, launch->randomise, error));
    for (size_t i = 0; i < live.count; i++)
        NX_TRY(nx_make_live(model, built, live.items[i], error));
    return nx_check_agreement(built, error);
}

nx_status nx_build_vehicle(nx_arena *arena, nx_model *model, const nx_launch *given, nx_built *built, nx_error *error) {
    const nx_launch own = nx_with_task_defaults(given), *launch = &own;
    NX_TRY(nx_make_registry(arena, launch, model, error));
    NX_TRY(nx_apply_overrides(model, launch, error));
    NX_TRY(nx_prepare_autopilot(model, launch, error));
    nx_controls_file controls = {0};
    if (launch->controls)
        NX_TRY(nx_read_controls_file(arena, launch->controls, &controls, error));
    built->recording = (nx_recording){controls.rows, controls.channels, controls.time_ns, controls.commands};
    NX_TRY(nx_move_origin(model, launch, controls.has_origin ? &controls.origin : NULL, &built->scene.origin_moved,
                          error));
    NX_TRY(nx_new_assembly(arena, launch->seed, nx_tick_ns(launch), launch->substeps, &built->assembly, error));
    const nx_builder b = {model, launch, built, arena, error};
    NX_TRY(nx_add_scene(&b));
    NX_TRY(nx_add_plant(&b));
    return nx_add_declared_hardware(&b);
}

nx_status nx_build_rest(nx_arena *arena, nx_model *model, const nx_launch *given, nx_built *built, nx_error *error) {
    const nx_launch own = nx_with_task_defaults(given), *launch = &own;
    nx_variant scalar;
    NX_TRY(nx_cpu_variant(1, &scalar, error));
    NX_TRY(add_flight_stack(&(nx_builder){model, launch, built, arena, error}));
    NX_TRY(nx_add_watch(&(nx_builder){model, launch, built, arena, error}));
    NX_TRY(give_worlds_their_own(model, launch, built, error));
    NX_TRY(nx_settle_features(&(nx_builder){model, launch, built, arena, error}));
    NX_TRY(nx_finish_plant(&(nx_builder){model, launch, built, arena, error}));
    NX_TRY(nx_wire(built->assembly, error));
    NX_TRY(nx_tell_writers(built->assembly, launch->maker, error));
    NX_TRY(nx_lay_out(built->assembly, scalar, &built->ring, error));
    return nx_put_at_start(built, (int32_t)launch->first_episode, error);
}

nx_status nx_build_ring(nx_arena *arena, nx_model *model, const nx_launch *launch, nx_built *built, nx_error *error) {
    NX_TRY(nx_build_vehicle(arena, model, launch, built, error));
    return nx_build_rest(arena, model, launch, built, error);
}
