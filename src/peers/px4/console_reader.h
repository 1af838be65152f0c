// What the lines of PX4's console mean.
#ifndef NX_PEERS_PX4_CONSOLE_READER_H
#define NX_PEERS_PX4_CONSOLE_READER_H

#include "peers/px4/console.h"

#include <nexus/peer.h>

typedef struct nx_console_reader {
    nx_px4_console console;
    const nx_context *context;
    bool booted, log_closed;
    bool ended;      // set as PX4 is killed, when a start-up script that is cut short complains
    char fault[512]; // from the start-up script
} nx_console_reader;

// A child's on_line, whose user is the reader. It shows each warning and error to the user.
void nx_read_console_line(void *user, const char *line);

#endif
