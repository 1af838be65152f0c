#include "launch/feed/sender.h"

#include "core/clock.h"
#include "core/float_mode.h"
#include "core/listener.h"
#include "core/pace.h"
#include "system/thread.h"

// A full queue holds a second of a PX4 flight while the writer starts, and is a fraction of a second's work for it.
enum { WORTH_SENDING = 1 << 20, FULL = 8 << 20, MOST_ROWS = 4096, POSE_SIZE = sizeof(float[7]) };

static size_t size_of(const nx_feed_queue *queue) {
    return queue->jumps.size + queue->rows.size + queue->worlds.size + queue->entries.size + queue->frames.size;
}

static void free_queue(nx_feed_queue *queue) {
    free(queue->jumps.data);
    free(queue->rows.data);
    free(queue->worlds.data);
    free(queue->entries.data);
    free(queue->frames.data);
    *queue = (nx_feed_queue){0};
}

static const double ASKING_PERIOD = 0.5; // s of waiting between asking whether the user wants a stop

static struct timespec due_in(double seconds) {
    int64_t due_ns = (int64_t)(1e9 * (nx_wall_seconds() + seconds));
    return (struct timespec){due_ns / NX_NS_PER_S, due_ns % NX_NS_PER_S};
}

// ---- The thread ----

// Adds a table of that many rows for each of the histories.
static bool add_tables(nx_sender *self, nx_bytes *to, size_t first, size_t count, size_t rows) {
    const nx_history *histories = self->histories->all + first;
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += rows * histories[i].row_size;
    char *next = nx_extend(to, size);
    for (size_t i = 0; i < count && next; next += rows * histories[i++].row_size)
        self->tables[i] = next;
    return !to->failed;
}

static void send_rows(nx_sender *self, const uint32_t *rows, uint32_t count, nx_bytes *message) {
    message->size = 0;
    nx_append(message, &self->sent_rows, sizeof self->sent_rows);
    self->sent_rows += count;
    nx_append(message, &count, sizeof count);
    if (!add_tables(self, message, 0, self->histories->count, count))
        return;
    for (size_t row = 0; row < count; row++)
        nx_decode(self->row_decoder, rows + row * self->width, self->tables, row);
    nx_send_message(&self->outlets, "ROWS", message->data, message->size);
}

// The bodies' rows lie behind the message. Each has its time, and then the pose.
static void send_poses(nx_sender *self, const char *worlds, nx_bytes *message) {
    size_t size = sizeof(double) + self->shown_worlds * self->body_count * POSE_SIZE;
    message->size = 0;
    if (!nx_extend(message, size) || !add_tables(self, message, self->first_body, self->body_count, 1))
        return;
    char *next = mempcpy(message->data, worlds, sizeof(double));
    const uint32_t *stored = (const uint32_t *)(worlds + sizeof(double));
    for (size_t world = 0; world < self->shown_worlds; world++) {
        nx_decode(self->body_decoder, stored + world * self->width, self->tables, 0);
        for (size_t body = 0; body < self->body_count; body++)
            next = mempcpy(next, self->tables[body] + sizeof(double), POSE_SIZE);
    }
    nx_send_message(&self->outlets, "POSE", message->data, size);
}

static void send_queue(nx_sender *self, nx_feed_queue *queue, nx_bytes *message) {
    if (queue->jumps.failed || queue->rows.failed || queue->worlds.failed || queue->entries.failed ||
        queue->frames.failed) {
        nx_out_of_memory(&self->outlets.failure);
    } else {
        if (queue->jumps.size)
            nx_send_message(&self->outlets, "JUMP", queue->jumps.data, queue->jumps.size);
        size_t row_size = self->width * sizeof(uint32_t), rows = queue->rows.size / row_size;
        for (size_t first = 0; first < rows; first += MOST_ROWS)
            send_rows(self, (const uint32_t *)queue->rows.data + first * self->width,
                      rows - first < MOST_ROWS ? (uint32_t)(rows - first) : MOST_ROWS, message);
        for (size_t at = 0; at < queue->worlds.size; at += sizeof(double) + self->shown_worlds * row_size)
            send_poses(self, queue->worlds.data + at, message);
        if (queue->entries.size)
            nx_send_message(&self->outlets, "LOGS", queue->entries.data, queue->entries.size);
        for (size_t at = 0, size; at < queue->frames.size; at += sizeof size + size) {
            memcpy(&size, queue->frames.data + at, sizeof size);
            nx_send_message(&self->outlets, "FRAM", queue->frames.data + at + sizeof size, size);
        }
    }
    if (message->failed)
        nx_out_of_memory(&self->outlets.failure);
    queue->jumps.size = queue->rows.size = queue->worlds.size = queue->entries.size = queue->frames.size = 0;
    nx_flush_outlets(&self->outlets);
}

static bool await_head(nx_sender *self) {
    pthread_mutex_lock(&self->lock);
    while (!self->head && !self->stopping)
        pthread_cond_wait(&self->work, &self->lock);
    bool came = self->head;
    pthread_mutex_unlock(&self->lock);
    return came;
}

// Swaps the queue for an empty one, when it is due. False for the last time.
static bool take_queue(nx_sender *self, nx_feed_queue *taken) {
    struct timespec due = due_in(self->period);
    pthread_mutex_lock(&self->lock);
    while (!self->stopping && size_of(&self->queue) < WORTH_SENDING &&
           pthread_cond_timedwait(&self->work, &self->lock, &due) == 0) {
    }
    nx_feed_queue full = self->queue;
    self->queue = *taken;
    *taken = full;
    bool more = !self->stopping;
    pthread_cond_broadcast(&self->room);
    pthread_mutex_unlock(&self->lock);
    return more;
}

static void pass_on_news(nx_sender *self) {
    char *words = self->outlets.viewer.last_words;
    if (self->outlets.failure.status == NX_OK && !*words)
        return;
    pthread_mutex_lock(&self->lock);
    self->failure = self->outlets.failure;
    if (*words)
        memcpy(self->viewer_words, words, sizeof self->viewer_words);
    *words = '\0';
    self->has_news = true;
    pthread_mutex_unlock(&self->lock);
}

static void send_feed(nx_sender *self) {
    nx_feed_queue taken = {0};
    nx_bytes message = {0};
    nx_send_message(&self->outlets, "HEAD", self->head, strlen(self->head));
    nx_append(&message, self->outlets.folder, strlen(self->outlets.folder) + 1);
    nx_append(&message, self->outlets.rrd, self->outlets.rrd ? strlen(self->outlets.rrd) : 0);
    nx_send_message(&self->outlets, "PATH", message.data, message.size);
    nx_flush_outlets(&self->outlets);
    for (bool more = true; more; pass_on_news(self)) {
        more = take_queue(self, &taken);
        send_queue(self, &taken, &message);
    }
    const char *done = self->done ? self->done : "{}";
    nx_send_message(&self->outlets, "DONE", done, strlen(done));
    free_queue(&taken);
    free(message.data);
}

// Without a head there is nothing for the writers to finish.
static void close_outlets(nx_sender *self) {
    if (!self->head) {
        nx_end_writer(&self->outlets.saver, 0);
        nx_end_writer(&self->outlets.viewer, 0);
    }
    nx_close_outlets(&self->outlets);
    if (self->head)
        pass_on_news(self);
}

static void *work(void *sender) {
    nx_enter_float_mode();
    if (await_head(sender))
        send_feed(sender);
    close_outlets(sender);
    nx_sender *self = sender;
    pthread_mutex_lock(&self->lock);
    self->ended = true;
    pthread_cond_broadcast(&self->room);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

// ---- Its callers ----

void nx_init_sender(nx_sender *self) {
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&self->work, &monotonic);
    pthread_cond_init(&self->room, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&self->lock, NULL);
}

nx_status nx_start_sender(nx_sender *self, nx_error *error) {
    NX_TRY(nx_start_thread(&self->thread, work, self, error));
    self->started = true;
    return NX_OK;
}

void nx_send_head(nx_sender *self, const char *head) {
    pthread_mutex_lock(&self->lock);
    self->head = head;
    pthread_cond_signal(&self->work);
    pthread_mutex_unlock(&self->lock);
}

// With the lock. On the run's thread it asks, since Python hears of Ctrl-C in no other way.
static void await_thread(nx_sender *self, bool asks) {
    struct timespec due = due_in(ASKING_PERIOD);
    if (pthread_cond_timedwait(&self->room, &self->lock, &due) == 0 || !asks || !self->listener.wants_stop)
        return;
    pthread_mutex_unlock(&self->lock);
    if (self->listener.wants_stop(self->listener.self))
        atomic_store(self->outlets.stopped, true);
    pthread_mutex_lock(&self->lock);
}

// Locks the queue, and says whether it still takes anything.
static bool enter_queue(nx_sender *self, bool asks) {
    pthread_mutex_lock(&self->lock);
    while (self->head && !self->stopping && size_of(&self->queue) >= FULL)
        await_thread(self, asks);
    return !self->stopping;
}

static void leave_queue(nx_sender *self) {
    if (size_of(&self->queue) >= WORTH_SENDING)
        pthread_cond_signal(&self->work);
    pthread_mutex_unlock(&self->lock);
}

void nx_queue_jump(nx_sender *self, nx_jump jump) {
    if (enter_queue(self, false))
        nx_append(&self->queue.jumps, &jump, sizeof jump);
    leave_queue(self);
}

void nx_queue_rows(nx_sender *self, const uint32_t *rows, size_t count) {
    if (enter_queue(self, true))
        nx_append(&self->queue.rows, rows, count * self->width * sizeof *rows);
    leave_queue(self);
}

void nx_queue_worlds(nx_sender *self, double seconds, const uint32_t *stored) {
    if (enter_queue(self, true)) {
        nx_append(&self->queue.worlds, &seconds, sizeof seconds);
        nx_append(&self->queue.worlds, stored, self->shown_worlds * self->width * sizeof *stored);
    }
    leave_queue(self);
}

void nx_queue_frame(nx_sender *self, double seconds, size_t index, const nx_world_frame *frame) {
    const nx_channel_form *forms = frame->of->channels;
    size_t size = sizeof seconds + sizeof(uint32_t) + sizeof frame->placing;
    for (nx_channel channel = 0; channel < NX_CHANNELS; channel++)
        size += forms[channel].size;
    if (enter_queue(self, true)) {
        nx_bytes *frames = &self->queue.frames;
        nx_append(frames, &size, sizeof size);
        nx_append(frames, &seconds, sizeof seconds);
        nx_append(frames, &(uint32_t){(uint32_t)index}, sizeof(uint32_t));
        nx_append(frames, &frame->placing, sizeof frame->placing);
        for (nx_channel channel = 0; channel < NX_CHANNELS; channel++)
            nx_append(frames, frame->channels[channel], forms[channel].size);
    }
    leave_queue(self);
}

void nx_queue_entry(void *sender, nx_log_entry entry) {
    nx_sender *self = sender;
    size_t folder = strlen(entry.folder), name = strlen(entry.name);
    uint32_t numbers[] = {entry.kind, (uint32_t)(folder + 1 + name), (uint32_t)entry.size};
    if (enter_queue(self, false)) {
        nx_bytes *entries = &self->queue.entries;
        nx_append(entries, &(double){(double)entry.time_ns / NX_NS_PER_S}, sizeof(double));
        nx_append(entries, numbers, sizeof numbers);
        nx_append(entries, entry.folder, folder);
        nx_append(entries, "/", 1);
        nx_append(entries, entry.name, name);
        nx_append(entries, entry.value, entry.size);
    }
    leave_queue(self);
}

nx_status nx_check_sender(nx_sender *self, nx_error *error) {
    if (!self->has_news)
        return NX_OK;
    char words[sizeof self->viewer_words];
    pthread_mutex_lock(&self->lock);
    nx_error failure = self->failure;
    memcpy(words, self->viewer_words, sizeof words);
    *self->viewer_words = '\0';
    self->has_news = failure.status != NX_OK;
    pthread_mutex_unlock(&self->lock);
    if (*words)
        nx_tell(self->listener, "--view: the run goes on without the viewer (%s)", words);
    return failure.status == NX_OK ? NX_OK : nx_fail(error, failure.status, "%s", failure.message);
}

void nx_stop_sender(nx_sender *self, const char *done) {
    pthread_mutex_lock(&self->lock);
    self->done = done;
    self->stopping = true;
    pthread_cond_signal(&self->work);
    pthread_cond_broadcast(&self->room);
    while (self->started && !self->ended)
        await_thread(self, true);
    pthread_mutex_unlock(&self->lock);
    if (self->started)
        pthread_join(self->thread, NULL);
    else
        close_outlets(self);
    free_queue(&self->queue);
}
