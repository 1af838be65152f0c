#include "launch/feed/feed.h"

#include "launch/feed/head.h"
#include "launch/paths.h"
#include "system/file.h"

#include <nexus/signals.h>

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <unistd.h>

enum { MOST_SHOWN_WORLDS = 64, POSE_EVERY_NS = 40000000 };
static const double LIVE_PERIOD = 1.0 / 30, FILE_PERIOD = 0.25, RTF_PERIOD = 0.5; // s of wall time

typedef struct nx_feed {
    nx_run *run;
    nx_sender sender;
    nx_listener listener; // the launch's own
    nx_run_log log;
    nx_logger logger, script_logger;
    nx_row_sink *next_sink; // the recorder's earlier one, or null
    void *next_context;
    int64_t taken;     // of the recorder's rows
    uint32_t *shown;   // room for the shown worlds' stored slots
    int64_t posed;     // the pace's ticks when they were last queued
    double rtf_wall;   // the pace's wall time when the speed was last logged
    int64_t rtf_ticks; // and its ticks
    // Places among the stored slots, and the recorded world's last values there.
    nx_slot tick_place, ending_place, reached_place;
    uint32_t ending, reached;
    bool begun, closed;
} nx_feed;

// ---- Opening ----

static void note(void *feed, const char *line) {
    nx_feed *self = feed;
    nx_log_text(&self->logger, NX_LEVEL_WARNING, "%s", line);
    if (self->listener.note)
        self->listener.note(self->listener.self, line);
}

static bool wants_stop(void *feed) {
    nx_listener listener = ((nx_feed *)feed)->listener;
    return listener.wants_stop && listener.wants_stop(listener.self);
}

nx_status nx_open_feed(nx_run *run, nx_launch *launch, nx_error *error) {
    if (!launch->log && !launch->rrd_out && !launch->view && !launch->record)
        return NX_OK;
    nx_feed *self = run->feed = NX_NEW(&run->arena, nx_feed, 1);
    if (!self)
        return nx_out_of_memory(error);
    *self = (nx_feed){.run = run,
                      .listener = launch->listener,
                      .log = {.add = nx_queue_entry, &self->sender},
                      .logger = {&self->log, "run"},
                      .script_logger = {&self->log, "script"},
                      .posed = -1};
    nx_init_sender(&self->sender);
    launch->listener = (nx_listener){note, wants_stop, self};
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

// ---- Following the run ----

// At the row's time, which the run may be well past.
static void tell(nx_feed *self, const nx_logger *logger, const uint32_t *row, nx_level level, const char *event) {
    const nx_run *run = self->run;
    nx_run_log then = {(int32_t)row[self->tick_place] * run->built.assembly->tick_ns, self->log.add, self->log.self};
    nx_logger dated = {&then, logger->path};
    long long world = run->first_world + (long long)run->built.ring.layout.recorded_world;
    if (run->loop.worlds > 1)
        nx_log_text(&dated, level, "world %lld: %s", world, event);
    else
        nx_log_text(&dated, level, "%s", event);
}

static void tell_events(nx_feed *self, const uint32_t *row) {
    uint32_t ending = row[self->ending_place];
    uint32_t reached = self->reached_place == NX_NO_SLOT ? 0 : row[self->reached_place];
    if (reached > self->reached) {
        char event[64];
        (void)snprintf(event, sizeof event, "reached waypoint %u", reached);
        tell(self, self->run->built.guidance->logger, row, NX_LEVEL_INFO, event);
    }
    if (ending != self->ending && ending != NX_FLYING)
        tell(self, &self->logger, row, ending == NX_FINISHED ? NX_LEVEL_INFO : NX_LEVEL_ERROR,
             nx_ending_name((nx_ending)ending));
    self->reached = reached;
    self->ending = ending;
}

// The recorder's sink comes here at each block's end, so the new rows lie side by side.
static void take_rows(nx_feed *self) {
    const nx_recorder *recorder = &self->run->recorder;
    const uint32_t *rows = nx_kept_row(recorder, self->taken);
    size_t count = (size_t)(recorder->count - self->taken);
    self->taken = recorder->count;
    for (size_t i = 0; i < count; i++)
        tell_events(self, rows + i * recorder->width);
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
    if (!self->sender.shown_worlds || self->posed == self->run->pace.ticks)
        return NX_OK;
    self->posed = self->run->pace.ticks;
    nx_span shown = {0, loop->ring->layout.stored_count, 0, self->sender.shown_worlds};
    NX_TRY(loop->backend->gather(loop->backend, shown, self->shown, error));
    nx_queue_worlds(&self->sender, (double)self->log.time_ns / 1e9, self->shown);
    return NX_OK;
}

static void log_speed(nx_feed *self) {
    const nx_pace *pace = &self->run->pace;
    if (pace->wall - self->rtf_wall < RTF_PERIOD)
        return;
    double flown = 1e-9 * (double)((pace->ticks - self->rtf_ticks) * self->run->built.assembly->tick_ns);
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
    nx_set_log_time(&self->logger, run->loop.tick * run->built.assembly->tick_ns);
    take_rows(self);
    log_speed(self);
    if (run->pace.beat && run->loop.tick % run->pace.beat == 0)
        NX_TRY(take_poses(self, error));
    return nx_check_sender(&self->sender, self->listener, error);
}

// ---- Attaching ----

// A slip of the fingers must not cost a user another kind of file.
static nx_status check_rrd(const char *path, nx_error *error) {
    json_t *text = json_string(path);
    json_decref(text);
    if (!text)
        return nx_fail(error, NX_INVALID, "%s: the path is not UTF-8, which Rerun needs; name another with --rrd-out",
                       path);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    if (file < 0)
        return nx_fail(error, NX_SYSTEM, "%s: it cannot be written (%s); name another file with --rrd-out", path,
                       strerror(errno));
    char magic[3] = {0};
    bool foreign = lseek(file, 0, SEEK_END) > 0 && (pread(file, magic, 3, 0) != 3 || memcmp(magic, "RRF", 3) != 0);
    close(file);
    return foreign ? nx_fail(error, NX_EXISTS, "%s: it exists, and is no recording; name another with --rrd-out", path)
                   : NX_OK;
}

static nx_status place_rrd(nx_run *run, const char *named, nx_error *error) {
    const char *usual = nx_arena_format(&run->arena, "%s/" NX_RRD_FILE, run->folder), *here;
    const char *path = named ? nx_arena_format(&run->arena, "%s", named) : usual;
    if (!usual || !path)
        return nx_out_of_memory(error);
    if (named) {
        NX_TRY(nx_working_dir(&run->arena, &here, error));
        NX_TRY(nx_path_from(&run->arena, "--rrd-out", here, &path, error));
    }
    NX_TRY(check_rrd(path, error));
    if (named && symlink(path, usual) != 0) { // only `nexus view` would miss it
    }
    run->feed->sender.outlets.rrd = path;
    return nx_add_artifact(&(nx_context){.prim = "--log", .services = &run->outside.services}, "rrd", path, error);
}

static nx_status make_files(nx_run *run, const nx_launch *launch, nx_error *error) {
    nx_outlets *outlets = &run->feed->sender.outlets;
    const char *model = nx_arena_format(&run->arena, "%s/" NX_MODEL_FILE, run->folder);
    outlets->copy_path = nx_arena_format(&run->arena, "%s/" NX_FEED_FILE, run->folder);
    if (!model || !outlets->copy_path)
        return nx_out_of_memory(error);
    if (outlets->saver.process)
        NX_TRY(place_rrd(run, launch->rrd_out, error));
    if (launch->record && !(outlets->copy = fopen(outlets->copy_path, "wbe")))
        return nx_unusable_folder(run->folder, errno, error);
    return nx_replace_file(model, run->model.bytes, run->model.size, error);
}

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

static void find_places(nx_feed *self) {
    const nx_built *built = &self->run->built;
    const nx_layout *layout = &built->ring.layout;
    const nx_component *guidance = built->guidance ? built->guidance->declared.component : NULL;
    const nx_port *reached = guidance ? nx_find_port(guidance, "reached") : NULL;
    bool counts = reached && reached->kind == NX_PORT_OUTPUT && reached->type == &nx_count_type;
    nx_slot slot = counts ? built->guidance->ports[reached - guidance->ports].first : NX_NO_SLOT;
    self->reached_place =
        counts && built->assembly->kinds[slot] >= NX_SLOT_KEPT ? nx_stored_index(layout, slot) : NX_NO_SLOT;
    self->tick_place = nx_stored_index(layout, NX_WORLD_SLOT(layout, tick));
    self->ending_place = nx_stored_index(layout, NX_WORLD_SLOT(layout, ending));
}

// Each body has one history, and theirs follow the base's.
static nx_status prepare_sender(nx_run *run, nx_sender *sender, nx_error *error) {
    const nx_ring *ring = &run->built.ring;
    size_t worlds = run->loop.worlds;
    sender->histories = &run->histories;
    sender->width = ring->layout.stored_count;
    sender->shown_worlds = worlds == 1 ? 0 : worlds < MOST_SHOWN_WORLDS ? worlds : MOST_SHOWN_WORLDS;
    sender->body_count = run->built.airframe.body_count;
    while (run->histories.sources[sender->first_body].part != run->built.base_pose)
        sender->first_body++;
    sender->period = sender->outlets.viewer.process ? LIVE_PERIOD : FILE_PERIOD;
    sender->tables = NX_NEW(&run->arena, char *, run->histories.count);
    run->feed->shown = NX_NEW(&run->arena, uint32_t, sender->shown_worlds * sender->width);
    if (!sender->tables || !run->feed->shown)
        return nx_out_of_memory(error);
    if (sender->outlets.saver.process || sender->outlets.viewer.process)
        NX_TRY(nx_new_decoder(ring, &run->histories, 0, run->histories.count, &sender->row_decoder, error));
    return nx_new_decoder(ring, &run->histories, sender->first_body, sender->body_count, &sender->body_decoder, error);
}

nx_status nx_attach_feed(nx_run *run, const nx_launch *launch, nx_error *error) {
    nx_feed *self = run->feed;
    if (!self)
        return NX_OK;
    NX_TRY(make_files(run, launch, error));
    NX_TRY(hand_out_loggers(run, error));
    NX_TRY(prepare_sender(run, &self->sender, error));
    find_places(self);
    self->next_sink = run->recorder.sink;
    self->next_context = run->recorder.context;
    run->recorder.sink = sink;
    run->recorder.context = self;
    int64_t tick_ns = run->built.assembly->tick_ns;
    run->pace.beat = self->sender.shown_worlds ? (POSE_EVERY_NS + tick_ns - 1) / tick_ns : 0;
    run->pace.follow = nx_update_feed;
    run->pace.follower = self;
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

static void take_last(nx_feed *self) {
    const nx_loop *loop = &self->run->loop;
    nx_set_log_time(&self->logger, loop->tick * loop->ring->assembly->tick_ns);
    take_rows(self);
    (void)take_poses(self, NULL); // a backend that has failed has said so
    if (self->ending == NX_FLYING)
        nx_log_text(&self->logger, NX_LEVEL_INFO, "%s", loop->done ? nx_ending_name(NX_FINISHED) : "stopped");
}

nx_status nx_close_feed(nx_run *run, nx_error *error) {
    nx_feed *self = run->feed;
    if (!self || self->closed)
        return NX_OK;
    self->closed = true;
    if (self->begun)
        take_last(self);
    nx_stop_sender(&self->sender, self->begun ? nx_feed_done(run) : NULL);
    return nx_check_sender(&self->sender, self->listener, error);
}
