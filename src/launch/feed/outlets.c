#include "launch/feed/outlets.h"

#include "core/pace.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <unistd.h>

enum { LONGEST_BACKLOG = 32 << 20, DYING_MS = 200 };
// s that the viewer has to catch up: from the end of the run, or if that is later, from its own start.
static const double VIEWER_PATIENCE = 2, VIEWER_START = 8;

typedef struct header {
    char kind[4];
    uint32_t size;
} header;

static nx_error *first_failure(nx_outlets *self) { return self->failure.status == NX_OK ? &self->failure : NULL; }

static void end_saver(nx_outlets *self, bool early) {
    nx_end_writer(&self->saver, -1);
    const char *words = self->saver.last_words;
    if (self->rrd && strstr(words, self->rrd))
        nx_fail(first_failure(self), NX_SYSTEM, "%s", words);
    else if (self->rrd && strstr(words, "; "))
        nx_fail(first_failure(self), NX_SYSTEM, "%s: %s", self->rrd, words);
    else if (self->rrd && (early || *words))
        nx_fail(first_failure(self), NX_SYSTEM,
                "%s: its writer ended before the file was whole (%s); free some disk or memory, and fly again",
                self->rrd, *words ? words : "it gave no reason");
}

static void await_room(const nx_feed_writer *writer, int patience_ms) {
    (void)poll(&(struct pollfd){.fd = writer->input, .events = POLLOUT}, 1, patience_ms);
}

static void save(nx_outlets *self, const void *bytes, size_t size) {
    for (size_t sent = 0; self->saver.process && sent < size;) {
        ssize_t count = write(self->saver.input, (const char *)bytes + sent, size - sent);
        if (count >= 0)
            sent += (size_t)count;
        else if (errno == EAGAIN)
            await_room(&self->saver, -1);
        else
            end_saver(self, true);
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
    } else if (errno != EAGAIN) {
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
    bool shown = self->viewer.process && (self->backlog.size < LONGEST_BACKLOG || strcmp(kind, "DONE") == 0);
    char *end = shown ? nx_extend(&self->backlog, sizeof start + size) : NULL;
    if (end)
        memcpy(mempcpy(end, &start, sizeof start), content, size);
    if (self->copy && strcmp(kind, "ROWS") != 0)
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
    end_saver(self, false);
    double deadline = fmax(nx_wall_seconds() + VIEWER_PATIENCE, self->viewer.began + VIEWER_START);
    while (self->viewer.process && self->backlog.size && ms_until(deadline)) {
        await_room(&self->viewer, ms_until(deadline));
        show_backlog(self);
    }
    nx_end_writer(&self->viewer, ms_until(deadline));
    free(self->backlog.data);
    self->backlog = (nx_bytes){0};
}
