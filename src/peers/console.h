// A child's console.log. One thread appends to it, and another reads its lines back, so the file is their only queue.
#ifndef NX_PEERS_CONSOLE_H
#define NX_PEERS_CONSOLE_H

#include <nexus/logger.h>

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

enum { NX_LONGEST_LINE = 4095 }; // bytes; a longer one comes in pieces

typedef struct nx_line_reader {
    off_t offset;
    enum { NX_IN_TEXT, NX_AFTER_ESCAPE, NX_IN_SEQUENCE } state;
    size_t length;
    char line[NX_LONGEST_LINE + 1];
} nx_line_reader;

typedef struct nx_console {
    char path[PATH_MAX];
    int file;
    off_t start; // what lies before is from an earlier child of the same peer
    _Atomic off_t end;
    atomic_int fault; // the errno of a write that failed
    nx_line_reader reader;
    const nx_logger *logger; // gets each line as it is appended; or null
    nx_line_reader logged;
} nx_console;

typedef void nx_line_function(void *user, const char *line);

nx_status nx_console_open(nx_console *console, const char *folder, nx_error *error);
void nx_console_append(nx_console *console, const char *bytes, size_t size);
// Gives the lines that are new. Once the console has `ended`, the last needs no ending.
void nx_console_read(nx_console *console, bool ended, nx_line_function *on_line, void *user);
// The last few lines that fit, each after a newline and an indent.
void nx_console_tail(const nx_console *console, char *text, size_t size);
nx_status nx_console_check(const nx_console *console, nx_error *error); // fails if anything was lost
void nx_console_close(nx_console *console);

#endif
