#include "launch/attributes/agreement.h"

#include "launch/attributes/attributes.h"

#include <string.h>

enum { MOST_DRAWS = 12 }; // of one part whose every pairing of ends is tried; the rest go with those

// A copy of one part's attributes.
typedef struct trial {
    const nx_part *part;
    float values[NX_MAX_SLOTS];
} trial;

static void open_trial(trial *self, const nx_built *built, const nx_part *part) {
    self->part = part;
    memcpy(self->values, built->assembly->area + part->attributes.first, part->attributes.count * sizeof(float));
}

static void put(trial *self, const nx_live *live, const void *values) {
    // NOLINTNEXTLINE(clang-analyzer-unix.cstring.UninitializedRead): an attribute has one number or more
    memcpy(self->values + (live->now - self->part->attributes.first), values,
           nx_attribute_width(live->attribute) * sizeof(float));
}

static nx_status judge(const trial *self, const char *cause, nx_error *error) {
    const nx_part *part = self->part;
    nx_error refusal;
    nx_status status =
        part->declared.component->check(part->instance.bytes, self->values, part->declared.prim, &refusal);
    return status == NX_OK ? NX_OK : nx_fail(error, status, "%s%s", cause, refusal.message);
}

// Bit n of `ends` chooses an end for the part's nth draw. Gives how many draws it has.
static unsigned put_ends_and_changes(trial *self, const nx_built *built, unsigned ends, int32_t tick) {
    unsigned draws = 0;
    for (const nx_live *live = built->live; live; live = live->next) {
        if (live->part != self->part)
            continue;
        if (live->by_hand.count)
            put(self, live, live->ends[ends >> draws++ % MOST_DRAWS & 1]);
        for (size_t i = 0; i < live->change_count && live->changes[0][i].tick <= tick; i++) {
            float values[3];
            for (size_t element = 0; element < nx_attribute_width(live->attribute); element++)
                values[element] = live->changes[element][i].value;
            put(self, live, values);
        }
    }
    return draws < MOST_DRAWS ? draws : MOST_DRAWS;
}

static nx_status check_at(const nx_built *built, const nx_part *part, int32_t tick, nx_error *error) {
    trial tried;
    for (unsigned ends = 0, draws = 0; ends < 1U << draws; ends++) {
        open_trial(&tried, built, part);
        draws = put_ends_and_changes(&tried, built, ends, tick);
        NX_TRY(judge(&tried, tick ? "--at " : "--vary ", error));
    }
    return NX_OK;
}

nx_status nx_check_agreement(const nx_built *built, nx_error *error) {
    for (const nx_live *live = built->live; live; live = live->next) {
        if (!live->part->declared.component->check)
            continue;
        NX_TRY(check_at(built, live->part, 0, error));
        for (size_t i = 0; i < live->change_count; i++)
            NX_TRY(check_at(built, live->part, live->changes[0][i].tick, error));
    }
    return NX_OK;
}

nx_status nx_check_world_agrees(const nx_built *built, const nx_live *live, const float *values, const uint32_t *stored,
                                nx_error *error) {
    trial tried;
    open_trial(&tried, built, live->part);
    for (const nx_live *other = built->live; other; other = other->next)
        if (other->part == live->part)
            put(&tried, other, stored + nx_stored_index(&built->ring.layout, other->now));
    put(&tried, live, values);
    return judge(&tried, "", error);
}
