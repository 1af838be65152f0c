#include "launch/sweep/tally.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SAMPLE_BYTES = 1 << 25 };
static const double A_RANK = 1e6; // more badness than any excess gives

static double place_of(const nx_measure *measure, double value) { return measure->by_ratio ? log10(value) : value; }

nx_status nx_open_tally(nx_arena *arena, const nx_columns *columns, int64_t worlds, nx_tally *tally, nx_error *error) {
    size_t room = SAMPLE_BYTES / (columns->varied + 1);
    *tally = (nx_tally){.columns = *columns, .sample_room = (size_t)worlds < room ? (size_t)worlds : room};
    tally->bins = nx_arena_array(arena, columns->varied + 1, sizeof *tally->bins);
    tally->bins_a_unit = NX_NEW(arena, double, columns->varied + 1);
    tally->lows = NX_NEW(arena, double, columns->varied + 1);
    tally->sample = nx_arena_array(arena, tally->sample_room, columns->varied + 1);
    float *cells = NX_NEW(arena, float, NX_WORST * columns->width);
    if (!tally->bins || !tally->bins_a_unit || !tally->lows || !tally->sample || !cells)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < columns->varied; i++) {
        const nx_measure *measure = &columns->measures[i];
        tally->lows[i] = place_of(measure, measure->low);
        tally->bins_a_unit[i] = NX_BINS / (place_of(measure, measure->high) - tally->lows[i]);
    }
    for (size_t i = 0; i < NX_WORST; i++)
        tally->worst[i].row.cells = cells + i * columns->width;
    for (size_t i = 0; i < NX_MOST_CHECKS; i++)
        tally->checks[i].worst_world = -1;
    return NX_OK;
}

double nx_excess(const nx_measure *check, float metric) {
    bool is_floor = isfinite(check->low);
    double limit = is_floor ? check->low : check->high, past = is_floor ? limit - metric : metric - limit;
    if (!isfinite(limit) || isnan(metric) || (limit == 0 && past <= 0))
        return -INFINITY;
    return limit == 0 ? past : past / fabs(limit);
}

static void count_cause(nx_tally *self, int64_t world, const nx_flight *flight) {
    nx_cause *cause = self->causes, *end = cause + self->cause_count;
    while (cause < end && strcmp(cause->name, flight->cause) != 0)
        cause++;
    if (cause == self->causes + NX_MOST_CAUSES)
        return;
    if (cause == end) {
        self->causes[self->cause_count++] = (nx_cause){.verdict = flight->verdict, .first_world = world};
        (void)snprintf(cause->name, sizeof cause->name, "%s", flight->cause);
    }
    cause->flights++;
}

static void count_values(nx_tally *self, bool failed, const float *cells) {
    size_t varied = self->columns.varied;
    uint8_t *sample = self->sampled < self->sample_room ? self->sample + self->sampled++ * (varied + 1) : NULL;
    for (size_t i = 0; i < varied; i++) {
        float value = (float)place_of(&self->columns.measures[i], cells[i]);
        double place = (value - self->lows[i]) * self->bins_a_unit[i];
        uint8_t index = place >= NX_BINS ? NX_BINS - 1 : place > 0 ? (uint8_t)place : 0;
        nx_bin *bin = &self->bins[i][index];
        bin->least = !bin->flights || value < bin->least ? value : bin->least;
        bin->most = !bin->flights || value > bin->most ? value : bin->most;
        bin->flights++;
        bin->failed += failed;
        bin->sum += value;
        if (sample)
            sample[i] = index;
    }
    if (sample)
        sample[varied] = failed;
}

// Gives its badness: crashes rank by their impact, then other failures and then passes by their largest excess.
static double count_metrics(nx_tally *self, int64_t world, const nx_flight *flight, const float *metrics) {
    double excess = -A_RANK, impact = -1;
    for (size_t i = 0; i < self->columns.width - self->columns.varied; i++) {
        const nx_measure *measure = &self->columns.measures[self->columns.varied + i];
        nx_check_tally *check = &self->checks[i];
        bool broken = flight->broken >> i & 1;
        check->broken += broken;
        check->open += !broken && isnan(metrics[i]) && flight->verdict != NX_PASSED;
        bool is_worse = isfinite(measure->low) ? metrics[i] < check->worst : metrics[i] > check->worst;
        if (check->worst_world < 0 ? !isnan(metrics[i]) : is_worse)
            *check = (nx_check_tally){check->broken, check->open, world, metrics[i]};
        double own = broken && isnan(metrics[i]) ? 0 : nx_excess(measure, metrics[i]);
        excess = own > excess ? own : excess;
        impact = broken && strcmp(measure->check, "no_crash") == 0 ? fmax(metrics[i], 0) : impact;
    }
    if (flight->verdict == NX_PASSED)
        return excess;
    return impact >= 0 ? 2 * A_RANK + impact : A_RANK + fmin(fmax(excess, 0), A_RANK - 1);
}

// Of two that are as bad, the earlier stays ahead.
static void rank(nx_tally *self, double badness, int64_t world, const nx_flight *flight, const float *cells) {
    size_t place = self->worst_count;
    while (place && badness > self->worst[place - 1].badness)
        place--;
    if (place == NX_WORST)
        return;
    self->worst_count += self->worst_count < NX_WORST;
    float *spare = self->worst[self->worst_count - 1].row.cells;
    nx_notable *own = &self->worst[place];
    memmove(own + 1, own, (self->worst_count - 1 - place) * sizeof *own);
    *own = (nx_notable){badness, {world, *flight, "", memcpy(spare, cells, self->columns.width * sizeof *cells)}};
    own->row.flight.cause = NULL;
    (void)snprintf(own->row.cause, sizeof own->row.cause, "%s", flight->cause ? flight->cause : "");
}

void nx_count_flight(nx_tally *tally, int64_t world, const nx_flight *flight, const float *cells) {
    tally->counts[flight->verdict]++;
    if (flight->cause)
        count_cause(tally, world, flight);
    count_values(tally, flight->verdict != NX_PASSED, cells);
    if (flight->verdict != NX_NO_VERDICT)
        rank(tally, count_metrics(tally, world, flight, cells + tally->columns.varied), world, flight, cells);
}
