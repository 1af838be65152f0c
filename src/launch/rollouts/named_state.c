#include "launch/rollouts/named_state.h"

#include "core/float_mode.h"
#include "launch/worlds/episodes.h"
#include "physics/limbs/tree.h"

#include <string.h>

#define WITHIN(type, member) ((nx_slot)(offsetof(type, member) / sizeof(nx_slot)))

enum { TWIST = 6 }; // speeds of a floating limb

typedef struct namer {
    nx_run *run;
    nx_named_state *state;
    const nx_layout *layout;
    const nx_tree *tree; // or null
    bool *taken;         // by place
    uint32_t target_count;
    bool out_of_memory;
} namer;

static nx_slots slots_of(const nx_part *part, const char *port) {
    return part->ports[nx_find_port(part->declared.component, port) - part->declared.component->ports];
}

static bool is_own(const nx_port *port) { return port->kind == NX_PORT_OUTPUT || port->kind == NX_PORT_OWN; }

// ---- What the map is told ----

static void mark(const nx_layout *layout, nx_slot first, size_t count, bool *marks) {
    for (nx_slot slot = first; slot < first + count; slot++)
        if (nx_stored_index(layout, slot) < layout->stored_count)
            marks[nx_stored_index(layout, slot)] = true;
}

static void mark_real_fields(const nx_layout *layout, const nx_type *type, nx_slots slots, bool *real) {
    for (size_t at = 0; type && type->size && at < slots.count * sizeof(nx_slot); at += type->size)
        for (const nx_field *field = type->fields; field < type->fields + type->field_count; field++)
            if (field->kind == NX_FIELD_REAL)
                mark(layout, slots.first + (nx_slot)((at + field->offset) / sizeof(nx_slot)),
                     field->length ? field->length : 1, real);
}

static void mark_typed_reals(const nx_built *built, bool *real) {
    const nx_assembly *assembly = built->assembly;
    for (nx_part *const *part = assembly->parts; part < assembly->parts + assembly->part_count; part++) {
        const nx_component *component = (*part)->declared.component;
        for (size_t i = 0; i < component->port_count; i++)
            if (is_own(&component->ports[i]))
                mark_real_fields(&built->ring.layout, component->ports[i].type, (*part)->ports[i], real);
    }
    for (const nx_live *live = built->live; live; live = live->next)
        mark(&built->ring.layout, live->first, live->attribute->type == NX_FLOAT3 ? 3 : 1, real);
}

static bool floats(const namer *self, size_t limb) { return !limb || self->tree->plans[limb].kind == NX_FLOATING; }

// A tree steps a floating limb by its twist, which is in world axes and half a substep behind its rate and velocity.
static void restate_twists(namer *self, nx_restatement *all) {
    const nx_built *built = &self->run->built;
    for (size_t limb = 0; self->tree && limb < self->tree->limbs; limb++) {
        nx_slot motion = slots_of(built->motions[limb], "motion").first;
        for (nx_slot k = 0; floats(self, limb) && k < TWIST; k++) {
            nx_slot speed = slots_of(built->trees, "speeds").first + WITHIN(nx_speed, value) +
                            (nx_slot)((self->tree->plans[limb].first + k) * sizeof(nx_speed) / sizeof(nx_slot));
            all[self->state->map.restatement_count++] =
                k < 3 ? (nx_restatement){speed, motion + WITHIN(nx_motion, rate),
                                         motion + WITHIN(nx_motion, rotation) + 3 * k}
                      : (nx_restatement){speed, motion + WITHIN(nx_motion, velocity) + k - 3, NX_NO_SLOT};
            mark(self->layout, speed, 1, self->taken);
        }
    }
}

// ---- The pieces ----

// To the piece `name`, which is the last or a new one.
static void add_slot(namer *self, const char *name, nx_slot slot, nx_number number) {
    nx_named_state *state = self->state;
    self->out_of_memory |= !name;
    if (!name)
        return;
    if (!state->piece_count || strcmp(state->pieces[state->piece_count - 1].name, name) != 0)
        state->pieces[state->piece_count++] = (nx_state_piece){name, number, 0};
    state->pieces[state->piece_count - 1].width++;
    state->targets[self->target_count++] = (nx_target){slot, 0, 1};
}

// Those that are free, hold that kind of number, and have no name yet.
static void add_slots(namer *self, const char *name, nx_slots slots, nx_number number) {
    for (nx_slot slot = slots.first; slot < slots.first + slots.count; slot++) {
        nx_slot place = nx_stored_index(self->layout, slot);
        if (place == self->layout->stored_count || self->taken[place] ||
            self->state->map.places[place].standing != (number == NX_FLOAT32 ? NX_FREE_REAL : NX_FREE_COUNTER))
            continue;
        add_slot(self, name, slot, number);
        self->taken[place] = true;
    }
}

// With `type`, one slot of each port that has it. Else a piece for each port.
static void add_ports(namer *self, const nx_type *type, const char *name, nx_slot within) {
    const nx_assembly *assembly = self->run->built.assembly;
    for (nx_part *const *part = assembly->parts; part < assembly->parts + assembly->part_count; part++) {
        const nx_component *component = (*part)->declared.component;
        for (size_t i = 0; i < component->port_count; i++) {
            const nx_port *port = &component->ports[i];
            nx_slots slots = (*part)->ports[i];
            if (!slots.count || !is_own(port))
                continue;
            if (!type)
                add_slots(self,
                          nx_arena_format(&self->run->arena, NX_WHOLE_STATE "%s/%s.%s", (*part)->declared.prim,
                                          component->name, port->name),
                          slots, NX_FLOAT32);
            else if (port->type == type)
                add_slots(self, name, (nx_slots){slots.first + within, 1}, NX_FLOAT32);
        }
    }
}

static const char *name_in_limb(namer *self, size_t limb, const char *piece) {
    const char *prim = limb ? self->run->built.motions[limb]->declared.prim : "";
    return nx_arena_format(&self->run->arena, NX_WHOLE_STATE "%s/%s", prim, piece);
}

#define ADD_MOTION(self, limb, member)                                                                                 \
    add_slots(self, name_in_limb(self, limb, #member),                                                                 \
              (nx_slots){slots_of((self)->run->built.motions[limb], "motion").first + WITHIN(nx_motion, member),       \
                         sizeof((nx_motion *)0)->member / sizeof(nx_slot)},                                            \
              NX_FLOAT32)

static void add_floating_limbs(namer *self) {
    nx_slot remainder = self->layout->slot_count;
    for (size_t limb = 0; limb < (self->tree ? self->tree->limbs : 1); limb++) {
        if (!floats(self, limb))
            continue;
        ADD_MOTION(self, limb, position);
        ADD_MOTION(self, limb, attitude);
        ADD_MOTION(self, limb, velocity);
        ADD_MOTION(self, limb, rate);
        if (!limb)
            add_ports(self, &nx_spin_type, NX_WHOLE_STATE "/rotor_speeds", WITHIN(nx_spin, absolute_speed));
        ADD_MOTION(self, limb, position_low);
        const char *name = self->tree ? name_in_limb(self, limb, "twist_low") : NULL;
        for (int k = 0; self->tree && k < 2 * TWIST; k++)
            add_slot(self, name, remainder++, NX_FLOAT32);
    }
}

static nx_status name_state(nx_run *run, nx_named_state *state, nx_error *error) {
    const nx_built *built = &run->built;
    const nx_layout *layout = &built->ring.layout;
    size_t places = layout->stored_count, most = places + (size_t)TWIST * NX_MAX_LIMBS;
    namer self = {run, state, layout, built->trees ? built->trees->instance.bytes : NULL,
                  .taken = NX_NEW(&run->arena, bool, places)};
    bool *lasting = NX_NEW(&run->arena, bool, places), *typed_real = NX_NEW(&run->arena, bool, places);
    nx_restatement *restatements = NX_NEW(&run->arena, nx_restatement, most - places);
    *state = (nx_named_state){{&built->ring, lasting, typed_real, .restatements = restatements},
                              NX_NEW(&run->arena, nx_state_piece, most),
                              .targets = NX_NEW(&run->arena, nx_target, most)};
    if (!self.taken || !lasting || !typed_real || !restatements || !state->pieces || !state->targets)
        return nx_out_of_memory(error);
    nx_mark_lasting(built, lasting);
    mark_typed_reals(built, typed_real);
    restate_twists(&self, restatements);
    NX_TRY(nx_map_state(&state->map, &run->arena, error));
    add_floating_limbs(&self);
    add_ports(&self, NULL, NULL, 0);
    add_slots(&self, NX_WHOLE_STATE "/counters", (nx_slots){0, layout->slot_count}, NX_INT32);
    state->accesses = NX_NEW(&run->arena, nx_rollout *, 2 * (state->piece_count + 1));
    return self.out_of_memory || !state->accesses ? nx_out_of_memory(error) : NX_OK;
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
