// From a profiler's measurements to the profile and its table.
#include "launch/profile/profiler_state.h"

#include "core/format.h"
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LINES = 24 };

// A segment's measured time goes to its stages in the proportions of its samples. False if it has none.
static bool share_out(const nx_timed_segment *timed, const nx_segment *segment, nx_profile_row *rows) {
    if (!timed->sampler)
        return false;
    double ticks = (double)timed->ticks, moving = timed->sum.visit * (double)timed->whole.calls;
    double recording = timed->sum.row * (double)timed->recorded_ticks, all = moving + recording;
    for (size_t i = 0; i < segment->call_count; i++)
        all += fmax(timed->sum.calls[i], 0) * ticks;
    if (!(all > 0))
        return false;
    double scale = timed->whole.seconds / all;
    for (size_t i = 0; i < segment->call_count; i++) {
        rows[timed->rows[i]].seconds += scale * fmax(timed->sum.calls[i], 0) * ticks;
        rows[timed->rows[i]].calls += timed->ticks;
    }
    rows[NX_ROW_MOVING].seconds += scale * moving;
    rows[NX_ROW_MOVING].calls += moving > 0 ? timed->whole.calls : 0;
    rows[NX_ROW_RECORDING].seconds += scale * recording;
    rows[NX_ROW_RECORDING].calls += timed->recorded_ticks;
    return true;
}

static int longest_first(const void *first, const void *second) {
    const nx_profile_row *a = first, *b = second;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

static void gather_rows(nx_profiler *self) {
    const nx_layout *layout = &self->run->built.ring.layout;
    nx_profile_row *rows = memcpy(self->sorted, self->rows, self->row_count * sizeof *rows);
    size_t count = self->row_count, kept = 0;
    for (size_t i = 0; i < layout->segment_count; i++)
        if (!share_out(&self->segments[i], &layout->segments[i], rows))
            rows[count++] = self->segments[i].whole;
    double seconds = 0;
    for (size_t i = 0; i < count; i++)
        seconds += rows[i].seconds;
    rows[NX_ROW_REST].seconds = fmax(self->stepping - self->own - seconds, 0);
    rows[NX_ROW_REST].calls = self->run->pace.ticks;
    seconds += rows[NX_ROW_REST].seconds;
    for (size_t i = 0; i < count; i++)
        if (rows[i].calls)
            rows[kept++] = rows[i];
    qsort(rows, kept, sizeof *rows, longest_first);
    self->profile = (nx_profile){rows, kept, self->run->pace.ticks, seconds, self->own, self->dial_in, self->table};
}

// ---- The table ----

static void print(nx_profiler *self, const char *format, ...) NX_PRINTF(2, 3);
static void print(nx_profiler *self, const char *format, ...) {
    size_t used = strlen(self->table);
    va_list arguments;
    va_start(arguments, format);
    (void)nx_format_list(self->table + used, sizeof self->table - used, format, arguments);
    va_end(arguments);
}

static void print_time(nx_profiler *self, int width, double seconds) {
    static const char *const UNITS[] = {"ns", "us", "ms", "s"};
    double value = 1e9 * seconds;
    size_t unit = 0;
    for (; value >= 1000 && unit + 1 < NX_COUNT(UNITS); unit++)
        value /= 1000;
    print(self, "%*.1f %s", width, value, UNITS[unit]);
}

static double a_tick(const nx_profile *profile, double seconds) {
    return profile->ticks ? seconds / (double)profile->ticks : 0;
}

static void print_row(nx_profiler *self, const nx_profile_row *row) {
    const nx_profile *profile = &self->profile;
    print(self, "  %-18.40s %-18.40s %-8s %11lld", row->component, row->stage, row->kind, (long long)row->calls);
    print_time(self, 8, a_tick(profile, row->seconds));
    print(self, " %5.1f%%", profile->seconds > 0 ? 100 * row->seconds / profile->seconds : 0);
    if (row->prims.count)
        print(self, "  %.100s", row->prims.items[0]);
    if (row->prims.count > 1)
        print(self, " and %zu more", row->prims.count - 1);
    print(self, "\n");
}

static void print_table(nx_profiler *self) {
    const nx_profile *profile = &self->profile;
    self->table[0] = '\0';
    print(self, "Profile of %lld ticks: ", (long long)profile->ticks);
    print_time(self, 0, a_tick(profile, profile->seconds));
    print(self, " a tick, besides ");
    print_time(self, 0, a_tick(profile, profile->own_seconds));
    print(self, " for profiling");
    if (profile->dial_in_seconds > 0)
        print(self, ", after %.2f s of waiting for peers", profile->dial_in_seconds);
    print(self, "\n  %-18s %-18s %-8s %11s %10s %6s  prims\n", "component", "stage", "kind", "calls", "a tick",
          "share");
    nx_profile_row others = {.kind = "", .component = "others", .stage = ""};
    for (size_t i = 0; i < profile->row_count; i++) {
        if (i < MOST_LINES) {
            print_row(self, &profile->rows[i]);
        } else {
            others.calls += profile->rows[i].calls;
            others.seconds += profile->rows[i].seconds;
        }
    }
    if (others.calls)
        print_row(self, &others);
}

const nx_profile *nx_run_profile(nx_run *run) {
    if (!run->profiler)
        return NULL;
    gather_rows(run->profiler);
    print_table(run->profiler);
    return &run->profiler->profile;
}
