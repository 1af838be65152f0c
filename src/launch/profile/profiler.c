#include "launch/profile/profiler_state.h"

#include "core/listener.h"
#include "launch/worlds/episodes.h"

#include <math.h>
#include <string.h>

static const double REPORT_SECONDS = 5;
static const double SAMPLED_SHARE = 0.01; // of the wall time, for each segment

// However quick a flight is, samples are spread over it: no farther apart than this many ticks, or this part of it.
enum { SAMPLE_TICKS = 32, SAMPLE_PARTS = 16 };

// Spans of the trace that are in no row.
static const nx_profile_row STEPPING = {.kind = "loop", .component = "loop", .stage = "stepping"},
                            SAMPLING = {.kind = "sample", .component = "profile", .stage = "sample, on a copy"},
                            DIAL_IN = {.kind = "loop", .component = "loop", .stage = "waiting for peers"};

// ---- Timing a call ----

static double begin(nx_profiler *self) { return self->depth++ ? 0 : nx_wall_seconds(); }

// Of the two looks at the clock, one look's worth falls inside the span.
static double took(nx_profiler *self, double began, double now) {
    double seconds = fmax(now - began - self->clock_cost, 0);
    self->own += now - began - seconds + self->clock_cost;
    return seconds;
}

static void end(nx_profiler *self, nx_profile_row *row, double began) {
    if (--self->depth)
        return;
    double now = nx_wall_seconds();
    row->seconds += took(self, began, now);
    row->calls++;
    nx_add_span(self->trace, row, began, now);
}

static double measure_the_clock(void) {
    enum { TRIES = 16, LOOKS = 32 };
    double least = INFINITY;
    for (int i = 0; i < TRIES; i++) {
        double began = nx_wall_seconds(), now = began;
        for (int look = 0; look < LOOKS; look++)
            now = nx_wall_seconds();
        least = fmin(least, (now - began) / LOOKS);
    }
    return least;
}

// ---- The stand-ins ----

// A sample stands for the ticks since the last. Gives the time when it is done.
static double sample_segment(nx_profiler *self, size_t index, double began) {
    nx_timed_segment *timed = &self->segments[index];
    const nx_sample *sample = nx_take_sample(timed->sampler, self->clock_cost);
    if (sample) {
        double weight = fmax((double)(timed->ticks - timed->sampled_tick), 1);
        timed->sampled_tick = timed->ticks;
        for (size_t i = 0; i < self->run->built.ring.layout.segments[index].call_count; i++) {
            timed->sum.calls[i] += weight * sample->calls[i];
            if (sample->begins[i + 1] > sample->begins[i])
                nx_add_span(self->trace, &self->rows[timed->rows[i]], sample->begins[i], sample->begins[i + 1]);
        }
        timed->sum.visit += weight * sample->visit;
        timed->sum.row += weight * sample->row;
    }
    timed->due_tick = timed->ticks + SAMPLE_TICKS + timed->ticks / SAMPLE_PARTS;
    double now = nx_wall_seconds();
    nx_add_span(self->trace, &SAMPLING, began, now);
    self->own += now - began;
    timed->next_sample = sample ? now + (now - began) / SAMPLED_SHARE : now;
    return now;
}

static nx_status run_segment(nx_backend *backend, size_t index, uint32_t ticks, uint32_t *rows, nx_progress *progress,
                             nx_error *error) {
    nx_profiler *self = backend->observer;
    nx_timed_segment *timed = &self->segments[index];
    double began = begin(self);
    if (timed->sampler && (began >= timed->next_sample || timed->ticks >= timed->due_tick))
        began = sample_segment(self, index, began);
    if (timed->sampler && ticks > timed->due_tick - timed->ticks)
        ticks = (uint32_t)(timed->due_tick - timed->ticks); // the loop asks again for the others
    nx_status status = self->backend.run(backend, index, ticks, rows, progress, error);
    end(self, &timed->whole, began);
    NX_TRY(status);
    timed->ticks += progress->ticks;
    timed->recorded_ticks += progress->rows;
    return NX_OK;
}

// All but the recorder's gathers are for the host stage that runs next.
static nx_status gather(nx_backend *backend, nx_span span, uint32_t *values, nx_error *error) {
    nx_profiler *self = backend->observer;
    const nx_loop *loop = &self->run->loop;
    if (loop->recording && values == nx_next_row(loop->recorder)) {
        double began = begin(self);
        nx_status status = self->backend.gather(backend, span, values, error);
        end(self, &self->rows[NX_ROW_RECORDING], began);
        return status;
    }
    if (!self->depth && self->gathering == 0)
        self->gathering = nx_wall_seconds();
    return self->backend.gather(backend, span, values, error);
}

static nx_status run_host_stage(void *stand_in, nx_tick *tick, nx_error *error) {
    nx_timed_host *host = stand_in;
    nx_profiler *self = host->profiler;
    double began = begin(self);
    if (self->gathering > 0) {
        host->exchange->seconds += took(self, self->gathering, began);
        host->exchange->calls++;
        self->own -= self->clock_cost; // the two spans share a look
        nx_add_span(self->trace, host->exchange, self->gathering, began);
        self->gathering = 0;
    }
    nx_status status = host->real.stage->host(host->real.part->host, tick, error);
    end(self, host->stage, began);
    self->last_host = host;
    return status;
}

static nx_status scatter(nx_backend *backend, nx_span span, const uint32_t *values, nx_error *error) {
    nx_profiler *self = backend->observer;
    double began = begin(self);
    nx_status status = self->backend.scatter(backend, span, values, error);
    end(self, self->last_host ? self->last_host->exchange : &self->rows[NX_ROW_MOVING], began);
    return status;
}

static nx_status sink(void *profiler, const uint32_t *rows, size_t count, nx_error *error) {
    nx_profiler *self = profiler;
    double began = begin(self);
    nx_status status = self->recorder.sink(self->recorder.context, rows, count, error);
    end(self, &self->rows[NX_ROW_RECORDING], began);
    return status;
}

static nx_status watch(void *profiler, double wall_seconds, double sim_seconds, nx_error *error) {
    nx_profiler *self = profiler;
    double began = begin(self);
    nx_status status = self->pace.watch(self->pace.context, wall_seconds, sim_seconds, error);
    end(self, &self->rows[NX_ROW_WATCHING], began);
    return status;
}

static nx_status follow(void *profiler, nx_error *error) {
    nx_profiler *self = profiler;
    double began = begin(self);
    nx_status status = self->pace.follow(self->pace.follower, error);
    end(self, &self->rows[NX_ROW_RECORDING], began);
    return status;
}

static nx_status before_ticks(nx_interlude *stand_in, int64_t *ticks, nx_error *error) {
    nx_profiler *self = (nx_profiler *)stand_in;
    double began = begin(self);
    nx_status status = self->interlude->before(self->interlude, ticks, error);
    end(self, &self->rows[NX_ROW_FRAMES], began);
    return status;
}

static nx_status after_ticks(nx_interlude *stand_in, nx_error *error) {
    nx_profiler *self = (nx_profiler *)stand_in;
    double began = begin(self);
    nx_status status = self->interlude->after(self->interlude, error);
    end(self, &self->rows[NX_ROW_FRAMES], began);
    return status;
}

static void slept(void *profiler, double began) {
    nx_profiler *self = profiler;
    self->depth++;
    end(self, &self->rows[NX_ROW_PACING], began);
}

// They stand in only while the run steps, so reading and resetting worlds count for nothing.
static void stand_in(nx_profiler *self, bool in) {
    nx_run *run = self->run;
    nx_backend *backend = run->loop.backend;
    if (in) {
        self->backend = *backend;
        self->pace = run->pace;
        self->recorder = run->recorder;
        self->interlude = run->loop.interlude;
        self->stand_in = (nx_interlude){NULL, before_ticks, after_ticks};
    }
    run->loop.interlude = in && self->interlude ? &self->stand_in : self->interlude;
    backend->run = in ? run_segment : self->backend.run;
    backend->gather = in ? gather : self->backend.gather;
    backend->scatter = in ? scatter : self->backend.scatter;
    run->pace.watch = in ? watch : self->pace.watch;
    run->pace.context = in ? self : self->pace.context;
    run->pace.follow = in && self->pace.follow ? follow : self->pace.follow;
    run->pace.follower = in ? self : self->pace.follower;
    run->recorder.sink = in && self->recorder.sink ? sink : self->recorder.sink;
    run->recorder.context = in ? self : self->recorder.context;
    for (size_t i = 0; i < run->built.ring.host_count; i++)
        run->loop.exchanges[i].host = in ? self->hosts[i].stand_in : self->hosts[i].real;
}

// ---- The run's calls ----

static void report(nx_profiler *self) {
    const char *line = nx_run_profile(self->run)->table;
    for (const char *end; (end = strchr(line, '\n')); line = end + 1)
        if (end > line)
            nx_tell(self->reader, "%.*s", (int)(end - line), line);
}

static nx_status advance_once(nx_profiler *self, int64_t ticks, double seconds, nx_error *error) {
    stand_in(self, true);
    double began = nx_wall_seconds();
    nx_status status = nx_pace_advance(&self->run->pace, &self->run->loop, ticks, seconds, error);
    double now = nx_wall_seconds();
    stand_in(self, false);
    self->stepping += now - began;
    self->own += self->clock_cost;
    nx_add_span(self->trace, &STEPPING, began, now);
    if (self->reader.note && now >= self->next_report) {
        self->next_report = now + REPORT_SECONDS;
        report(self);
    }
    return status;
}

nx_status nx_profiled_advance(nx_profiler *self, int64_t ticks, double seconds, nx_error *error) {
    const nx_pace *pace = &self->run->pace;
    int64_t first = pace->ticks;
    double before = self->stepping;
    do {
        double left = seconds - (self->stepping - before);
        NX_TRY(advance_once(self, ticks - (pace->ticks - first), fmin(left, REPORT_SECONDS), error));
    } while (pace->ticks - first < ticks && self->stepping - before < seconds && !nx_run_over(self->run));
    return NX_OK;
}

void nx_profile_dial_in(nx_profiler *self, double began) {
    if (!self)
        return;
    double now = nx_wall_seconds();
    self->next_report = now + REPORT_SECONDS;
    if (nx_first_peer(self->run->built.assembly)) {
        self->dial_in += now - began;
        nx_add_span(self->trace, &DIAL_IN, began, now);
    }
}

nx_status nx_open_profiler(nx_run *run, const nx_launch *launch, nx_error *error) {
    if (!launch->profile && !launch->trace)
        return NX_OK;
    nx_profiler *self = NX_NEW(&run->arena, nx_profiler, 1);
    if (!self)
        return nx_out_of_memory(error);
    self->run = run;
    self->reader = launch->profile ? launch->listener : (nx_listener){0};
    self->clock_cost = measure_the_clock();
    self->next_report = nx_wall_seconds() + REPORT_SECONDS;
    NX_TRY(nx_lay_out_profile(self, run_host_stage, error));
    run->loop.backend->observer = run->profiler = self;
    run->pace.slept = slept;
    return launch->trace ? nx_open_trace(&run->arena, launch->trace, &self->trace, error) : NX_OK;
}

nx_status nx_close_profiler(nx_profiler *self, nx_error *error) {
    return self ? nx_close_trace(self->trace, error) : NX_OK;
}
