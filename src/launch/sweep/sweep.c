// A sweep from its start or from where it stopped: chunks fly while the one before is written.
#include "core/listener.h"
#include "launch/registry/plugin.h"
#include "launch/scenario/packed.h"
#include "launch/scenario/settling.h"
#include "launch/sweep/ledger.h"
#include "launch/sweep/report.h"
#include "system/thread.h"

#include <nexus/sweep.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { LARGEST_CHUNK = 1 << 24 };

typedef struct sweep {
    nx_arena arena;
    nx_sweep_options options;
    nx_ledger *ledger;
    nx_flyer *flyer;
} sweep;

// ---- Setting up ----

// A model file loads no plugin, so those that the user's own vehicle has loaded are named.
static nx_status name_plugins(nx_arena *arena, const nx_run *run, nx_texts *libraries, nx_error *error) {
    const nx_assembly *assembly = run->built.assembly;
    const char **paths = NX_NEW(arena, const char *, libraries->count + assembly->part_count);
    if (!paths)
        return nx_out_of_memory(error);
    size_t count = 0;
    for (; count < libraries->count; count++)
        paths[count] = libraries->items[count];
    for (size_t i = 0; i < assembly->part_count; i++) {
        const char *path = nx_plugin_of(assembly->parts[i]->declared.component);
        for (size_t known = 0; path && known < count; known++)
            path = strcmp(basename(path), basename(paths[known])) == 0 ? NULL : path;
        if (path)
            paths[count++] = path;
    }
    *libraries = (nx_texts){paths, count};
    return NX_OK;
}

// The sweep flies the folder's copies, so a file that is saved meanwhile changes nothing.
static nx_status fill_folder(sweep *self, nx_arena *brief, nx_launch *launch, nx_error *error) {
    nx_scenario_facts facts;
    nx_run *run;
    NX_TRY(nx_scenario_check(launch, &facts, error));
    if (!launch->worlds && !(launch->run_dir && nx_holds(launch->run_dir, NX_SWEEP_FILE))) {
        if (facts.grid_size < 2)
            return nx_fail(error, NX_INVALID, "--worlds: it is missing; say how many flights, such as --worlds 10000");
        launch->worlds = facts.grid_size;
    }
    NX_TRY(nx_build_scenario(brief, launch, &run, error));
    NX_TRY(name_plugins(&self->arena, run, &launch->libraries, error));
    NX_TRY(nx_claim_ledger(&self->arena, launch->run_dir, &self->ledger, error));
    const char *folder = self->ledger->folder;
    return (nx_holds(folder, NX_SWEEP_FILE) ? nx_expect_packed : nx_pack)(run, launch, folder, error);
}

static nx_status take_folder(sweep *self, nx_launch *launch, nx_error *error) {
    if (!launch->scenario) {
        if (!launch->run_dir || !nx_holds(launch->run_dir, NX_SWEEP_FILE))
            return nx_fail(error, NX_NOT_FOUND, "%s: it holds no sweep; name a scenario's file, or a sweep's folder",
                           launch->run_dir ? launch->run_dir : "--run-dir");
        return nx_claim_ledger(&self->arena, launch->run_dir, &self->ledger, error);
    }
    nx_arena brief = {0};
    nx_status status = fill_folder(self, &brief, launch, error);
    nx_arena_free(&brief);
    return status;
}

static nx_status check_worlds(int64_t worlds, int64_t least, nx_error *error) {
    return worlds >= least && worlds <= INT32_MAX
               ? NX_OK
               : nx_fail(error, NX_INVALID, "--worlds: %" PRId64 " is out of range; give 1 to %d", worlds, INT32_MAX);
}

static nx_status set_up(sweep *self, nx_launch own, nx_error *error) {
    NX_TRY(check_worlds(own.worlds, 0, error));
    if (self->options.chunk < 0 || self->options.chunk > LARGEST_CHUNK)
        return nx_fail(error, NX_INVALID, "--chunk: it is out of range; give 1 to %d", LARGEST_CHUNK);
    NX_TRY(take_folder(self, &own, error));
    const char *folder = self->ledger->folder;
    nx_launch launch;
    NX_TRY(nx_unpack(&self->arena, folder, &own, &launch, error));
    NX_TRY(nx_open_flyer(&self->arena, &launch, &self->flyer, error));
    int64_t worlds = 0;
    if (nx_holds(folder, NX_SWEEP_FILE))
        NX_TRY(nx_expect_same_flyer(&self->arena, folder, self->flyer, true, &worlds, error));
    worlds = own.worlds ? own.worlds : worlds;
    NX_TRY(worlds < 1 ? NX_OK : nx_fill_grids(&worlds, self->flyer->facts.grid_size, NULL, error));
    NX_TRY(check_worlds(worlds, 1, error));
    return nx_open_table(&self->arena, self->ledger, self->flyer, worlds, error);
}

// ---- Flying ----

typedef struct writer {
    const sweep *sweep;
    const nx_chunk *chunk; // null while it is idle
    pthread_t thread;
    nx_error error;
} writer;

static void *write_chunk(void *argument) {
    writer *self = argument;
    self->error.status = nx_add_chunk(self->sweep->ledger, self->chunk, self->sweep->flyer->cores, &self->error);
    return NULL;
}

static nx_status await(writer *self, nx_error *error) {
    if (self->chunk)
        pthread_join(self->thread, NULL);
    self->chunk = NULL;
    return self->error.status == NX_OK ? NX_OK : nx_fail(error, self->error.status, "%s", self->error.message);
}

static void tell_progress(const sweep *self, int64_t flown) {
    if (self->options.progress)
        self->options.progress(self->options.self, flown, self->ledger->worlds);
}

static size_t choose_chunk(const sweep *self, bool on_gpu, int cores, int64_t left) {
    size_t most = self->options.chunk ? (size_t)self->options.chunk
                  : on_gpu            ? nx_chunk_for_gpu(self->flyer)
                                      : nx_chunk_for_cores(self->flyer, cores);
    return most < (size_t)left ? most : (size_t)left;
}

static nx_status fly_chunks(sweep *self, writer *behind, nx_error *error) {
    int64_t next = nx_counted(&self->ledger->tally), end = self->ledger->worlds;
    size_t most = choose_chunk(self, nx_would_use_gpu(self->flyer, end - next), self->flyer->cores, end - next);
    nx_chunk *chunks = NX_NEW(&self->arena, nx_chunk, 2);
    NX_TRY(chunks ? NX_OK : nx_out_of_memory(error));
    for (int i = 0; i < 2; i++)
        NX_TRY(nx_make_chunk(&self->arena, &self->flyer->columns, most, &chunks[i], error));
    for (int turn = 0; next < end; turn = !turn) {
        nx_chunk *chunk = &chunks[turn];
        chunk->first = next;
        chunk->count = (size_t)(end - next) < most ? (size_t)(end - next) : most;
        NX_TRY(nx_fly_chunk(self->flyer, chunk, error));
        NX_TRY(await(behind, error));
        behind->chunk = chunk;
        if (nx_start_thread(&behind->thread, write_chunk, behind, error) != NX_OK) {
            behind->chunk = NULL;
            return NX_SYSTEM;
        }
        tell_progress(self, next += (int64_t)chunk->count);
    }
    nx_let_go(self->flyer); // closing a GPU takes as long as writing the last chunk
    return NX_OK;
}

static nx_status fly_here(sweep *self, nx_error *error) {
    writer behind = {.sweep = self};
    nx_status status = fly_chunks(self, &behind, error);
    NX_TRY(await(&behind, error));
    return self->flyer->stopped ? NX_OK : status;
}

static nx_status fly_elsewhere(sweep *self, nx_error *error) {
    const nx_launch *launch = &self->flyer->launch;
    nx_sweep_work work = {self->ledger->folder, launch->libraries, nx_counted(&self->ledger->tally),
                          self->ledger->worlds, 0};
    bool on_gpu = launch->device == NX_DEVICE_CUDA && !self->flyer->facts.has_peer;
    work.worlds_a_job = (int64_t)choose_chunk(self, on_gpu, 1, work.end - work.first);
    while (work.first < work.end) {
        const char *text = "";
        size_t size = 0;
        NX_TRY(self->options.next_rows(self->options.self, &work, &text, &size, error));
        NX_TRY(nx_add_text(self->ledger, text, size, error));
        tell_progress(self, work.first = nx_counted(&self->ledger->tally));
    }
    return NX_OK;
}

static nx_status run(sweep *self, const nx_launch *launch, nx_sweep_result *result, nx_error *error) {
    double began = nx_wall_seconds();
    if (launch->size != sizeof *launch)
        return nx_fail(error, NX_INVALID, "nx_launch: it has another size; start from nx_scenario_launch()");
    NX_TRY(set_up(self, *launch, error));
    nx_ledger *ledger = self->ledger;
    const nx_tally *tally = &ledger->tally;
    (void)snprintf(result->folder, sizeof result->folder, "%s", ledger->folder);
    result->worlds = ledger->worlds;
    result->resumed = nx_counted(tally);
    if (!launch->run_dir) // so that a kill leaves word of it
        nx_tell(launch->listener, "sweeping into %s", ledger->folder);
    if (result->resumed < result->worlds)
        NX_TRY((self->options.next_rows ? fly_elsewhere : fly_here)(self, error));
    result->stopped = nx_counted(tally) < result->worlds;
    NX_TRY(result->stopped ? NX_OK : nx_close_table(ledger, error));
    nx_rate rate = nx_failure_rate(tally->counts[NX_FAILED], nx_judged(tally));
    memcpy(result->counts, tally->counts, sizeof result->counts);
    result->rate = rate.rate;
    bool is_biased = nx_counted(tally) % self->flyer->facts.grid_size; // stopped within a grid
    result->low = is_biased ? NAN : rate.low;
    result->high = is_biased || !nx_judged(tally) ? NAN : nx_failure_rate(nx_not_passed(tally), nx_counted(tally)).high;
    result->flying_seconds = self->flyer->stats.wall_seconds;
    nx_findings findings = {self->flyer, tally, nx_rank_factors(&self->arena, tally), result};
    NX_TRY(findings.factors ? nx_write_report(&findings, error) : nx_out_of_memory(error));
    result->wall_seconds = nx_wall_seconds() - began;
    return nx_sum_up(&findings, result->summary, sizeof result->summary, error);
}

nx_status nx_sweep(const nx_launch *launch, const nx_sweep_options *options, nx_sweep_result *result, nx_error *error) {
    sweep self = {.options = options ? *options : (nx_sweep_options){0}};
    *result = (nx_sweep_result){0};
    nx_status status = run(&self, launch, result, error);
    nx_arena_free(&self.arena);
    return status;
}

// ---- For another machine's sweep ----

static nx_status fly_rows(nx_arena *arena, const char *folder, const nx_launch *own, char **text, size_t *size,
                          nx_error *error) {
    nx_launch launch;
    nx_flyer *flyer;
    nx_chunk chunk;
    int64_t worlds;
    NX_TRY(nx_unpack(arena, folder, own, &launch, error));
    NX_TRY(check_worlds(own->worlds, 1, error));
    NX_TRY(nx_open_flyer(arena, &launch, &flyer, error));
    NX_TRY(nx_expect_same_flyer(arena, folder, flyer, false, &worlds, error));
    NX_TRY(nx_make_chunk(arena, &flyer->columns, (size_t)own->worlds, &chunk, error));
    chunk.first = own->first_world;
    NX_TRY(nx_fly_chunk(flyer, &chunk, error));
    if (!(*text = malloc(chunk.count * nx_longest_row(&flyer->columns))))
        return nx_out_of_memory(error);
    *size = (size_t)(nx_spell_rows(*text, &flyer->columns, &chunk, 0, chunk.count) - *text);
    return NX_OK;
}

nx_status nx_sweep_rows(const char *folder, const nx_launch *own, char **text, size_t *size, nx_error *error) {
    nx_arena arena = {0};
    *text = NULL;
    nx_status status = fly_rows(&arena, folder, own, text, size, error);
    nx_arena_free(&arena);
    return status;
}
