#include "peers/px4/console_reader.h"

#include "peers/px4/startup.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

// PX4's threads and the script share the console, so a line may start in the middle of another.
static const char *after(const char *line, const char *mark) {
    const char *found = strstr(line, mark);
    return found ? found + strlen(mark) : NULL;
}

static void keep(char kept[NX_PX4_LINE_SIZE], const char *text) {
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    (void)snprintf(kept, NX_PX4_LINE_SIZE, "%.*s", (int)length, text);
}

// "module] text"
static void take_warning(nx_console_reader *reader, const char *rest) {
    nx_px4_console *console = &reader->console;
    const char *text = after(rest, "] ");
    keep(console->warning, text ? text : rest);
    console->warnings++;
    if (console->hear)
        console->hear(console->listener, console->warning);
    else
        nx_note(reader->context, "PX4 %.*s: %s", (int)strcspn(rest, "]"), rest, console->warning);
    // "Arming denied: Resolve system health failures first" says less than the failure before it.
    bool vague = strstr(rest, "Resolve system health") && console->refusal[0];
    if (strstr(rest, "Preflight") || (strstr(rest, "Arming denied") && !vague))
        keep(console->refusal, console->warning);
}

void nx_read_console_line(void *user, const char *line) {
    static const char *const levels[] = {"WARN  [", "ERROR [", "PANIC ["};
    nx_console_reader *reader = user;
    const char *fault = after(line, NX_SAYS_FAULT);
    if (fault)
        (void)snprintf(reader->fault, sizeof reader->fault, "%s", fault);
    reader->booted |= after(line, NX_SAYS_STARTED) != NULL;
    reader->log_closed |= after(line, NX_SAYS_LOG_CLOSED) != NULL;
    if (after(line, "[simulator_mavlink] poll timeout")) // each second before its first tick, as a renderer loads
        return;
    // The run's one error covers what follows a fault.
    for (size_t i = 0; i < NX_COUNT(levels) && !reader->fault[0] && !reader->ended; i++) {
        const char *rest = after(line, levels[i]);
        if (rest)
            take_warning(reader, rest);
    }
}
