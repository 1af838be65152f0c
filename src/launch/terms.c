#include "launch/terms.h"
#include "launch/own_attributes.h"

#include "core/float_mode.h"
#include "launch/attributes.h"
#include "launch/episodes.h"

#include <nexus/signals.h>
#include <nexus/spelling.h>

#include <string.h>

#define STATE "state"

// ---- Naming the state ----

typedef struct namer {
    nx_run *run;
    nx_named_state *state;
    const nx_layout *layout;
    bool *taken; // by place
    uint32_t target_count;
} namer;

// Adds the slots that have this standing and no name yet to the piece `name`, which is the last or a new one.
static void add_slots(namer *self, const char *name, nx_slots slots, nx_standing standing) {
    nx_named_state *state = self->state;
    for (nx_slot slot = slots.first; slot < slots.first + slots.count; slot++) {
        nx_slot place = nx_stored_index(self->layout, slot);
        if (place == self->layout->stored_count || self->taken[place] || state->map.places[place].standing != standing)
            continue;
        if (!state->piece_count || strcmp(state->pieces[state->piece_count - 1].name, name) != 0)
            state->pieces[state->piece_count++] =
                (nx_state_piece){name, standing == NX_FREE_REAL ? NX_FLOAT32 : NX_INT32, 0};
        state->pieces[state->piece_count - 1].width++;
        state->targets[self->target_count++] = (nx_target){slot, 0, 1};
        self->taken[place] = true;
    }
}

#define MEMBER(type, member) {offsetof(type, member) / sizeof(float), sizeof((type *)0)->member / sizeof(nx_slot)}
static const struct {
    const char *name;
    const nx_type *type;
    nx_slots within;
    bool rigid_only; // with joints, the limbs' `speeds` carry these on
} PLAIN_PIECES[] = {
    {STATE "/position", &nx_motion_type, MEMBER(nx_motion, position), false},
    {STATE "/attitude", &nx_motion_type, MEMBER(nx_motion, attitude), false},
    {STATE "/velocity", &nx_motion_type, MEMBER(nx_motion, velocity), true},
    {STATE "/rate", &nx_motion_type, MEMBER(nx_motion, rate), true},
    {STATE "/rotor_speeds", &nx_spin_type, MEMBER(nx_spin, absolute_speed), false},
    {STATE "/position_low", &nx_motion_type, MEMBER(nx_motion, position_low), false},
};

// One of the plain pieces, or past their end, a piece for each port.
static bool add_ports(namer *self, size_t plain) {
    const nx_assembly *assembly = self->run->built.assembly;
    for (nx_part *const *part = assembly->parts; part < assembly->parts + assembly->part_count; part++) {
        const nx_component *component = (*part)->declared.component;
        for (size_t i = 0; i < component->port_count; i++) {
            const nx_port *port = &component->ports[i];
            nx_slots slots = (*part)->ports[i];
            if (!slots.count || (port->kind != NX_PORT_OUTPUT && port->kind != NX_PORT_OWN))
                continue;
            if (plain == NX_COUNT(PLAIN_PIECES)) {
                const char *name = nx_arena_format(&self->run->arena, STATE "%s/%s.%s", (*part)->declared.prim,
                                                   component->name, port->name);
                if (!name)
                    return false;
                add_slots(self, name, slots, NX_FREE_REAL);
            } else if (port->type == PLAIN_PIECES[plain].type &&
                       !(PLAIN_PIECES[plain].rigid_only && self->run->built.trees)) {
                nx_slots within = PLAIN_PIECES[plain].within;
                add_slots(self, PLAIN_PIECES[plain].name, (nx_slots){slots.first + within.first, within.count},
                          NX_FREE_REAL);
            }
        }
    }
    return true;
}

static nx_status name_state(nx_run *run, nx_named_state *state, nx_error *error) {
    const nx_layout *layout = &run->built.ring.layout;
    namer self = {run, state, layout, .taken = NX_NEW(&run->arena, bool, layout->stored_count)};
    bool *lasting = NX_NEW(&run->arena, bool, layout->stored_count);
    state->pieces = NX_NEW(&run->arena, nx_state_piece, layout->stored_count);
    state->targets = NX_NEW(&run->arena, nx_target, layout->stored_count);
    if (!self.taken || !lasting || !state->pieces || !state->targets)
        return nx_out_of_memory(error);
    nx_mark_lasting(&run->built, lasting);
    NX_TRY(nx_map_state(&run->built.ring, lasting, &run->arena, &state->map, error));
    for (size_t plain = 0; plain <= NX_COUNT(PLAIN_PIECES); plain++)
        if (!add_ports(&self, plain))
            return nx_out_of_memory(error);
    add_slots(&self, STATE "/counters", (nx_slots){0, layout->slot_count}, NX_FREE_COUNTER);
    return NX_OK;
}

nx_status nx_name_state(nx_run *run, const nx_named_state **state, nx_error *error) {
    if (!run->state) {
        nx_named_state *made = NX_NEW(&run->arena, nx_named_state, 1);
        nx_float_mode mode = nx_enter_float_mode();
        nx_status status = made ? name_state(run, made, error) : nx_out_of_memory(error);
        nx_leave_float_mode(mode);
        NX_TRY(status);
        run->state = made;
    }
    *state = run->state;
    return NX_OK;
}

nx_status nx_run_state_pieces(nx_run *run, const nx_state_piece **pieces, size_t *count, nx_error *error) {
    const nx_named_state *state;
    NX_TRY(nx_name_state(run, &state, error));
    *pieces = state->pieces;
    *count = state->piece_count;
    return NX_OK;
}

// ---- Finding a term ----

static void add_value(nx_course_term *found, nx_target *targets, nx_slot slot) {
    targets[found->target_count++] = (nx_target){slot, found->width++, 1};
}

static nx_status find_state(nx_run *run, const char *name, nx_course_term *found, nx_target *targets, nx_number *number,
                            nx_error *error) {
    const nx_named_state *state;
    NX_TRY(nx_name_state(run, &state, error));
    nx_guess guess = {name, 8, NULL};
    const nx_target *first = state->targets;
    for (const nx_state_piece *piece = state->pieces; piece < state->pieces + state->piece_count;
         first += piece++->width) {
        nx_offer(&guess, piece->name);
        if (strcmp(name, STATE) == 0 ? piece->number != NX_FLOAT32 : strcmp(name, piece->name) != 0)
            continue;
        *number = piece->number;
        for (size_t i = 0; i < piece->width; i++)
            add_value(found, targets, first[i].slot);
    }
    if (!found->width)
        return nx_fail(error, NX_NOT_FOUND, "%s: the run's state has no such piece; give one of its own, such as %s",
                       name, guess.best ? guess.best : state->pieces[0].name);
    return NX_OK;
}

// Several parts may each hold the attribute.
static nx_status find_attribute(nx_run *run, const char *path, nx_course_term *found, nx_target *targets,
                                nx_error *error) {
    size_t width;
    NX_TRY(nx_run_attribute_width(run, path, &width, error));
    found->width = (uint32_t)width;
    found->is_attribute = true;
    for (const nx_live *live = run->built.live; live; live = live->next) {
        if (!nx_is_named(live, path))
            continue;
        for (uint32_t i = 0; i < width; i++)
            targets[found->target_count++] = (nx_target){live->first + i, i, (float)live->scale[i]};
        if (live->by_hand.count)
            targets[found->target_count++] = (nx_target){live->by_hand.first, NX_SETS_A_FLAG, 1};
    }
    return NX_OK;
}

static nx_status find_signal(nx_run *run, const nx_term *term, bool is_input, nx_course_term *found, nx_target *targets,
                             nx_number *number, nx_error *error) {
    const nx_signal *signal;
    NX_TRY(nx_run_signal(run, term->name, term->field, &signal, error));
    if (is_input && !signal->writable) // which says why
        return nx_run_write_signal(run, signal, (nx_array){0}, error);
    if ((*number = signal->number) == NX_FLOAT64)
        return nx_fail(error, NX_UNSUPPORTED, "%s: the host works out its %s in 64 bits; give a rollout a field of 32",
                       signal->key, signal->field);
    for (size_t i = 0; i < signal->width; i++)
        add_value(found, targets, nx_slots_of_signal(signal)[i]);
    return NX_OK;
}

nx_status nx_find_term(nx_run *run, const nx_term *term, bool is_input, nx_arena *arena, nx_course_term *found,
                       nx_number *number, nx_error *error) {
    const char *name = term->name;
    bool is_state = strcmp(name, STATE) == 0 || strncmp(name, STATE "/", sizeof STATE) == 0,
         is_attribute = !is_state && (*name == '/' || strchr(name, ':'));
    if (is_attribute && !is_input)
        return nx_fail(error, NX_INVALID, "%s: an attribute is no output; make it an input", name);
    if ((is_state || is_attribute) && (term->field || (is_input && term->every)))
        return nx_fail(error, NX_INVALID,
                       "%s: only a signal has a field, or a row for each tick as an input; leave those out", name);
    nx_target *targets = NX_NEW(arena, nx_target, run->built.ring.layout.slot_count);
    if (!targets)
        return nx_out_of_memory(error);
    *found = (nx_course_term){.targets = targets};
    *number = NX_FLOAT32;
    return is_state       ? find_state(run, name, found, targets, number, error)
           : is_attribute ? find_attribute(run, name, found, targets, error)
                          : find_signal(run, term, is_input, found, targets, number, error);
}
