// PX4's status texts, and the reasons that it gives in them or in events.
#include "peers/px4/client/client.h"

static const double CHUNK_WAIT = 0.2; // s: a text that fills its last chunk has nothing to mark its end

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

// Adds to a list of distinct reasons, and drops the oldest to make room.
static void add_reason(char list[NX_PX4_REASON_SIZE], const char *reason) {
    if (strstr(list, reason))
        return;
    while (*list && strlen(list) + strlen(reason) + 3 > NX_PX4_REASON_SIZE) {
        const char *second = strstr(list, ". ");
        second = second ? second + 2 : strchr(list, '\0');
        memmove(list, second, strlen(second) + 1);
    }
    size_t used = strlen(list);
    snprintf(list + used, NX_PX4_REASON_SIZE - used, "%s%s", used ? ". " : "", reason);
}

void nx_px4_note_reason(nx_px4_client *self, const char *reason) {
    if (self->state.armed) {
        add_reason(self->state.warning, reason);
        return;
    }
    self->reasons.latest_failure = self->now;
    if (self->transfer.rejected)
        return;
    if (self->reasons.outdated)
        self->state.refusal[0] = '\0';
    self->reasons.outdated = false;
    add_reason(self->state.refusal, reason);
}

static void note_warning(nx_px4_client *self, const char *text) {
    if (self->state.armed || starts_with(text, "Preflight") || starts_with(text, "Arming denied"))
        nx_px4_note_reason(self, text);
    if (starts_with(text, "Mission rejected") || starts_with(text, "Geofence"))
        snprintf(self->reasons.mission_fault, sizeof self->reasons.mission_fault, "%s", text);
}

static void finish_text(nx_px4_client *self) {
    nx_px4_reasons *reasons = &self->reasons;
    char *text = reasons->partial.text;
    for (size_t length = strlen(text); length > 0 && (unsigned char)text[length - 1] <= ' ';)
        text[--length] = '\0';
    if (!*text)
        return;
    reasons->texts[reasons->written++ % NX_PX4_KEPT_TEXTS] = reasons->partial;
    if (reasons->written - reasons->taken > NX_PX4_KEPT_TEXTS)
        reasons->taken++;
    if (reasons->partial.severity <= MAV_SEVERITY_WARNING)
        note_warning(self, text);
    *text = '\0';
}

static void hear_text(nx_px4_client *self, const mavlink_message_t *message) {
    NX_MAVLINK_DECODE(statustext, chunk, message);
    nx_px4_text *partial = &self->reasons.partial;
    if (chunk.chunk_seq == 0 || chunk.id != self->reasons.partial_id)
        finish_text(self);
    self->reasons.partial_id = chunk.id;
    size_t used = strlen(partial->text), length = strnlen(chunk.text, sizeof chunk.text);
    if (used != chunk.chunk_seq * sizeof chunk.text) // an earlier chunk was lost, or this one came twice
        return;
    partial->time = self->now;
    partial->severity = chunk.severity;
    snprintf(partial->text + used, sizeof partial->text - used, "%.*s", (int)length, chunk.text);
    if (length < sizeof chunk.text)
        finish_text(self);
}

bool nx_px4_next_text(nx_px4_client *self, nx_px4_text *text) {
    if (self->reasons.taken == self->reasons.written)
        return false;
    *text = self->reasons.texts[self->reasons.taken++ % NX_PX4_KEPT_TEXTS];
    return true;
}

// It hears a heartbeat before the state does.
void nx_px4_hear_reasons(nx_px4_client *self, const mavlink_message_t *message) {
    if (message->msgid == MAVLINK_MSG_ID_STATUSTEXT)
        hear_text(self, message);
    if (message->msgid == MAVLINK_MSG_ID_HEARTBEAT && !self->state.armed &&
        (mavlink_msg_heartbeat_get_base_mode(message) & MAV_MODE_FLAG_SAFETY_ARMED))
        self->state.refusal[0] = self->state.warning[0] = '\0';
}

void nx_px4_tick_reasons(nx_px4_client *self) {
    if (self->now > self->reasons.partial.time + CHUNK_WAIT)
        finish_text(self);
}
