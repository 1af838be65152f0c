#include "launch/sweep/flyer.h"

#include "backends/cpu/pool.h"
#include "backends/cuda/cuda.h"
#include "core/listener.h"
#include "launch/readers/paths.h"
#include "launch/registry/plugin.h"
#include "launch/scenario/flights.h"
#include "launch/scenario/packed.h"
#include "launch/sweep/crew.h"
#include "launch/worlds/episodes.h"
#include "system/numbers.h"
#include "system/sha256.h"

#include <math.h>

enum { READ_AT_ONCE = 1 << 15, MOST_A_CORE = 1 << 13, MOST_ON_A_GPU = 1 << 19, WORTH_A_GPU = 1 << 14 }; // worlds
static const double MOST_BYTES = 1 << 29;
static const double ALONE_SECONDS_A_CORE = 12; // lanes fly that in a second

// ---- Flying ----

static bool wants_stop(void *argument) {
    nx_flyer *self = argument;
    nx_listener listener = self->launch.listener;
    if (listener.wants_stop && listener.wants_stop(listener.self))
        self->stopped = true;
    return self->stopped;
}

static void note(void *argument, const char *line) { nx_tell(((nx_flyer *)argument)->launch.listener, "%s", line); }

static nx_status fly(nx_flyer *self, nx_launch launch, nx_flights **flights, nx_error *error) {
    launch.listener = (nx_listener){launch.first_world == self->speaker ? note : NULL, wants_stop, self};
    launch.run_dir = NULL;
    launch.rtf = 0;
    nx_status status = nx_flights_create(&launch, flights, error);
    if (status == NX_OK)
        status = nx_flights_fly(*flights, error);
    // A signal reaches a peer too, whose end is then no flight's error.
    return wants_stop(self) ? nx_fail(error, NX_SYSTEM, "the sweep: it was stopped; run it again to go on") : status;
}

typedef struct job {
    nx_flyer *flyer;
    nx_chunk *chunk;
} job;

static nx_status fly_alone(void *argument, size_t row, nx_error *error) {
    const job *self = argument;
    nx_launch launch = self->flyer->launch;
    launch.worlds = 1;
    launch.first_world = self->chunk->first + (int64_t)row;
    launch.device = NX_DEVICE_CPU;
    launch.lanes = 0;
    nx_flights *flights = NULL;
    float *cells = self->chunk->cells + row * self->flyer->columns.width;
    nx_status status = fly(self->flyer, launch, &flights, error);
    if (status == NX_OK)
        status = nx_flights_read(flights, 0, 1, &self->chunk->flights[row], cells, error);
    nx_flights_destroy(flights);
    return status;
}

static nx_status read_slice(void *argument, size_t slice, nx_error *error) {
    const job *self = argument;
    size_t first = slice * READ_AT_ONCE, left = self->chunk->count - first;
    return nx_flights_read(self->flyer->last, first, left < READ_AT_ONCE ? left : READ_AT_ONCE,
                           self->chunk->flights + first, self->chunk->cells + first * self->flyer->columns.width,
                           error);
}

void nx_let_go(nx_flyer *flyer) {
    nx_flights_destroy(flyer->last);
    flyer->last = NULL;
}

static void release(void *flyer) { nx_let_go(flyer); }

static nx_status fly_together(nx_flyer *self, nx_chunk *chunk, nx_error *error) {
    nx_launch launch = self->launch;
    launch.worlds = (int64_t)chunk->count;
    launch.first_world = chunk->first;
    launch.device = self->last ? NX_DEVICE_CUDA : launch.device;
    nx_flights *flights = NULL;
    nx_status status = fly(self, launch, &flights, error);
    nx_let_go(self);
    self->last = flights;
    NX_TRY(status);
    double before = self->stats.wall_seconds;
    self->stats = nx_run_stats(nx_flights_run(flights));
    self->stats.wall_seconds += before;
    pthread_mutex_t gathering = PTHREAD_MUTEX_INITIALIZER;
    flights->gathering = &gathering;
    status = nx_share_work(read_slice, &(job){self, chunk}, (chunk->count - 1) / READ_AT_ONCE + 1, self->cores, error);
    flights->gathering = NULL;
    if (self->stats.device != NX_DEVICE_CUDA || self->facts.has_made_part)
        nx_let_go(self);
    return status;
}

nx_status nx_fly_chunk(nx_flyer *flyer, nx_chunk *chunk, nx_error *error) {
    flyer->speaker = flyer->speaker < 0 ? chunk->first : flyer->speaker;
    int threads = flyer->facts.has_made_part ? 1 : flyer->cores;
    return flyer->facts.has_peer ? nx_share_work(fly_alone, &(job){flyer, chunk}, chunk->count, threads, error)
                                 : fly_together(flyer, chunk, error);
}

// ---- Setting up ----

nx_status nx_make_chunk(nx_arena *arena, const nx_columns *columns, size_t most, nx_chunk *chunk, nx_error *error) {
    *chunk = (nx_chunk){0, most, NX_NEW(arena, nx_flight, most), NX_NEW(arena, float, most * columns->width)};
    return chunk->flights && chunk->cells ? NX_OK : nx_out_of_memory(error);
}

static void free_locale(void *locale) { freelocale(locale); }

// It keeps no run, as a maker serves one at a time.
static nx_status copy_columns(nx_arena *arena, nx_flights *flights, nx_columns *columns, nx_error *error) {
    NX_TRY(nx_list_measures(flights, error));
    const nx_measure *listed = nx_flights_measures(flights, &columns->width);
    nx_measure *measures = NX_NEW(arena, nx_measure, columns->width);
    if (!measures || !(columns->plain = nx_plain_locale()))
        return nx_out_of_memory(error);
    NX_TRY(nx_arena_adopt(arena, columns->plain, free_locale, error));
    for (size_t i = 0; i < columns->width; i++) {
        measures[i] = listed[i];
        if (!(measures[i].name = nx_arena_format(arena, "%s", listed[i].name)) ||
            !(measures[i].unit = nx_arena_format(arena, "%s", listed[i].unit)))
            return nx_out_of_memory(error);
    }
    columns->measures = measures;
    columns->varied = flights->varied_count;
    columns->world_bytes = flights->run->built.ring.layout.stored_count * sizeof(uint32_t);
    return NX_OK;
}

nx_status nx_list_columns(nx_arena *arena, const nx_launch *launch, nx_columns *columns, nx_error *error) {
    nx_arena brief = {0};
    nx_flights flights = {.scenario = launch->scenario};
    nx_launch quiet = *launch;
    quiet.listener.note = NULL;
    nx_status status = nx_build_scenario(&brief, &quiet, &flights.run, error);
    if (status == NX_OK)
        status = copy_columns(arena, &flights, columns, error);
    nx_arena_free(&brief);
    return status;
}

static nx_status add_code(json_t *code, const char *name, const char *hash, nx_error *error) {
    json_t *text = json_string(name); // which only serves messages
    return json_object_set_new(code, hash, text ? text : json_string("a file")) == 0 ? NX_OK : nx_out_of_memory(error);
}

static nx_status list_code(nx_arena *brief, nx_launch launch, json_t *code, nx_error *error) {
    nx_run *run;
    launch.listener.note = NULL;
    launch.rtf = 0;
    NX_TRY(nx_build_scenario(brief, &launch, &run, error));
    for (const nx_source *each = run->model.cited; each < run->model.cited + run->model.cited_count; each++)
        NX_TRY(strcmp(each->use, "module") == 0 ? add_code(code, nx_file_name(each->path), each->sha256, error)
                                                : NX_OK);
    const char *last = NULL;
    for (size_t i = 0; i < run->built.assembly->part_count; i++) {
        const char *path = nx_plugin_of(run->built.assembly->parts[i]->declared.component);
        char hash[NX_SHA256_SIZE];
        if (!path || path == last)
            continue;
        NX_TRY(nx_sha256_file(last = path, hash, error));
        NX_TRY(add_code(code, nx_file_name(path), hash, error));
    }
    NX_TRY(nx_first_peer(run->built.assembly) ? nx_prepare_outside(&run->outside, error) : NX_OK); // which follows pins
    const nx_services *services = &run->outside.services;
    for (const nx_fact *each = services->facts; each < services->facts + services->fact_count; each++)
        if (strcmp(each->name, "sha256") == 0 || strcmp(each->name, "digest") == 0)
            NX_TRY(add_code(code, each->peer, each->value, error));
    return NX_OK;
}

nx_status nx_open_flyer(nx_arena *arena, const nx_launch *launch, nx_flyer **flyer, nx_error *error) {
    nx_flyer *self = *flyer = NX_NEW(arena, nx_flyer, 1);
    if (!self)
        return nx_out_of_memory(error);
    NX_TRY(nx_arena_adopt(arena, self, release, error));
    self->launch = *launch;
    self->speaker = -1;
    self->cores = launch->threads ? launch->threads : nx_usable_cores();
    self->launch.worlds = 0; // each chunk has its own
    NX_TRY(nx_scenario_check(&self->launch, &self->facts, error));
    NX_TRY(nx_json_adopt(arena, self->code = json_object(), error));
    nx_arena brief = {0};
    nx_status listed = list_code(&brief, *launch, self->code, error);
    nx_arena_free(&brief);
    NX_TRY(listed);
    NX_TRY(nx_list_columns(arena, launch, &self->columns, error));
    if (self->facts.has_peer)
        return NX_OK;
    nx_chunk first;
    NX_TRY(nx_make_chunk(arena, &self->columns, 1, &first, error));
    double began = nx_wall_seconds();
    NX_TRY(fly_alone(&(job){self, &first}, 0, error));
    self->first_seconds = nx_wall_seconds() - began;
    self->first_hash = first.flights->hash;
    return NX_OK;
}

static size_t within_memory(const nx_flyer *flyer, double worlds) {
    return (size_t)fmax(1, fmin(worlds, MOST_BYTES / (double)flyer->columns.world_bytes));
}

size_t nx_chunk_for_cores(const nx_flyer *flyer, int cores) {
    if (flyer->facts.has_peer)
        return cores > 1 ? 4 * (size_t)cores : 1;
    double each = exp2(round(log2(ALONE_SECONDS_A_CORE / flyer->first_seconds)));
    return within_memory(flyer, cores * fmin(fmax(each, 16), MOST_A_CORE));
}

size_t nx_chunk_for_gpu(const nx_flyer *flyer) { return within_memory(flyer, MOST_ON_A_GPU); }

bool nx_would_use_gpu(const nx_flyer *flyer, int64_t worlds) {
    const nx_launch *launch = &flyer->launch;
    if (flyer->facts.has_peer || launch->device != NX_DEVICE_AUTO)
        return !flyer->facts.has_peer && launch->device == NX_DEVICE_CUDA;
    nx_install install;
    char name[256];
    return worlds >= WORTH_A_GPU && !launch->lanes && !launch->threads && nx_find_install(&install, NULL) == NX_OK &&
           nx_describe_gpu(install.package, name, sizeof name, NULL) == NX_OK;
}
