// A run's life: create, step, finish.
#include "core/float_mode.h"
#include "launch/builder.h"
#include "launch/devices.h"
#include "launch/feed/feed.h"
#include "launch/frames/frames.h"
#include "launch/install.h"
#include "launch/outputs/folders.h"
#include "launch/outputs/world_table.h"
#include "launch/outside.h"
#include "launch/parts/hints.h"
#include "launch/profile/trace_file.h"
#include "launch/receipt/receipt.h"
#include "launch/registry/plugin.h"
#include "launch/rollouts/named_state.h"
#include "launch/run_state.h"
#include "launch/settings.h"
#include "launch/sources.h"
#include "launch/worlds/episodes.h"

#include <nexus/files.h>
#include <nexus/launch_file.h>

#include <errno.h>
#include <math.h>
#include <stdlib.h>

static nx_status start_recording(nx_run *run, const nx_launch *launch, nx_error *error) {
    run->recorder = (nx_recorder){.width = run->built.ring.layout.stored_count, .kept = launch->keep_rows};
    run->recorder.folder = run->folder;
    if (launch->record) {
        NX_TRY(nx_open_history_files(&run->built.ring, &run->histories, run->folder, &run->files, error));
        run->recorder.sink = nx_append_to_files;
        run->recorder.context = run->files;
    }
    NX_TRY(nx_open_recorder(&run->recorder, error));
    run->loop.recorder = &run->recorder;
    return NX_OK;
}

// A folder whose receipt cannot be written is given up, so that the next run may take it.
static nx_status take_folder(nx_run *run, const char *named, nx_error *error) {
    const char *cache_dir = NULL;
    NX_TRY(named ? NX_OK : nx_cache_dir(&run->arena, &cache_dir, error));
    NX_TRY(nx_make_run_folder(&run->arena, named, cache_dir, &run->folder, error));
    if (nx_write_receipt(run, NULL) == NX_OK)
        return NX_OK;
    const char *folder = run->folder;
    run->folder = NULL;
    return nx_give_up_folder(folder, !named, errno, error);
}

// The flights of a scenario or a training only work in theirs, so a cache that takes none does not stop them.
static bool take_temporary_folder(nx_run *run) {
    const char *place = getenv("TMPDIR");
    char *made = nx_arena_format(&run->arena, "%s/nexus-XXXXXX", place && *place ? place : "/tmp");
    if (!made || !mkdtemp(made))
        return false;
    bool taken = take_folder(run, made, NULL) == NX_OK;
    if (!taken)
        (void)nx_remove_all(made);
    return taken;
}

static nx_status open_folder(nx_run *run, const nx_launch *launch, nx_error *error) {
    run->drops_folder = run->blind && !launch->run_dir && !run->feed;
    bool only_works_there = run->drops_folder || (launch->scenario && !launch->run_dir);
    nx_status status = take_folder(run, launch->run_dir, error);
    if (status != NX_OK && !(only_works_there && take_temporary_folder(run)))
        return status;
    return run->built.ring.layout.recorded ? start_recording(run, launch, error) : NX_OK;
}

static double choose_rtf(const nx_built *built, const nx_launch *launch) {
    bool real_time = launch->view;
    for (size_t i = 0; i < built->assembly->part_count; i++) {
        const nx_component *component = built->assembly->parts[i]->declared.component;
        bool is_autopilot = component->role == NX_ROLE_CONTROLLER && component->talks_to;
        real_time |= is_autopilot && !built->guidance && launch->max_steps < 0;
        real_time |= component->peer && component->peer->clock == NX_FREE;
    }
    return launch->rtf == NX_RTF_AUTO ? real_time : launch->rtf;
}

static nx_status watch(void *outside, double wall_seconds, double sim_seconds, nx_error *error) {
    return nx_watch_peers(outside, wall_seconds, sim_seconds, error);
}

static nx_status build(nx_run *run, nx_launch *launch, nx_error *error) {
    run->outside.services.arena = &run->arena;
    run->outside.services.stopped = &run->loop.stopped;
    run->outside.services.listener = launch->listener;
    NX_TRY(nx_load_model(&run->arena, launch, &run->model, &run->sources, error));
    NX_TRY(nx_take_named_files(run, launch, error));
    nx_launch with_plugins = *launch;
    NX_TRY(nx_add_named_plugins(&run->arena, &run->model, &with_plugins, error));
    NX_TRY(nx_build_ring(&run->arena, &run->model, &with_plugins, &run->built, error));
    if (run->blind && !run->built.ring.host_count && !nx_first_peer(run->built.assembly))
        run->built.framer = NULL;
    run->first_world = launch->first_world;
    run->loop.ring = &run->built.ring;
    run->loop.worlds = (size_t)launch->worlds;
    run->pace = (nx_pace){.rtf = choose_rtf(&run->built, launch),
                          .last_tick = launch->max_steps < 0 ? INT32_MAX : launch->max_steps,
                          .listener = launch->listener,
                          .watch = watch,
                          .context = &run->outside,
                          .self_contained =
                              !run->built.ring.host_count && !run->built.framer && !nx_first_peer(run->built.assembly)};
    NX_TRY(nx_gather_outside(run, launch, error));
    return nx_list_histories(run->built.assembly, &run->histories, error);
}

nx_status nx_start_bare_run(nx_run *run, const nx_launch *launch, nx_error *error) {
    run->loop.ring = &run->built.ring;
    run->loop.worlds = (size_t)launch->worlds;
    run->pace = (nx_pace){.last_tick = INT32_MAX, .self_contained = true};
    run->plain = true;
    NX_TRY(nx_list_histories(run->built.assembly, &run->histories, error));
    NX_TRY(nx_open_backend(run, launch, error));
    return nx_loop_start(&run->loop, error);
}

// The folder comes late, so that a launch that is refused leaves none.
static nx_status set_up(nx_run *run, const nx_launch *given, nx_error *error) {
    nx_launch own = *given, *launch = &own;
    NX_TRY(nx_open_feed(run, launch, error));
    NX_TRY(build(run, launch, error));
    NX_TRY(launch->trace ? nx_check_trace_path(launch->trace, error) : NX_OK);
    NX_TRY(nx_open_devices(run, *launch, error));
    NX_TRY(nx_draft_receipt(run, given, launch, error));
    NX_TRY(nx_open_frames(run, launch, error));
    NX_TRY(nx_prepare_outside(&run->outside, error));
    NX_TRY(nx_add_peers_to_receipt(run, launch, error));
    NX_TRY(nx_check_feed(run, error));
    NX_TRY(open_folder(run, launch, error));
    NX_TRY(nx_attach_feed(run, launch, error));
    NX_TRY(launch->record ? nx_record_frames(run, error) : NX_OK);
    NX_TRY(nx_open_profiler(run, given, error)); // whose listener keeps its tables out of the text log
    nx_give_hints(&run->model, &run->built, launch->listener);
    size_t facts = run->outside.services.fact_count;
    NX_TRY(nx_start_outside(&run->outside, run->folder, error));
    NX_TRY(nx_add_peers_to_receipt(run, launch, error));
    if (run->outside.services.fact_count > facts)
        NX_TRY(nx_write_receipt(run, error));
    NX_TRY(nx_begin_feed(run, launch, error));
    if (launch->listener.wants_stop && launch->listener.wants_stop(launch->listener.self))
        nx_run_stop(run);
    NX_TRY(nx_loop_start(&run->loop, error));
    run->started = true;
    return nx_update_feed(run->feed, error);
}

static nx_status set_up_blind(nx_run *run, const nx_launch *given, nx_error *error) {
    run->blind = true;
    return set_up(run, given, error);
}

static nx_status set_up_ring(nx_run *run, const nx_launch *given, nx_error *error) {
    nx_launch launch = *given;
    return build(run, &launch, error);
}

static nx_status set_up_plan(nx_run *run, const nx_launch *given, nx_error *error) {
    nx_launch launch = *given;
    NX_TRY(build(run, &launch, error));
    NX_TRY(nx_open_devices(run, launch, error));
    return nx_draft_receipt(run, given, &launch, error);
}

typedef nx_status set_up_function(nx_run *run, const nx_launch *given, nx_error *error);

// It leaves a run to destroy even after a failure.
static nx_status make(set_up_function *fill, const nx_launch *launch, nx_run **run, nx_error *error) {
    nx_run *made = *run = calloc(1, sizeof *made);
    if (!made)
        return nx_out_of_memory(error);
    made->outside.instance_lock = -1;
    made->loop.callers_mode = nx_enter_float_mode();
    nx_status status = nx_check_launch(launch, error);
    status = status == NX_OK ? fill(made, launch, error) : status;
    nx_leave_float_mode(made->loop.callers_mode);
    return status;
}

static nx_status create(set_up_function *fill, const nx_launch *launch, nx_run **run, nx_error *error) {
    nx_status status = make(fill, launch, run, error);
    if (status != NX_OK) {
        nx_run_destroy(*run);
        *run = NULL;
    }
    return status;
}

nx_status nx_run_create(const nx_launch *launch, nx_run **run, nx_error *error) {
    return create(set_up, launch, run, error);
}

nx_status nx_create_blind_run(const nx_launch *launch, nx_run **run, nx_error *error) {
    return create(set_up_blind, launch, run, error);
}

nx_status nx_build_only(nx_launch launch, nx_run **run, nx_error *error) {
    return make(set_up_ring, &launch, run, error);
}

nx_status nx_plan(const nx_launch *launch, char **json, nx_error *error) {
    *json = NULL;
    nx_run *run;
    NX_TRY(create(set_up_plan, launch, &run, error));
    nx_status status = nx_print_plan(run, json, error);
    nx_run_destroy(run);
    return status;
}

static nx_status finish_recording(nx_run *run, nx_error *error) {
    bool began = run->loop.recorder && run->files;
    nx_status status = began ? nx_drain(run->loop.recorder, error) : NX_OK;
    nx_status closed = nx_close_history_files(run->files, status == NX_OK ? error : NULL);
    run->loop.recorder = NULL;
    run->files = NULL;
    NX_TRY(status);
    NX_TRY(closed);
    return began ? nx_write_world_table(run, error) : NX_OK;
}

nx_status nx_run_finish(nx_run *run, nx_error *error) {
    bool cut_short = run->started && (atomic_load(&run->loop.stopped) || !nx_pace_over(&run->pace, &run->loop));
    run->finished = true;
    nx_close_state(run);
    nx_status status = finish_recording(run, error);
    nx_status framed = nx_close_frames(run, status == NX_OK ? error : NULL);
    status = status == NX_OK ? framed : status;
    nx_status traced = nx_close_profiler(run->profiler, status == NX_OK ? error : NULL);
    status = status == NX_OK ? traced : status;
    nx_status stopped = nx_close_outside(&run->outside, status == NX_OK ? error : NULL);
    status = status == NX_OK ? stopped : status;
    nx_status fed = nx_close_feed(run, status == NX_OK ? error : NULL);
    status = status == NX_OK ? fed : status;
    nx_status closed = nx_close_receipt(run, cut_short, status == NX_OK ? error : NULL);
    return status == NX_OK ? closed : status;
}

void nx_run_destroy(nx_run *run) {
    if (!run)
        return;
    nx_run_finish(run, NULL);
    if (run->drops_folder && run->folder)
        (void)nx_remove_all(run->folder);
    if (run->loop.backend)
        run->loop.backend->destroy(run->loop.backend);
    nx_free_recorder(&run->recorder);
    nx_model_close(&run->model);
    nx_arena_free(&run->arena);
    free(run);
}

// The first call, and every call of a run that is profiled or has peers.
static nx_status advance_with_more(nx_run *run, int64_t ticks, double seconds, nx_error *error) {
    if (!run->outside.attached) {
        double began = nx_wall_seconds();
        NX_TRY(nx_await_peers(&run->outside, error));
        nx_profile_dial_in(run->profiler, began);
    }
    if (!run->outside.attached) // the wait was cut short
        nx_run_stop(run);
    run->plain = !run->profiler && !run->outside.services.member_count;
    nx_tell_stepping(&run->outside, true);
    nx_status status = run->profiler ? nx_profiled_advance(run->profiler, ticks, seconds, error)
                                     : nx_pace_advance(&run->pace, &run->loop, ticks, seconds, error);
    nx_tell_stepping(&run->outside, false);
    return status;
}

nx_status nx_run_advance(nx_run *run, int64_t ticks, double seconds, nx_error *error) {
    if (nx_run_over(run))
        return NX_OK;
    run->loop.callers_mode = nx_enter_float_mode();
    nx_status status = run->plain ? nx_pace_advance(&run->pace, &run->loop, ticks, seconds, error)
                                  : advance_with_more(run, ticks, seconds, error);
    nx_leave_float_mode(run->loop.callers_mode);
    run->finished = status != NX_OK;
    return status;
}

nx_status nx_run_step(nx_run *run, int64_t ticks, nx_error *error) {
    if (ticks < 0)
        return nx_fail(error, NX_INVALID, "nx_run_step: %lld ticks is no count; give 0 or more", (long long)ticks);
    return nx_run_advance(run, ticks, INFINITY, error);
}
nx_status nx_run_fly(nx_run *run, double seconds, nx_error *error) {
    if (!(seconds >= 0))
        return nx_fail(error, NX_INVALID, "nx_run_fly: %g s is no duration; give 0 or more, or INFINITY", seconds);
    return nx_run_advance(run, INT64_MAX, seconds, error);
}
bool nx_run_over(const nx_run *run) { return run->finished || nx_pace_over(&run->pace, &run->loop); }
void nx_run_stop(nx_run *run) { atomic_store(&run->loop.stopped, true); }
const char *nx_run_folder(const nx_run *run) { return run->folder; }
const char *nx_run_receipt(const nx_run *run) { return run->receipt; }
