#include "core/storage.h"

#include <string.h>

static bool only_computes(const nx_component *component) {
    if (component->role < NX_ROLE_STATE || component->role == NX_ROLE_SENSOR || component->role == NX_ROLE_COST)
        return false;
    for (size_t i = 0; i < component->port_count; i++) {
        const nx_port *port = &component->ports[i];
        if (port->kind == NX_PORT_UPDATE || (port->kind == NX_PORT_OWN && port->lifetime == NX_HELD))
            return false;
    }
    for (size_t i = 0; i < component->stage_count; i++)
        if (component->stages[i].host || component->stages[i].rate || component->stages[i].when)
            return false;
    return true;
}

static bool reads_from(const nx_part *reader, const nx_part *writer) {
    for (size_t w = 0; w < writer->instance.binding_count; w++)
        for (size_t r = 0; r < reader->instance.binding_count && writer->instance.bindings[w].writes; r++)
            if (reader->instance.bindings[r].first == writer->instance.bindings[w].first)
                return true;
    return false;
}

static void wake_writers(const nx_assembly *assembly, const nx_part *reader, bool *idle) {
    for (size_t i = 0; i < assembly->part_count; i++) {
        if (idle[i] && reads_from(reader, assembly->parts[i])) {
            idle[i] = false;
            wake_writers(assembly, assembly->parts[i], idle);
        }
    }
}

static void change_kind(nx_assembly *assembly, nx_slots slots, nx_slot_kind from, nx_slot_kind to) {
    for (nx_slot slot = slots.first; slot < slots.first + slots.count; slot++)
        if (assembly->kinds[slot] == from)
            assembly->kinds[slot] = (uint8_t)to;
}

// The hash is of what carries a flight on. What a stateless part or the host wrote is not, so it does not matter to
// the hash who reads a pose, or whether the controls come from an autopilot or from a file.
static void find_idle_parts(nx_assembly *assembly, bool *idle) {
    for (size_t i = 0; i < assembly->part_count; i++)
        idle[i] = only_computes(assembly->parts[i]->declared.component) &&
                  nx_runs_each_tick(assembly->parts[i]->declared.component);
    for (size_t i = 0; i < assembly->part_count; i++)
        if (!idle[i])
            wake_writers(assembly, assembly->parts[i], idle);
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        const nx_component *component = part->declared.component;
        bool on_host_alone = nx_works_on_host(component) && !nx_has_stage(component, false);
        for (size_t p = 0; p < component->port_count && (only_computes(component) || on_host_alone); p++)
            if (component->ports[p].kind == NX_PORT_OUTPUT || component->ports[p].kind == NX_PORT_OWN)
                change_kind(assembly, part->ports[p], NX_SLOT_HELD, idle[i] ? NX_SLOT_SCRATCH : NX_SLOT_KEPT);
        for (size_t p = 0; p < component->port_count && !idle[i]; p++)
            if (nx_has_history(part, &component->ports[p]))
                change_kind(assembly, part->ports[p], NX_SLOT_SCRATCH, NX_SLOT_KEPT);
    }
}

static bool writes_every_tick(const nx_part *part) {
    const nx_component *component = part->declared.component;
    for (size_t i = 0; i < component->stage_count; i++)
        if (component->stages[i].phase == NX_EACH_TICK && component->stages[i].kernel && part->when[i] == NX_NO_SLOT)
            return true;
    return false;
}

static bool in_the_start(nx_role role) { return role == NX_ROLE_SCENE || role >= NX_ROLE_STATE; }

// Whether, in every tick and in the start, a part that writes these slots runs before the part `index` does.
static bool is_fresh(const nx_assembly *assembly, size_t index, nx_slot first) {
    nx_role role = assembly->parts[index]->declared.component->role;
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *other = assembly->parts[i];
        nx_role others = other->declared.component->role;
        bool before = others < role || (others == role && i <= index);
        if (!before || !writes_every_tick(other) || (in_the_start(role) && !in_the_start(others)))
            continue;
        for (size_t b = 0; b < other->instance.binding_count; b++)
            if (other->instance.bindings[b].writes && other->instance.bindings[b].first == first)
                return true;
    }
    return false;
}

// Scratch that is read before it is written would hold what another world left there, so each world keeps its own.
static void hold_stale_scratch(nx_assembly *assembly) {
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        bool ticks = nx_runs_each_tick(part->declared.component);
        for (size_t b = 0; b < part->instance.binding_count && ticks; b++) {
            nx_slots slots = {part->instance.bindings[b].first, part->instance.bindings[b].count};
            if (slots.count && assembly->kinds[slots.first] == NX_SLOT_SCRATCH && !is_fresh(assembly, i, slots.first))
                nx_set_slot_kind(assembly, slots, NX_SLOT_HELD);
        }
    }
}

// A host stage sees only stored slots.
static void store_for_host(nx_assembly *assembly, const nx_part *part) {
    for (size_t b = 0; b < part->instance.binding_count; b++) {
        nx_slots slots = {part->instance.bindings[b].first, part->instance.bindings[b].count};
        change_kind(assembly, slots, NX_SLOT_DERIVED, NX_SLOT_KEPT);
        change_kind(assembly, slots, NX_SLOT_SCRATCH, NX_SLOT_KEPT);
    }
}

void nx_find_idle_parts(nx_assembly *assembly, bool *idle) {
    hold_stale_scratch(assembly);
    find_idle_parts(assembly, idle);
}

// What an idle part writes is never in a segment.
static void store_scratch(nx_assembly *assembly, const bool *idle) {
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_instance *instance = &assembly->parts[i]->instance;
        for (const nx_binding *port = instance->bindings; port < instance->bindings + instance->binding_count; port++)
            if (!idle[i])
                change_kind(assembly, (nx_slots){port->first, port->count}, NX_SLOT_SCRATCH, NX_SLOT_KEPT);
    }
}

nx_status nx_choose_stored_slots(nx_assembly *assembly, const bool *idle, bool cut_by_host, nx_layout *layout,
                                 nx_error *error) {
    if (cut_by_host)
        store_scratch(assembly, idle);
    for (size_t i = 0; i < assembly->part_count; i++)
        if (nx_has_stage(assembly->parts[i]->declared.component, true))
            store_for_host(assembly, assembly->parts[i]);
    nx_slot *stored = NX_NEW(assembly->arena, nx_slot, assembly->slot_count);
    if (!stored)
        return nx_out_of_memory(error);
    for (nx_slot slot = 0; slot < assembly->slot_count; slot++)
        if (assembly->kinds[slot] >= NX_SLOT_KEPT)
            stored[layout->stored_count++] = slot;
    layout->stored = stored;
    for (size_t i = 0; i < assembly->part_count; i++) {
        nx_slots attributes = assembly->parts[i]->attributes;
        layout->varies |= memchr(assembly->kinds + attributes.first, NX_SLOT_KEPT, attributes.count) != NULL;
    }
    return NX_OK;
}
