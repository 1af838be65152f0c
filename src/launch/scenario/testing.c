// A scenario as one test: its worlds fly, and the first that has the worst verdict is kept.
#include "core/pace.h"
#include "launch/scenario/flights.h"
#include "launch/scenario/packed.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORLDS_AT_ONCE = 1 << 16 };

nx_status nx_describe_flight(nx_flights *flights, size_t world, nx_test_result *result, nx_error *error) {
    size_t count;
    const nx_measure *measures = nx_flights_measures(flights, &count);
    float *cells = calloc(count, sizeof *cells);
    nx_flight flight = {0};
    nx_status status = cells ? nx_flights_read(flights, world, 1, &flight, cells, error) : nx_out_of_memory(error);
    result->metric_count = status == NX_OK ? count - flights->varied_count : 0;
    for (size_t i = 0, at = flights->varied_count; i < result->metric_count; i++, at++) {
        (void)snprintf(result->metrics[i].name, sizeof result->metrics[i].name, "%s", measures[at].name);
        (void)snprintf(result->metrics[i].unit, sizeof result->metrics[i].unit, "%s", measures[at].unit);
        result->metrics[i].value = cells[at];
    }
    free(cells);
    NX_TRY(status);
    result->verdict = flight.verdict;
    result->world = flights->run->first_world + (int64_t)world;
    result->hash = flight.hash;
    result->sim_seconds = (double)(flight.ticks * flights->run->built.assembly->tick_ns) / 1e9;
    return nx_flights_explain(flights, world, result->reason, error);
}

static nx_status tally(nx_flights *flights, nx_test_result *result, nx_error *error) {
    size_t count = flights->run->loop.worlds, worst = 0;
    nx_flight *rows = calloc(count, sizeof *rows);
    nx_status status = rows ? nx_flights_read(flights, 0, count, rows, NULL, error) : nx_out_of_memory(error);
    for (size_t i = 0; i < count && status == NX_OK; i++) {
        result->counts[rows[i].verdict]++;
        worst = rows[i].verdict < rows[worst].verdict ? i : worst;
    }
    if (status == NX_OK && (!result->metric_count || rows[worst].verdict < result->verdict))
        status = nx_describe_flight(flights, worst, result, error);
    free(rows);
    return status;
}

static nx_status keep(nx_flights *flights, const nx_launch *launch, nx_test_result *result, nx_error *error) {
    flights->keeps_folder = true;
    (void)snprintf(result->folder, sizeof result->folder, "%s", flights->run->folder);
    return nx_pack(flights->run, launch, flights->run->folder, error);
}

static bool is_stopped(nx_listener listener) { return listener.wants_stop && listener.wants_stop(listener.self); }

// A flight that is recorded is kept, unless it passes or is stopped.
static nx_status fly(const nx_launch *launch, bool counts, nx_test_result *result, nx_error *error) {
    nx_flights *flights;
    nx_status status = nx_flights_create(launch, &flights, error);
    if (status == NX_PEER && launch->run_dir && access(launch->run_dir, F_OK) == 0) // with the peer's console
        (void)snprintf(result->folder, sizeof result->folder, "%s", launch->run_dir);
    NX_TRY(status);
    flights->keeps_folder = false;
    status = nx_flights_fly(flights, error);
    if (status == NX_OK && counts)
        status = tally(flights, result, error);
    if (launch->record && (status != NX_OK || result->verdict != NX_PASSED) && !is_stopped(launch->listener)) {
        nx_status kept = keep(flights, launch, result, status == NX_OK ? error : NULL);
        status = status == NX_OK ? kept : status;
    }
    nx_flights_destroy(flights);
    return status;
}

// A peer's flight can't be flown again to the bit, so each is recorded, and the first that does not pass is the last.
static nx_status fly_with_peer(nx_launch launch, int64_t worlds, nx_test_result *result, nx_error *error) {
    launch.record = true;
    launch.worlds = 1;
    for (int64_t flown = 0; flown < worlds && result->counts[NX_PASSED] == flown; flown++, launch.first_world++)
        NX_TRY(fly(&launch, true, result, error));
    return NX_OK;
}

static nx_status fly_in_batches(nx_launch launch, int64_t worlds, nx_test_result *result, nx_error *error) {
    nx_launch batch = launch;
    batch.run_dir = NULL;
    batch.record = false;
    for (; worlds > 0; worlds -= batch.worlds, batch.first_world += batch.worlds) {
        batch.worlds = worlds < WORLDS_AT_ONCE ? worlds : WORLDS_AT_ONCE;
        NX_TRY(fly(&batch, true, result, error));
        if (is_stopped(launch.listener))
            return worlds > batch.worlds ? nx_fail(error, NX_SYSTEM, "%s: it was stopped", launch.scenario->root->file)
                                         : NX_OK;
    }
    launch.record = true;
    launch.worlds = 1;
    launch.first_world = result->world;
    launch.device = NX_DEVICE_CPU;
    launch.listener.note = NULL;
    return result->verdict == NX_PASSED ? NX_OK : fly(&launch, false, result, error);
}

void nx_scenario_test(const nx_launch *launch, nx_test_result *result) {
    double began = nx_wall_seconds();
    nx_scenario_facts facts;
    nx_error error;
    *result = (nx_test_result){0};
    nx_status status = nx_scenario_check(launch, &facts, &error);
    if (status == NX_OK && facts.worlds < 1)
        status = nx_fail(&error, NX_INVALID, "--worlds: that flies nothing; give 1 or more");
    if (status == NX_OK)
        status = (facts.has_peer ? fly_with_peer : fly_in_batches)(*launch, facts.worlds, result, &error);
    if (status != NX_OK) {
        size_t used = strlen(result->reason);
        (void)snprintf(result->reason + used, sizeof result->reason - used, "%s%s", used ? "\n" : "", error.message);
        result->verdict = NX_NO_VERDICT;
    }
    result->wall_seconds = nx_wall_seconds() - began;
}
