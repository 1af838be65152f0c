#include "peers/console.h"

#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { TAIL_LINES = 6, TAIL_WIDTH = 200, ESCAPE = 27 };

static nx_status unwritable(const nx_console *console, int cause, nx_error *error) {
    return nx_fail(error, NX_SYSTEM, "%.700s: cannot be written (%s); free some space, or name another run folder",
                   console->path, strerror(cause));
}

nx_status nx_console_open(nx_console *console, const char *folder, nx_error *error) {
    NX_TRY(nx_make_folders(folder, error));
    if (snprintf(console->path, sizeof console->path, "%s/console.log", folder) >= (int)sizeof console->path)
        return nx_unusable_folder(folder, ENAMETOOLONG, error);
    console->file = open(console->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (console->file < 0)
        return unwritable(console, errno, error);
    console->end = console->reader.offset = console->start = lseek(console->file, 0, SEEK_END);
    return NX_OK;
}

static void give_line(nx_line_reader *reader, nx_line_function *on_line, void *user) {
    reader->line[reader->length] = '\0';
    reader->length = 0;
    on_line(user, reader->line);
}

// Drops control characters and ECMA-48 sequences, such as colours.
static void take_byte(nx_line_reader *reader, unsigned char byte, nx_line_function *on_line, void *user) {
    if (byte == '\n') {
        reader->state = NX_IN_TEXT;
        give_line(reader, on_line, user);
    } else if (byte == ESCAPE) {
        reader->state = NX_AFTER_ESCAPE;
    } else if (reader->state == NX_AFTER_ESCAPE) {
        reader->state = byte == '[' || byte < '0' ? NX_IN_SEQUENCE : NX_IN_TEXT;
    } else if (reader->state == NX_IN_SEQUENCE) {
        reader->state = byte < '@' ? NX_IN_SEQUENCE : NX_IN_TEXT;
    } else if (byte >= ' ' || byte == '\t') {
        if (reader->length == NX_LONGEST_LINE)
            give_line(reader, on_line, user);
        reader->line[reader->length++] = (char)byte;
    }
}

static void log_line(void *console, const char *line) {
    nx_level level = strstr(line, "ERROR") ? NX_LEVEL_ERROR : strstr(line, "WARN") ? NX_LEVEL_WARNING : NX_LEVEL_INFO;
    if (*line)
        nx_log_text(((nx_console *)console)->logger, level, "%s", line);
}

void nx_console_append(nx_console *console, const char *bytes, size_t size) {
    if (!console->fault && !nx_write_all(console->file, bytes, size))
        console->fault = errno;
    console->end = lseek(console->file, 0, SEEK_CUR);
    for (size_t i = 0; i < size && console->logger; i++)
        take_byte(&console->logged, (unsigned char)bytes[i], log_line, console);
}

static void read_lines(const nx_console *console, nx_line_reader *reader, bool ended, nx_line_function *on_line,
                       void *user) {
    for (off_t end = console->end; reader->offset < end;) {
        unsigned char block[4096];
        ssize_t count = pread(console->file, block, sizeof block, reader->offset);
        reader->offset = count > 0 ? reader->offset + count : end;
        for (ssize_t i = 0; i < count; i++)
            take_byte(reader, block[i], on_line, user);
    }
    if (ended && reader->length)
        give_line(reader, on_line, user);
}

void nx_console_read(nx_console *console, bool ended, nx_line_function *on_line, void *user) {
    read_lines(console, &console->reader, ended, on_line, user);
}

typedef struct last_lines {
    char lines[TAIL_LINES][TAIL_WIDTH]; // the newest first
} last_lines;

static void keep_line(void *user, const char *line) {
    last_lines *last = user;
    if (!*line)
        return;
    memmove(last->lines[1], last->lines[0], sizeof last->lines - TAIL_WIDTH);
    (void)snprintf(last->lines[0], TAIL_WIDTH, "\n    %.*s", TAIL_WIDTH - 6, line);
}

void nx_console_tail(const nx_console *console, char *text, size_t size) {
    off_t recent = console->end - (off_t)TAIL_LINES * NX_LONGEST_LINE;
    nx_line_reader reader = {.offset = recent > console->start ? recent : console->start};
    last_lines last = {0};
    read_lines(console, &reader, true, keep_line, &last);
    size_t count = 0;
    for (size_t length = 0; count < TAIL_LINES && (length += strlen(last.lines[count])) < size;)
        count++;
    *text = '\0';
    while (count > 0)
        text = stpcpy(text, last.lines[--count]);
}

nx_status nx_console_check(const nx_console *console, nx_error *error) {
    return console->fault ? unwritable(console, console->fault, error) : NX_OK;
}

void nx_console_close(nx_console *console) { close(console->file); }
