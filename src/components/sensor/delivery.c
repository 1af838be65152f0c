// The way from a sample that is taken to the sensor's signal: faults, and then the delay.
#include "sensor.h"

// Each sensor calls these through SENSOR_KERNELS, so their own tables go unused.
#pragma GCC diagnostic ignored "-Wunused-const-variable"

// A sample's words are reals and integers alike, so they go by their bytes.
NX_INLINE nx_int get_word(const void *sample, size_t index) {
    nx_int word;
    __builtin_memcpy(&word, (const char *)sample + index * sizeof word, sizeof word);
    return word;
}

NX_INLINE void put_word(void *sample, size_t index, nx_mask when, nx_int word) {
    word = nx_int_select(when, word, get_word(sample, index));
    __builtin_memcpy((char *)sample + index * sizeof word, &word, sizeof word);
}

static void put_sample(const sensor *self, void *to, nx_mask when, nx_int time, const void *from) {
    put_word(to, 0, when, time);
    for (size_t i = 1, words = self->words; i < words; i++)
        put_word(to, i, when, get_word(from, i));
}

// A time before zero says that there has been no sample yet.
NX_KERNEL(await_first_sample, sensor) {
    self->latest[0] = nx_int_lit(-1);
    put_word(self->sample, 0, nx_is_zero(nx_int_lit(0)), nx_int_lit(-1));
}

// The ring has room for every sample on its way, since a delay fixes the rate.
static void enter_line(const sensor *self, nx_mask sent) {
    nx_int tick = self->world->tick, next = self->line->next_entry, after = next;
    nx_int arrival = nx_int_add(tick, nx_int_lit(self->delay_ticks));
    int32_t entries = (int32_t)(self->waiting_words / self->words);
    for (int32_t i = 0; i < entries; i++) {
        nx_int *entry = self->waiting + (size_t)i * self->words;

        nx_mask here = nx_and(sent, nx_int_equal(next, nx_int_lit(i)));
        put_sample(self, entry, here, arrival, self->latest);
        after = nx_int_select(here, nx_int_lit((i + 1) % entries), after);
    }
    self->line->next_entry = after;
}

void pass_on(const sensor *self, nx_real stuck) {
    nx_int tick = self->world->tick;
    nx_mask sent = nx_not(is_on(self->attributes->silent));
    nx_mask has_one = nx_int_less(nx_int_lit(-1), self->latest[0]);
    nx_mask moves = nx_and(sent, nx_not(nx_and(has_one, is_on(stuck))));
    put_word(self->latest, 0, sent, tick);
    for (size_t i = 1, words = self->words; i < words; i++)
        put_word(self->latest, i, i < self->sticking_words ? moves : sent, get_word(self->taken, i));
    if (self->line)
        enter_line(self, sent);
    // The sample of time zero does not wait, so that readers start from a real one.
    put_sample(self, self->sample, self->line ? nx_and(sent, nx_is_zero(tick)) : sent, tick, self->latest);
}

NX_KERNEL(watch_delay_line, sensor) {
    nx_int tick = self->world->tick;
    nx_mask arrives = nx_int_equal(self->waiting[0], tick);
    for (size_t at = self->words; at < self->waiting_words; at += self->words)
        arrives = nx_or(arrives, nx_int_equal(self->waiting[at], tick));
    self->line->due = nx_flag(nx_and(arrives, nx_not(nx_is_zero(tick))));
}

NX_KERNEL(leave_delay_line, sensor) {
    nx_int tick = self->world->tick, time = nx_int_sub(tick, nx_int_lit(self->delay_ticks));
    for (size_t at = 0; at < self->waiting_words; at += self->words)
        put_sample(self, self->sample, nx_int_equal(self->waiting[at], tick), time, self->waiting + at);
}
