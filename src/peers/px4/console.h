// What PX4 says on its console, as a link inside the process.
#ifndef NX_PEERS_PX4_CONSOLE_H
#define NX_PEERS_PX4_CONSOLE_H

#include <stdbool.h>
#include <stdint.h>

// A peer, real or fake, offers an nx_px4_console under this name in its start, so look for it from the start pass on.
// There is none for an autopilot that was started elsewhere.
#define NX_PX4_CONSOLE_LINK "px4_console"

enum { NX_PX4_LINE_SIZE = 256 };

// It changes only on the thread that steps the run. Lines come without their level and module, and start empty.
typedef struct nx_px4_console {
    bool started;                   // start-up has finished, and the logger runs unless it is turned off
    int64_t warnings;               // and errors, so far
    char warning[NX_PX4_LINE_SIZE]; // the latest of them
    char refusal[NX_PX4_LINE_SIZE]; // the latest reason not to arm, such as "Preflight Fail: no heading reference"
    // A listener may set these two, to be given each warning and error in place of the run's notes.
    void (*hear)(void *listener, const char *warning);
    void *listener;
} nx_px4_console;

#endif
