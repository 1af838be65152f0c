#include "peers/serial.h"

#include "system/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <termios.h>
#include <unistd.h>

typedef struct serial_end {
    int master;
    int held; // the end itself, kept open so that its user's close is no hang-up
    char path[NX_TERMINAL_PATH_SIZE];
    char bytes[4096]; // what was written to this end; bytes[sent..size) has yet to reach the other
    size_t sent, size;
} serial_end;

struct nx_serial_link {
    serial_end ends[2];
    int closing;
    bool relaying;
    pthread_t thread;
};

bool nx_open_terminal(int *master, int *held, char path[NX_TERMINAL_PATH_SIZE]) {
    struct termios mode;
    *held = -1;
    *master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (*master < 0 || grantpt(*master) || unlockpt(*master) || ptsname_r(*master, path, NX_TERMINAL_PATH_SIZE))
        return false;
    *held = open(path, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (*held < 0 || tcgetattr(*held, &mode))
        return false;
    cfmakeraw(&mode);
    return tcsetattr(*held, TCSANOW, &mode) == 0;
}

static bool open_end(serial_end *end) { return nx_open_terminal(&end->master, &end->held, end->path); }

static void carry(serial_end *from, const serial_end *to) {
    if (from->sent == from->size) {
        ssize_t count = read(from->master, from->bytes, sizeof from->bytes);
        if (count <= 0)
            return;
        from->sent = 0;
        from->size = (size_t)count;
    }
    ssize_t count = write(to->master, from->bytes + from->sent, from->size - from->sent);
    if (count > 0)
        from->sent += (size_t)count;
}

static void *relay(void *argument) {
    nx_serial_link *link = argument;
    for (;;) {
        struct pollfd waits[] = {
            {.fd = link->ends[0].master}, {.fd = link->ends[1].master}, {.fd = link->closing, .events = POLLIN}};
        for (int i = 0; i < 2; i++) {
            if (link->ends[i].sent == link->ends[i].size)
                waits[i].events |= POLLIN;
            else
                waits[1 - i].events |= POLLOUT;
        }
        poll(waits, NX_COUNT(waits), -1);
        if (waits[2].revents)
            return NULL;
        for (int i = 0; i < 2; i++)
            if ((waits[i].revents & POLLIN) || (waits[1 - i].revents & POLLOUT))
                carry(&link->ends[i], &link->ends[1 - i]);
    }
}

nx_status nx_serial_open(nx_serial_link **link, nx_error *error) {
    nx_serial_link *self = *link = calloc(1, sizeof *self);
    if (!self)
        return nx_out_of_memory(error);
    self->ends[0].master = self->ends[0].held = self->ends[1].master = self->ends[1].held = -1;
    self->closing = eventfd(0, EFD_CLOEXEC);
    nx_status status = self->closing >= 0 && open_end(&self->ends[0]) && open_end(&self->ends[1])
                           ? nx_start_thread(&self->thread, relay, self, error)
                           : nx_fail(error, NX_SYSTEM,
                                     "a serial link: no pseudo-terminal (%s); check that /dev/pts is mounted, and "
                                     "close some files",
                                     strerror(errno));
    self->relaying = status == NX_OK;
    if (status != NX_OK) {
        nx_serial_close(self);
        *link = NULL;
    }
    return status;
}

const char *nx_serial_path(const nx_serial_link *link, int end) { return link->ends[end].path; }

void nx_serial_close(nx_serial_link *link) {
    if (!link)
        return;
    if (link->relaying) {
        eventfd_write(link->closing, 1);
        pthread_join(link->thread, NULL);
    }
    const int files[] = {link->closing, link->ends[0].held, link->ends[0].master, link->ends[1].held,
                         link->ends[1].master};
    for (size_t i = 0; i < NX_COUNT(files); i++)
        if (files[i] >= 0)
            close(files[i]);
    free(link);
}
