#include "launch/rollouts/terms.h"
#include "launch/attributes/own_attributes.h"

#include "launch/attributes/attributes.h"

#include <nexus/spelling.h>

#include <string.h>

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
        if (strcmp(name, NX_WHOLE_STATE) == 0 ? piece->number != NX_FLOAT32 : strcmp(name, piece->name) != 0)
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

static void find_stored_slots(const nx_layout *layout, nx_course_term *found, nx_target *targets) {
    for (nx_slot place = 0; place < layout->stored_count; place++)
        add_value(found, targets, layout->stored[place]);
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

const char nx_stored_slots[] = "the stored slots";

nx_status nx_find_term(nx_run *run, const nx_term *term, bool is_input, nx_arena *arena, nx_course_term *found,
                       nx_number *number, nx_error *error) {
    const char *name = term->name;
    bool is_state = strcmp(name, NX_WHOLE_STATE) == 0 || strncmp(name, NX_WHOLE_STATE "/", sizeof NX_WHOLE_STATE) == 0,
         is_attribute = !is_state && (*name == '/' || strchr(name, ':'));
    if (is_attribute && !is_input)
        return nx_fail(error, NX_INVALID, "%s: an attribute is no output; make it an input", name);
    if ((is_state || is_attribute) && (term->field || (is_input && term->every)))
        return nx_fail(error, NX_INVALID,
                       "%s: only a signal has a field, or a row for each tick as an input; leave those out", name);
    nx_target *targets = NX_NEW(arena, nx_target, 2 * (size_t)run->built.ring.layout.slot_count); // or remainders
    if (!targets)
        return nx_out_of_memory(error);
    *found = (nx_course_term){.targets = targets};
    *number = NX_FLOAT32;
    if (name == nx_stored_slots) {
        find_stored_slots(&run->built.ring.layout, found, targets);
        return NX_OK;
    }
    return is_state       ? find_state(run, name, found, targets, number, error)
           : is_attribute ? find_attribute(run, name, found, targets, error)
                          : find_signal(run, term, is_input, found, targets, number, error);
}
