#include "launch/scenario/pilot.h"

#include "launch/readers/name_list.h"
#include "peers/px4/console.h"

#include <math.h>

enum { WARNING_SEVERITY = 4 };

// PX4 gives most warnings twice: on its console, and in a status text.
static void hear_warning(void *pilot, const char *text) {
    nx_pilot *self = pilot;
    const nx_check *check = nx_find_check(self->scenario, NX_NO_WARNING);
    for (const nx_yaml *allowed = check ? check->allowed : NULL; allowed; allowed = allowed->next)
        if (strcasestr(text, allowed->text))
            return;
    char quoted[NX_PX4_LINE_SIZE + 2];
    (void)snprintf(quoted, sizeof quoted, "\"%s\"", text);
    if (strstr(self->warned, quoted))
        return;
    self->warnings++;
    nx_list_name(self->warned, sizeof self->warned, quoted);
}

nx_status nx_seat_pilot(nx_pilot *self, const nx_scenario *scenario, nx_run *run, nx_error *error) {
    *self = (nx_pilot){scenario, .entered_at = NAN};
    if (!nx_run_link(run, NX_OFFBOARD_LINK))
        return NX_OK;
    nx_px4_console *console = nx_run_link(run, NX_PX4_CONSOLE_LINK);
    if (console) {
        console->hear = hear_warning;
        console->listener = self;
    }
    return nx_px4_connect(run, NULL, &self->client, error);
}

// What PX4 warns of as it flies a failsafe out is no cause of it. Its words may come a moment after its heartbeat.
static void note_cause(nx_pilot *self, double seconds) {
    const double lag = 1; // s
    if (self->px4.armed && !self->px4.failsafe)
        self->cause_until = seconds + lag;
    if (self->px4.failsafe && seconds <= self->cause_until)
        memcpy(self->cause, self->px4.warning, sizeof self->cause);
}

bool nx_pilot_heard_cause(const nx_pilot *self, const nx_check *check) {
    return !check->allowed || strcasestr(self->cause, check->allowed->text);
}

void nx_pilot_listens(nx_pilot *self, double seconds) {
    for (nx_px4_text text; nx_px4_next_text(self->client, &text);)
        if (text.severity <= WARNING_SEVERITY)
            hear_warning(self, text.text);
    self->px4 = *nx_px4_read(self->client);
    self->has_armed |= self->px4.armed;
    note_cause(self, seconds);
    if (self->asking && self->px4.armed && self->px4.mode == self->asking->mode)
        self->obeyed |= 1ULL << (self->asking - self->scenario->events);
    if (!self->px4.armed || self->px4.mode == self->mode)
        return;
    self->mode = self->px4.mode;
    nx_list_name(self->modes, sizeof self->modes, nx_px4_mode_name(self->mode));
    const nx_check *check = nx_find_check(self->scenario, NX_ENTERS_MODES);
    if (!check || self->entered == check->mode_count || check->modes[self->entered] != self->mode)
        return;
    if (++self->entered == check->mode_count)
        self->entered_at = seconds;
}

nx_status nx_pilot_asks(nx_pilot *self, const nx_event *event, nx_error *error) {
    self->asking = event;
    return nx_px4_set_mode(self->client, event->mode, error);
}

void nx_pilot_leaves(nx_pilot *self) {
    nx_px4_close(self->client);
    self->client = NULL;
}
