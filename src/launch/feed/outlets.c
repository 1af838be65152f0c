#include "launch/feed/outlets.h"

#include "core/pace.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <unistd.h>

// Past the first backlog the viewer misses rows and poses, and past the second it is given up.
enum { LONG_BACKLOG = 32 << 20, LONGEST_BACKLOG = 128 << 20, DYING_MS = 200, LOOK_MS = 1000 };
enum { FRAME_BACKLOG = 1 << 20, FRAME_MS = 2 }; // it misses frames much sooner
// A saver is stuck after this many looks in which it took nothing and hardly ran; sooner if the run was stopped.
enum { IDLE_LOOKS = 60, IDLE_LOOKS_AFTER_STOP = 5 };
static const double LEAST_WORK = 0.01; // s of processor time in a look
// s that the viewer has to catch up: from the end of the run, or if that is later, from its own start.
static const double VIEWER_PATIENCE = 2, VIEWER_START = 8;

typedef struct header {
    char kind[4];
    uint32_t size;
} header;

static nx_error *first_failure(nx_outlets *self) { return self->failure.status == NX_OK ? &self->failure : NULL; }

// False if it is stuck.
static bool await_saver(const nx_outlets *self, int file, short events) {
    double worked = nx_writer_work(&self->saver);
    for (int idle = 0; idle < (atomic_load(self->stopped) ? IDLE_LOOKS_AFTER_STOP : IDLE_LOOKS);) {
        if (poll(&(struct pollfd){.fd = file, .events = events}, 1, LOOK_MS) > 0)
            return true;
        double before = worked;
        worked = nx_writer_work(&self->saver);
        idle = worked - before < LEAST_WORK ? idle + 1 : 0;
    }
    return false;
}

static void end_saver(nx_outlets *self, bool early, bool stuck) {
    if (!self->saver.process)
        return;
    nx_close_writer_input(&self->saver);
    stuck = stuck || !await_saver(self, self->saver.output, POLLIN);
    nx_end_writer(&self->saver, stuck ? 0 : LOOK_MS);
    const char *words = self->saver.last_words;
    if (stuck)
        nx_fail(first_failure(self), NX_SYSTEM,
                "%s: its writer was stuck, so the file lacks the flight's end; check its disk, and fly again",
                self->rrd);
    else if (self->saver.explained)
        nx_fail(first_failure(self), NX_SYSTEM, "%s", words);
    else if (early || *words)
        nx_fail(first_failure(self), NX_SYSTEM,
                "%s: its writer ended before the file was whole (%s); free some disk or memory, and fly again",
                self->rrd, *words ? words : "it gave no reason");
}

static void save(nx_outlets *self, const void *bytes, size_t size) {
    for (size_t sent = 0; self->saver.process && sent < size;) {
        ssize_t count = write(self->saver.input, (const char *)bytes + sent, size - sent);
        if (count >= 0)
            sent += (size_t)count;
        else if (errno != EAGAIN)
            end_saver(self, true, false);
        else if (!await_saver(self, self->saver.input, POLLOUT))
            end_saver(self, true, true);
    }
}

static void show_backlog(nx_outlets *self) {
    nx_bytes *backlog = &self->backlog;
    if (!self->viewer.process || !backlog->size)
        return;
    ssize_t count = write(self->viewer.input, backlog->data, backlog->size);
    if (count > 0) {
        backlog->size -= (size_t)count;
        memmove(backlog->data, backlog->data + count, backlog->size);
    } else if (errno != EAGAIN || backlog->size > LONGEST_BACKLOG) {
        nx_end_writer(&self->viewer, DYING_MS);
    }
}

static void check_copy(nx_outlets *self, bool written) {
    if (!written)
        nx_fail(first_failure(self), NX_SYSTEM,
                "%s: it cannot be written (%s); free some disk, or name another --run-dir", self->copy_path,
                strerror(errno));
}

void nx_send_message(nx_outlets *self, const char *kind, const void *content, size_t size) {
    header start = {.size = (uint32_t)size};
    memcpy(start.kind, kind, sizeof start.kind);
    bool is_rows = strcmp(kind, "ROWS") == 0, can_be_missed = is_rows || strcmp(kind, "POSE") == 0;
    bool is_frame = strcmp(kind, "FRAM") == 0;
    bool shown = self->viewer.process && (is_frame ? self->backlog.size < FRAME_BACKLOG && size < LONG_BACKLOG
                                                   : self->backlog.size < LONG_BACKLOG || !can_be_missed);
    char *end = shown ? nx_extend(&self->backlog, sizeof start + size) : NULL;
    if (end)
        memcpy(mempcpy(end, &start, sizeof start), content, size);
    while (is_frame && self->viewer.process && self->backlog.size && // a pipe holds only a part of one
           poll(&(struct pollfd){.fd = self->viewer.input, .events = POLLOUT}, 1, FRAME_MS) > 0)
        show_backlog(self);
    if (self->copy && !is_rows && !is_frame && strcmp(kind, "PATH") != 0)
        check_copy(self, fwrite(&start, sizeof start, 1, self->copy) == 1 && fwrite(content, size, 1, self->copy) == 1);
    save(self, &start, sizeof start);
    save(self, content, size);
}

void nx_flush_outlets(nx_outlets *self) {
    if (self->copy)
        check_copy(self, fflush(self->copy) == 0);
    show_backlog(self);
}

static int ms_until(double deadline) {
    double left = deadline - nx_wall_seconds();
    return left > 0 ? (int)(1e3 * left) : 0;
}

void nx_close_outlets(nx_outlets *self) {
    if (self->copy)
        check_copy(self, fclose(self->copy) == 0);
    self->copy = NULL;
    end_saver(self, false, false);
    double deadline = fmax(nx_wall_seconds() + VIEWER_PATIENCE, self->viewer.began + VIEWER_START);
    while (self->viewer.process && self->backlog.size && ms_until(deadline)) {
        (void)poll(&(struct pollfd){.fd = self->viewer.input, .events = POLLOUT}, 1, ms_until(deadline));
        show_backlog(self);
    }
    nx_end_writer(&self->viewer, ms_until(deadline));
    free(self->backlog.data);
    self->backlog = (nx_bytes){0};
}
