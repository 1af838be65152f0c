#include "launch/feed/feed_state.h"

#include "launch/feed/head.h"

enum { MOST_SHOWN_WORLDS = 64 };
static const double LIVE_PERIOD = 1.0 / 30, FILE_PERIOD = 0.25; // s of wall time

// ---- Opening ----

static void note(void *feed, const char *line) {
    nx_feed *self = feed;
    nx_log_text(&self->logger, NX_LEVEL_WARNING, "%s", line);
    nx_listener listener = self->sender.listener;
    if (listener.note)
        listener.note(listener.self, line);
}

static bool wants_stop(void *feed) {
    nx_listener listener = ((nx_feed *)feed)->sender.listener;
    return listener.wants_stop && listener.wants_stop(listener.self);
}

nx_status nx_open_feed(nx_run *run, nx_launch *launch, nx_error *error) {
    if (!launch->log && !launch->rrd_out && !launch->view && !launch->record)
        return launch->debug
                   ? nx_fail(error, NX_INVALID, "--debug: this run draws nothing; add --log, --view or --record")
                   : NX_OK;
    nx_feed *self = run->feed = NX_NEW(&run->arena, nx_feed, 1);
    if (!self)
        return nx_out_of_memory(error);
    *self = (nx_feed){.run = run,
                      .sender = {.listener = launch->listener, .outlets.stopped = &run->loop.stopped},
                      .log = {.add = nx_queue_entry, &self->sender},
                      .logger = {&self->log, "run"},
                      .script_logger = {&self->log, "script"},
                      .posed = -1};
    nx_init_sender(&self->sender);
    launch->listener = (nx_listener){note, wants_stop, self};
    NX_TRY(nx_check_rrd_out(self, launch, error));
    nx_outlets *outlets = &self->sender.outlets;
    if (launch->log || launch->rrd_out)
        NX_TRY(nx_start_writer(&run->arena, "save", launch->log ? "--log" : "--rrd-out", &outlets->saver, error));
    return launch->view ? nx_start_writer(&run->arena, "view", "--view", &outlets->viewer, error) : NX_OK;
}

nx_status nx_check_feed(nx_run *run, nx_error *error) {
    if (!run->feed)
        return NX_OK;
    NX_TRY(nx_await_writer(&run->feed->sender.outlets.saver, error));
    return nx_await_writer(&run->feed->sender.outlets.viewer, error);
}

const nx_logger *nx_run_logger(const nx_run *run) { return run->feed ? &run->feed->script_logger : NULL; }

// ---- Attaching ----

static nx_status hand_out_loggers(nx_run *run, nx_error *error) {
    nx_assembly *assembly = run->built.assembly;
    nx_logger *loggers = NX_NEW(&run->arena, nx_logger, assembly->part_count);
    if (!loggers)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_declaration *declared = &assembly->parts[i]->declared;
        const char *path = declared->component->peer ? declared->component->name : declared->key;
        loggers[i] = (nx_logger){&run->feed->log, path ? path : declared->prim + (*declared->prim == '/')};
        assembly->parts[i]->logger = &loggers[i];
    }
    nx_services *services = &run->outside.services;
    for (size_t i = 0; i < services->member_count; i++)
        services->members[i].context.logger = services->members[i].part->logger;
    return NX_OK;
}

// Each body has one history, and theirs follow the base's.
static nx_status prepare_sender(nx_run *run, nx_sender *sender, nx_error *error) {
    const nx_ring *ring = &run->built.ring;
    size_t worlds = run->loop.worlds;
    // Poses cut a batch's strides short, which --record alone must not pay for.
    bool pictured = sender->outlets.saver.process || sender->outlets.viewer.process;
    sender->histories = &run->histories;
    sender->width = ring->layout.stored_count;
    sender->shown_worlds = worlds == 1 || !pictured ? 0 : worlds < MOST_SHOWN_WORLDS ? worlds : MOST_SHOWN_WORLDS;
    sender->body_count = run->built.airframe.body_count;
    while (run->histories.sources[sender->first_body].part != run->built.base_pose)
        sender->first_body++;
    sender->period = sender->outlets.viewer.process ? LIVE_PERIOD : FILE_PERIOD;
    sender->tables = NX_NEW(&run->arena, char *, run->histories.count);
    run->feed->shown = NX_NEW(&run->arena, uint32_t, sender->shown_worlds * sender->width);
    if (!sender->tables || !run->feed->shown)
        return nx_out_of_memory(error);
    if (pictured)
        NX_TRY(nx_new_decoder(ring, &run->histories, 0, run->histories.count, &sender->row_decoder, error));
    return nx_new_decoder(ring, &run->histories, sender->first_body, sender->body_count, &sender->body_decoder, error);
}

nx_status nx_attach_feed(nx_run *run, const nx_launch *launch, nx_error *error) {
    nx_feed *self = run->feed;
    if (!self)
        return NX_OK;
    NX_TRY(nx_make_feed_files(self, launch, error));
    NX_TRY(hand_out_loggers(run, error));
    NX_TRY(prepare_sender(run, &self->sender, error));
    nx_follow_run(self);
    return nx_start_sender(&self->sender, error);
}

nx_status nx_begin_feed(nx_run *run, const nx_launch *launch, nx_error *error) {
    if (!run->feed)
        return NX_OK;
    const char *head = nx_feed_head(run, &run->feed->sender, launch->debug);
    if (!head)
        return nx_out_of_memory(error);
    nx_send_head(&run->feed->sender, head);
    return NX_OK;
}

// ---- Closing ----

nx_status nx_close_feed(nx_run *run, nx_error *error) {
    nx_feed *self = run->feed;
    if (!self || self->closed)
        return NX_OK;
    self->closed = true;
    if (self->begun)
        nx_take_last(self);
    nx_stop_sender(&self->sender, self->begun ? nx_feed_done(run) : NULL);
    if (!self->sender.head)
        nx_remove_rrd(self);
    return nx_check_sender(&self->sender, error);
}
