// Takes a flying run's rows, poses and events, and lays them on one timeline that no reset turns back.
#include "launch/feed/feed_state.h"

#include <nexus/signals.h>

enum { POSE_EVERY_NS = 40000000 };
static const double RTF_PERIOD = 0.5; // s of wall time

static int64_t tick_ns(const nx_feed *self) { return self->run->built.assembly->tick_ns; }

// At the row's time, which the run may be well past.
static void tell(nx_feed *self, const nx_logger *logger, int64_t number, nx_level level, const char *event) {
    const nx_run *run = self->run;
    int64_t time_ns = self->first_row_ns + (number - self->first_row) * tick_ns(self);
    nx_run_log then = {.time_ns = time_ns, .add = self->log.add, .self = self->log.self};
    nx_logger dated = {&then, logger->path};
    long long world = run->first_world + (long long)run->built.ring.layout.recorded_world;
    if (run->loop.worlds > 1)
        nx_log_text(&dated, level, "world %lld: %s", world, event);
    else
        nx_log_text(&dated, level, "%s", event);
}

static void tell_events(nx_feed *self, const uint32_t *row, int64_t number) {
    uint32_t ending = row[self->ending_place];
    uint32_t reached = self->reached_place == NX_NO_SLOT ? 0 : row[self->reached_place];
    if (reached > self->reached) {
        char event[64];
        (void)snprintf(event, sizeof event, "reached waypoint %u", reached);
        tell(self, self->run->built.guidance->logger, number, NX_LEVEL_INFO, event);
    }
    if (ending != self->ending && ending != NX_FLYING)
        tell(self, &self->logger, number, ending == NX_FINISHED ? NX_LEVEL_INFO : NX_LEVEL_ERROR,
             nx_ending_name((nx_ending)ending));
    self->reached = reached;
    self->ending = ending;
}

// The recorder's sink comes here at each block's end, so the new rows lie side by side.
static void take_rows(nx_feed *self) {
    const nx_recorder *recorder = &self->run->recorder;
    const uint32_t *rows = nx_kept_row(recorder, self->taken);
    size_t count = (size_t)(recorder->count - self->taken);
    for (size_t i = 0; i < count; i++)
        tell_events(self, rows + i * recorder->width, self->taken++);
    if (count && self->sender.row_decoder)
        nx_queue_rows(&self->sender, rows, count);
}

static nx_status sink(void *feed, const uint32_t *rows, size_t count, nx_error *error) {
    nx_feed *self = feed;
    take_rows(self);
    return self->next_sink ? self->next_sink(self->next_context, rows, count, error) : NX_OK;
}

static nx_status take_poses(nx_feed *self, nx_error *error) {
    const nx_loop *loop = &self->run->loop;
    if (!self->sender.shown_worlds || self->posed == self->log.time_ns)
        return NX_OK;
    self->posed = self->log.time_ns;
    nx_span shown = {0, loop->ring->layout.stored_count, 0, self->sender.shown_worlds};
    NX_TRY(loop->backend->gather(loop->backend, shown, self->shown, error));
    nx_queue_worlds(&self->sender, (double)self->log.time_ns / 1e9, self->shown);
    return NX_OK;
}

static void log_speed(nx_feed *self) {
    const nx_pace *pace = &self->run->pace;
    if (pace->wall - self->rtf_wall < RTF_PERIOD)
        return;
    double flown = 1e-9 * (double)((pace->ticks - self->rtf_ticks) * tick_ns(self));
    nx_log_scalar(&self->logger, "rtf", flown / (pace->wall - self->rtf_wall));
    self->rtf_wall = pace->wall;
    self->rtf_ticks = pace->ticks;
}

nx_status nx_update_feed(void *feed, nx_error *error) {
    nx_feed *self = feed;
    if (!self)
        return NX_OK;
    const nx_run *run = self->run;
    self->begun = true;
    nx_set_log_time(&self->logger, run->loop.tick * tick_ns(self));
    take_rows(self);
    log_speed(self);
    if (run->pace.beat && run->loop.tick % run->pace.beat == 0)
        NX_TRY(take_poses(self, error));
    return nx_check_sender(&self->sender, error);
}

void nx_jump_feed(nx_feed *self, int64_t tick) {
    if (!self)
        return;
    take_rows(self);
    self->first_row = self->taken;
    self->first_row_ns = self->log.time_ns + tick_ns(self);
    self->log.zero_ns = self->first_row_ns - tick * tick_ns(self);
    nx_set_log_time(&self->logger, tick * tick_ns(self));
    nx_queue_jump(&self->sender, (nx_jump){(uint64_t)self->first_row, (double)self->first_row_ns / 1e9});
}

bool nx_feed_shows_frames(const nx_feed *self) { return self && self->sender.row_decoder; }

double nx_feed_seconds(const nx_feed *self, int64_t tick) {
    int64_t time_ns = self->log.zero_ns + tick * tick_ns(self);
    return (double)(time_ns < self->first_row_ns ? self->first_row_ns : time_ns) / 1e9;
}

void nx_feed_frame(nx_feed *self, size_t index, int64_t tick, const nx_world_frame *frame) {
    nx_queue_frame(&self->sender, nx_feed_seconds(self, tick), index, frame);
}

static void find_places(nx_feed *self) {
    const nx_built *built = &self->run->built;
    const nx_layout *layout = &built->ring.layout;
    const nx_component *guidance = built->guidance ? built->guidance->declared.component : NULL;
    const nx_port *reached = guidance ? nx_find_port(guidance, "reached") : NULL;
    bool counts = reached && reached->kind == NX_PORT_OUTPUT && reached->type == &nx_count_type;
    nx_slot slot = counts ? built->guidance->ports[reached - guidance->ports].first : NX_NO_SLOT;
    self->reached_place =
        counts && built->assembly->kinds[slot] >= NX_SLOT_KEPT ? nx_stored_index(layout, slot) : NX_NO_SLOT;
    self->ending_place = nx_stored_index(layout, NX_WORLD_SLOT(layout, ending));
}

void nx_follow_run(nx_feed *self) {
    nx_run *run = self->run;
    find_places(self);
    self->next_sink = run->recorder.sink;
    self->next_context = run->recorder.context;
    run->recorder.sink = sink;
    run->recorder.context = self;
    run->pace.beat = self->sender.shown_worlds ? (POSE_EVERY_NS + tick_ns(self) - 1) / tick_ns(self) : 0;
    run->pace.follow = nx_update_feed;
    run->pace.follower = self;
}

void nx_take_last(nx_feed *self) {
    const nx_loop *loop = &self->run->loop;
    nx_set_log_time(&self->logger, loop->tick * tick_ns(self));
    take_rows(self);
    (void)take_poses(self, NULL); // a backend that has failed has said so
    if (self->ending == NX_FLYING)
        nx_log_text(&self->logger, NX_LEVEL_INFO, "%s", loop->done ? nx_ending_name(NX_FINISHED) : "stopped");
}
