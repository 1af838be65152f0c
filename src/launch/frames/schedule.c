// When frames are taken and when they arrive. Both follow from the loop's tick alone.
#include "core/clock.h"
#include "launch/frames/imager.h"

#include <string.h>

// The first tick after `tick` that a frame shows, by the rule of core/clock.h.
static int64_t next_due(const nx_imager *self, int64_t tick) {
    if (!self->earning)
        return INT64_MAX;
    int64_t frames = tick * self->earning / NX_NS_PER_S + 1;
    return (frames * NX_NS_PER_S + self->earning - 1) / self->earning;
}

// The same for a tick whose poses are needed, which for a lidar is each of its sweep.
static int64_t next_look(const nx_imager *self, int64_t tick) {
    int64_t first = next_due(self, tick) - (int64_t)(self->shown.optics.moments - 1);
    return first > tick ? first : tick + 1;
}

// The tick that the oldest frame on its way arrives in.
static int64_t next_arrival(const nx_imager *self) {
    const nx_exposure_counts *counts = self->counts;
    return counts->arrived == counts->taken
               ? INT64_MAX
               : counts->ticks[(size_t)counts->arrived % self->exposure_count] + self->delay;
}

static nx_status gather_worlds(nx_framer *framer, nx_error *error) {
    const nx_loop *loop = &framer->run->loop;
    const nx_layout *layout = &loop->ring->layout;
    nx_span span = {nx_stored_index(layout, layout->world), sizeof(nx_world) / sizeof(nx_int), 0, loop->worlds};
    return loop->backend->gather(loop->backend, span, (uint32_t *)framer->worlds, error);
}

// Has the exposure show a world as its poses were last noted, unless it has looked itself.
static void expose_world(const nx_imager *self, nx_exposure *exposure, size_t world, nx_int number) {
    const nx_world *now = &self->framer->worlds[world];
    exposure->stamps[world] = (nx_frame_stamp){now->tick, number};
    if (!exposure->unfetched)
        nx_place_world(self, world, exposure->placings + world * nx_placings_a_world(self));
    if (self->shown.optics.rays)
        exposure->noise[world] = nx_noise_of(self, now);
}

static void repeat_world(const nx_imager *self, const nx_exposure *last, nx_exposure *exposure, size_t world) {
    size_t count = nx_placings_a_world(self);
    exposure->stamps[world] = last->stamps[world];
    exposure->noise[world] = last->noise[world];
    if (!exposure->unfetched)
        memmove(exposure->placings + world * count, last->placings + world * count, count * sizeof(nx_placing));
}

static nx_status count_render(nx_framer *framer, nx_error *error) {
    nx_context context = {.prim = "the frames", .services = &framer->run->outside.services};
    return nx_set_figure(&context, "frames", ++framer->renders, error);
}

static size_t recorded_world(const nx_imager *self) { return self->framer->run->built.ring.layout.recorded_world; }

// An outside renderer may not have started, or may have left its work unfinished.
static bool is_given_up(const nx_imager *self) {
    return self->outside && atomic_load(&self->framer->run->loop.stopped);
}

// A world that has ended keeps its last frame.
static nx_status take(nx_imager *self, nx_error *error) {
    nx_exposure_counts *counts = self->counts;
    const nx_exposure *last = nx_exposure_of(self, counts->taken - 1);
    nx_exposure *exposure = nx_exposure_of(self, counts->taken);
    nx_int shown = last->stamps[recorded_world(self)].number;
    NX_TRY(exposure->looked ? nx_look_for(self, exposure, error) : NX_OK);
    for (size_t world = 0; world < self->shown.worlds; world++) {
        bool flew = self->framer->worlds[world].tick != last->stamps[world].time;
        exposure->stale[world] = flew || exposure != last;
        if (flew)
            expose_world(self, exposure, world, last->stamps[world].number + 1);
        else
            repeat_world(self, last, exposure, world);
    }
    NX_TRY(nx_reclaim(self, exposure, error));
    counts->ticks[exposure - self->exposures] = self->framer->run->loop.tick;
    counts->taken++;
    NX_TRY(count_render(self->framer, error));
    nx_queue_jobs(&self->darkroom, counts->taken);
    if (self->delay)
        return NX_OK;
    NX_TRY(nx_develop(self, exposure, error));
    if (is_given_up(self))
        return NX_OK;
    counts->arrived++;
    return nx_deliver(self, exposure->stamps[recorded_world(self)].number != shown, error);
}

static nx_status arrive(nx_imager *self, nx_error *error) {
    NX_TRY(nx_await_jobs(&self->darkroom, self->counts->arrived + 1, error));
    if (is_given_up(self))
        return NX_OK;
    nx_frame_stamp last = nx_exposure_of(self, self->counts->arrived - 1)->stamps[recorded_world(self)];
    const nx_exposure *exposure = nx_exposure_of(self, self->counts->arrived++);
    return nx_deliver(self, exposure->stamps[recorded_world(self)].number != last.number, error);
}

// An episode's first frame comes at once, and takes the place of those that were on their way.
static nx_status begin(nx_imager *self, const bool *chosen, nx_error *error) {
    nx_exposure_counts *counts = self->counts;
    NX_TRY(nx_await_jobs(&self->darkroom, counts->taken, error));
    NX_TRY(nx_note_poses(self, chosen, !chosen, error));
    if (!chosen)
        *counts = (nx_exposure_counts){.taken = 1, .arrived = 1};
    for (int64_t number = counts->arrived - 1; number < counts->taken; number++) {
        nx_exposure *exposure = nx_exposure_of(self, number);
        NX_TRY(nx_fetch_placings(exposure, error));
        for (size_t world = 0; world < self->shown.worlds; world++)
            if ((exposure->stale[world] = !chosen || chosen[world]))
                expose_world(self, exposure, world, 0);
        NX_TRY(nx_reclaim(self, exposure, error));
        NX_TRY(nx_develop(self, exposure, error));
    }
    if (is_given_up(self)) {
        counts->taken = counts->arrived = 0;
        return NX_OK;
    }
    nx_renumber_jobs(&self->darkroom, counts->taken);
    NX_TRY(count_render(self->framer, error));
    return nx_deliver(self, !chosen || chosen[recorded_world(self)], error);
}

// ---- The loop's calls ----

static nx_status started(nx_interlude *interlude, const bool *chosen, nx_error *error) {
    nx_framer *framer = (nx_framer *)interlude;
    NX_TRY(gather_worlds(framer, error));
    for (size_t i = 0; i < framer->count; i++)
        NX_TRY(is_given_up(framer->imagers[i]) ? NX_OK : begin(framer->imagers[i], chosen, error));
    return NX_OK;
}

static nx_status before(nx_interlude *interlude, int64_t *ticks, nx_error *error) {
    const nx_framer *framer = (nx_framer *)interlude;
    int64_t tick = framer->run->loop.tick;
    for (size_t i = 0; i < framer->count; i++) {
        nx_imager *self = framer->imagers[i];
        if (next_arrival(self) <= tick + 1)
            NX_TRY(arrive(self, error));
        int64_t look = next_look(self, tick), arrival = next_arrival(self) - 1, stop = look < arrival ? look : arrival;
        if (stop - tick < *ticks)
            *ticks = stop > tick ? stop - tick : 1;
    }
    return NX_OK;
}

static nx_status after(nx_interlude *interlude, nx_error *error) {
    nx_framer *framer = (nx_framer *)interlude;
    int64_t tick = framer->run->loop.tick;
    bool gathered = false;
    for (size_t i = 0; i < framer->count; i++) {
        nx_imager *self = framer->imagers[i];
        if (!self->exposures->looked && next_look(self, tick - 1) == tick)
            NX_TRY(nx_note_poses(self, NULL, false, error));
        if (next_due(self, tick - 1) != tick || is_given_up(self))
            continue;
        NX_TRY(gathered ? NX_OK : gather_worlds(framer, error));
        gathered = true;
        NX_TRY(take(self, error));
    }
    return NX_OK;
}

const nx_interlude nx_frames_interlude = {started, before, after};
