// One flight again, alone and recorded, from what a folder holds.
#include "launch/outputs/folders.h"
#include "launch/receipt/old_receipt.h"
#include "launch/scenario/flights.h"
#include "launch/scenario/packed.h"
#include "launch/sweep/ledger.h"
#include "launch/sweep/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct replay {
    nx_arena arena;
    const char *folder;
    nx_launch launch;
    nx_scenario_facts facts;
    nx_columns columns, then_columns; // PX4 leaves out what varied of another controller
    bool is_altered;                  // by another controller
    bool has_hash;
    const char *release; // of the nexus that flew it then
    nx_row then;         // with no cells where the folder has no table
    float *cells;
    nx_replay_result *result;
} replay;

// ---- What flew then ----

static nx_status recall_row(replay *self, int64_t world, nx_error *error) {
    json_t *record;
    NX_TRY(
        nx_read_record(&self->arena, self->folder, NX_SWEEP_FILE, "table_version", NX_TABLE_VERSION, &record, error));
    if (world < 0)
        return nx_fail(error, NX_INVALID, "--world: it is missing; take a flight's number from the sweep's report");
    int64_t worlds = json_integer_value(json_object_get(record, "worlds"));
    if (world >= worlds)
        return nx_fail(error, NX_NOT_FOUND,
                       "--world %" PRId64 ": the sweep has worlds 0 to %" PRId64 "; name one of those", world,
                       worlds - 1);
    if (!(self->then.cells = NX_NEW(&self->arena, float, self->then_columns.width)))
        return nx_out_of_memory(error);
    self->has_hash = true;
    self->release = nx_release_of_row(record, world);
    return nx_find_row(self->folder, &self->then_columns, world, &self->then, error);
}

static nx_status recall_receipt(replay *self, int64_t world, nx_error *error) {
    json_t *receipt;
    NX_TRY(nx_read_record(&self->arena, self->folder, NX_RECEIPT_FILE, "receipt_version", NX_RECEIPT_VERSION, &receipt,
                          error));
    const json_t *result = json_object_get(receipt, "result");
    self->then.world = json_integer_value(json_object_get(json_object_get(receipt, "launch"), "first_world"));
    self->then.flight.hash = strtoull(nx_json_text(result, "hash"), NULL, 16);
    self->release = nx_json_text(receipt, "version");
    self->has_hash = json_is_false(json_object_get(result, "cut_short"));
    if (world < 0 || world == self->then.world)
        return NX_OK;
    return nx_fail(error, NX_INVALID, "--world %" PRId64 ": %s holds world %" PRId64 " alone; leave --world out", world,
                   self->folder, self->then.world);
}

static nx_status set_up(replay *self, int64_t world, const nx_launch *own, nx_error *error) {
    nx_launch *launch = &self->launch;
    NX_TRY(nx_unpack(&self->arena, self->folder, own, launch, error));
    NX_TRY(nx_list_columns(&self->arena, launch, &self->then_columns, error));
    if (own->controller && (!launch->controller || strcmp(own->controller, launch->controller) != 0)) {
        self->is_altered = true;
        launch->controller = own->controller;
        launch->policy = strcmp(own->controller, "policy") == 0 ? launch->policy : NULL;
        launch->controls = NULL;
        launch->fakes = (nx_texts){0};
    }
    launch->fakes = own->fakes.count ? own->fakes : launch->fakes;
    launch->worlds = 0;
    launch->record = true;
    NX_TRY(nx_scenario_check(launch, &self->facts, error));
    launch->worlds = 1;
    NX_TRY(nx_list_columns(&self->arena, launch, &self->columns, error));
    NX_TRY((nx_holds(self->folder, NX_SWEEP_FILE) ? recall_row : recall_receipt)(self, world, error));
    launch->first_world = self->then.world;
    return (self->cells = NX_NEW(&self->arena, float, self->columns.width)) ? NX_OK : nx_out_of_memory(error);
}

// ---- Flying it ----

// Another release may round otherwise, or lay its state out anew.
static bool may_differ(const replay *self) {
    return strcmp(self->release, nx_version()) != 0 && self->result->flight.hash != self->then.flight.hash;
}

static nx_status fly(replay *self, nx_flights *flights, nx_error *error) {
    nx_test_result *flight = &self->result->flight;
    nx_run *run = nx_flights_run(flights);
    nx_flight row;
    flights->keeps_folder = true;
    (void)snprintf(flight->folder, sizeof flight->folder, "%s", run->folder);
    NX_TRY(nx_pack(run, &self->launch, run->folder, error));
    NX_TRY(nx_flights_fly(flights, error));
    NX_TRY(nx_flights_read(flights, 0, 1, &row, self->cells, error));
    NX_TRY(nx_describe_flight(flights, 0, flight, error));
    flight->counts[row.verdict] = 1;
    flight->wall_seconds = nx_run_stats(run).wall_seconds;
    self->result->compared =
        self->has_hash && !self->is_altered && !self->facts.has_peer && !nx_run_stats(run).stopped && !may_differ(self);
    return NX_OK;
}

static bool drew_as_then(const replay *self, size_t varied) {
    for (size_t i = 0; i < self->then_columns.varied; i++)
        if (strcmp(self->then_columns.measures[i].name, self->columns.measures[varied].name) == 0)
            return self->then.cells[i] == self->cells[varied];
    return false;
}

static nx_status compare(const replay *self, nx_error *error) {
    const nx_test_result *flight = &self->result->flight;
    if (self->result->compared && flight->hash != self->then.flight.hash)
        return nx_fail(error, NX_INVALID,
                       "%s: world %" PRId64 " ended with the hash 0x%016" PRIx64 " then, and 0x%016" PRIx64
                       " now; use the build of nexus and the plugins that flew it",
                       self->folder, flight->world, self->then.flight.hash, flight->hash);
    if (self->result->compared && self->then.cells && flight->verdict != self->then.flight.verdict)
        return nx_fail(
            error, NX_INVALID,
            "%s: world %" PRId64
            " had the verdict %s then, and %s now; use the build of nexus that flew it, and leave the table unedited",
            self->folder, flight->world, nx_verdict_name(self->then.flight.verdict), nx_verdict_name(flight->verdict));
    for (size_t i = 0; self->then.cells && i < self->columns.varied; i++)
        if (!drew_as_then(self, i))
            return nx_fail(error, NX_INVALID,
                           "%s: world %" PRId64 " drew another %s than the table holds; use the build of nexus that "
                           "flew it, and leave the table unedited",
                           self->folder, flight->world, self->columns.measures[i].name);
    return NX_OK;
}

static void put_measures(FILE *out, const replay *self, size_t from, size_t end, const char *label) {
    for (size_t i = from; i < end; i++) {
        const nx_measure *measure = &self->columns.measures[i];
        nx_put(out, "  %-10s", i == from ? label : "");
        nx_put_plain(out, measure->name);
        nx_put(out, isnan(self->cells[i]) ? " none" : " %.5g", self->cells[i]);
        nx_put(out, "%s", *measure->unit && !isnan(self->cells[i]) ? " " : "");
        nx_put_plain(out, isnan(self->cells[i]) ? "" : measure->unit);
        nx_put(out, "\n");
    }
}

static void put_summary(FILE *out, const void *subject) {
    static const char *const verdicts[] = {"had no verdict", "failed", "passed"};
    const replay *self = subject;
    const nx_test_result *flight = &self->result->flight;
    nx_put_plain(out, nx_scenario_name(self->launch.scenario));
    nx_put(out, ", world %" PRId64 ": it %s after %.4g s%s", flight->world, verdicts[flight->verdict],
           flight->sim_seconds, self->launch.fakes.count ? ", with a fake" : "");
    if (self->then.cells && !self->result->compared)
        nx_put(out, "; in the sweep it %s", verdicts[self->then.flight.verdict]);
    nx_put(out, "%s", *flight->reason ? "\n  why       " : "");
    for (const char *letter = flight->reason; *letter; letter++)
        *letter == '\n' ? nx_put(out, "\n            ") : nx_put_plain(out, (char[]){*letter, 0});
    nx_put(out, "\n");
    put_measures(out, self, 0, self->columns.varied, "drew");
    put_measures(out, self, self->columns.varied, self->columns.width, "metrics");
    nx_put(out, "  hash      0x%016" PRIx64 ", %s\n  watch     nexus view ", flight->hash,
           self->result->compared ? "the same as then"
           : self->is_altered     ? "not compared, as another controller flew"
           : self->facts.has_peer ? "not compared, as a peer does not repeat bit for bit"
           : may_differ(self)     ? "not the same as then, when another release of nexus flew it"
                                  : "not compared, as a flight was cut short");
    nx_put_word(out, flight->folder, nx_put_plain);
    nx_put(out, "\n");
}

static nx_status run(replay *self, int64_t world, const nx_launch *own, nx_error *error) {
    NX_TRY(set_up(self, world, own, error));
    nx_flights *flights;
    NX_TRY(nx_flights_create(&self->launch, &flights, error));
    nx_status status = fly(self, flights, error);
    nx_flights_destroy(flights);
    NX_TRY(status);
    NX_TRY(compare(self, error));
    return nx_compose_within(put_summary, self, self->result->summary, sizeof self->result->summary, error);
}

nx_status nx_replay_flight(const char *folder, int64_t world, const nx_launch *own, nx_replay_result *result,
                           nx_error *error) {
    replay self = {.folder = folder, .result = result};
    *result = (nx_replay_result){0};
    nx_status status = run(&self, world, own, error);
    nx_arena_free(&self.arena);
    return status;
}
