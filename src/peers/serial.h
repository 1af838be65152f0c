// A serial link: two raw pseudo-terminals, joined by a thread of its own.
//
// It loses nothing: while one end isn't read, the other's writes fill the buffers and then wait, as under hardware flow
// control. An end may be closed and opened again. A container takes one as a bind mount, not as a device.
#ifndef NX_PEERS_SERIAL_H
#define NX_PEERS_SERIAL_H

#include <nexus/error.h>

#include <stdbool.h>

enum { NX_TERMINAL_PATH_SIZE = 32 };

// One raw pseudo-terminal: its master, which never blocks, and the end at `path`. False leaves the cause in errno.
// Either way, the caller closes each that is not -1.
bool nx_open_terminal(int *master, int *held, char path[NX_TERMINAL_PATH_SIZE]);

typedef struct nx_serial_link nx_serial_link;

nx_status nx_serial_open(nx_serial_link **link, nx_error *error);
const char *nx_serial_path(const nx_serial_link *link, int end); // end 0 or 1
void nx_serial_close(nx_serial_link *link);                      // takes null

#endif
