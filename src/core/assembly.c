#include "core/assembly.h"

#include "core/clock.h"

#include <string.h>

static const nx_field plain_real[] = {{NULL, NX_FIELD_REAL, 0, 0}};
const nx_type nx_real_type = {"real", sizeof(nx_real), NX_TABLE(field, plain_real)};

nx_status nx_new_assembly(nx_arena *arena, uint64_t seed, int64_t tick_ns, int substeps, nx_assembly **assembly,
                          nx_error *error) {
    nx_assembly *made = *assembly = NX_NEW(arena, nx_assembly, 1);
    if (!made)
        return nx_out_of_memory(error);
    made->arena = arena;
    made->seed = seed;
    made->tick_ns = tick_ns;
    made->substeps = substeps;
    return nx_add_clock(made, error);
}

static size_t most_bindings(const nx_component *component) {
    size_t count = 0;
    for (size_t i = 0; i < component->port_count; i++)
        count += component->ports[i].kind == NX_PORT_LIST ? component->ports[i].size / sizeof(void *) : 1;
    return count;
}

nx_status nx_add_part(nx_assembly *assembly, nx_declaration declared, nx_part **part, nx_error *error) {
    if (assembly->part_count == NX_MAX_PARTS)
        return nx_fail(error, NX_UNSUPPORTED, "%s: a run holds at most %d parts; declare fewer components",
                       declared.prim, NX_MAX_PARTS);
    const nx_component *component = declared.component;
    nx_arena *arena = assembly->arena;
    nx_part *made = *part = NX_NEW(arena, nx_part, 1);
    if (!made)
        return nx_out_of_memory(error);
    *made = (nx_part){
        .declared = declared,
        .instance = {nx_arena_array(arena, 1, component->size), component->size,
                     NX_NEW(arena, nx_binding, most_bindings(component)), 0},
        .ports = NX_NEW(arena, nx_slots, component->port_count),
        .when = NX_NEW(arena, nx_slot, component->stage_count),
    };
    if (!made->instance.bytes || !made->instance.bindings || !made->ports || !made->when)
        return nx_out_of_memory(error);
    made->host = made->instance.bytes;
    for (size_t i = 0; i < component->port_count; i++) {
        const nx_port *port = &component->ports[i];
        if (port->kind != NX_PORT_ATTRIBUTES)
            continue;
        NX_TRY(nx_add_slots(assembly, made, port->size, NX_SLOT_CONSTANT, &made->attributes, error));
        nx_bind_port(assembly, made, i, made->attributes);
    }
    assembly->parts[assembly->part_count++] = made;
    return NX_OK;
}

nx_status nx_add_search(nx_assembly *assembly, nx_search *search, nx_error *error) {
    if (assembly->search_count == NX_MAX_SEARCHES)
        return nx_fail(error, NX_UNSUPPORTED, "%s: a run holds at most %d searches; declare fewer colliders",
                       search->name, NX_MAX_SEARCHES);
    search->number = (uint32_t)assembly->search_count;
    assembly->searches[assembly->search_count++] = search;
    return NX_OK;
}

nx_status nx_add_slots(nx_assembly *assembly, const nx_part *owner, size_t bytes, nx_slot_kind kind, nx_slots *slots,
                       nx_error *error) {
    size_t count = bytes / sizeof(float);
    if (count > NX_MAX_SLOTS - assembly->slot_count)
        return nx_fail(error, NX_UNSUPPORTED, "%s: a world holds at most %d values; declare fewer components",
                       owner->declared.prim, NX_MAX_SLOTS);
    *slots = (nx_slots){assembly->slot_count, (nx_slot)count};
    assembly->slot_count += slots->count;
    nx_set_slot_kind(assembly, *slots, kind);
    return NX_OK;
}

void nx_set_slot_kind(nx_assembly *assembly, nx_slots slots, nx_slot_kind kind) {
    memset(assembly->kinds + slots.first, (int)kind, slots.count);
}

void nx_bind(nx_assembly *assembly, nx_part *part, size_t offset, nx_slots slots, bool writes) {
    nx_instance *instance = &part->instance;
    instance->bindings[instance->binding_count++] = (nx_binding){offset, slots.first, slots.count, writes};
    nx_place_instance(instance, assembly->area, sizeof(float), instance->bytes);
}

void nx_bind_port(nx_assembly *assembly, nx_part *part, size_t port, nx_slots slots) {
    const nx_port *declared = &part->declared.component->ports[port];
    bool writes = declared->kind == NX_PORT_OWN || declared->kind == NX_PORT_OUTPUT || declared->kind == NX_PORT_UPDATE;
    part->ports[port] = slots;
    nx_bind(assembly, part, declared->pointer, slots, writes);
}

size_t nx_port_length(const nx_part *part, const nx_port *port) {
    size_t length = 1;
    if (port->count)
        memcpy(&length, (const char *)part->instance.bytes + port->count - 1, sizeof length);
    return length;
}

nx_status nx_add_own_slots(nx_assembly *assembly, nx_part *part, nx_error *error) {
    static const nx_slot_kind kinds[] = {
        [NX_HELD] = NX_SLOT_HELD, [NX_DERIVED] = NX_SLOT_DERIVED, [NX_SCRATCH] = NX_SLOT_SCRATCH};
    const nx_component *component = part->declared.component;
    for (size_t i = 0; i < component->port_count; i++) {
        const nx_port *port = &component->ports[i];
        if ((port->kind != NX_PORT_OWN && port->kind != NX_PORT_OUTPUT) || part->ports[i].count)
            continue;
        nx_slots slots;
        NX_TRY(nx_add_slots(assembly, part, port->size * nx_port_length(part, port), kinds[port->lifetime], &slots,
                            error));
        nx_bind_port(assembly, part, i, slots);
    }
    return NX_OK;
}

const nx_attribute *nx_find_attribute(const nx_component *component, const char *name) {
    for (size_t i = 0; i < component->attribute_count; i++)
        if (strcmp(component->attributes[i].name, name) == 0)
            return &component->attributes[i];
    return NULL;
}

const nx_port *nx_find_port(const nx_component *component, const char *name) {
    for (size_t i = 0; i < component->port_count; i++)
        if (strcmp(component->ports[i].name, name) == 0)
            return &component->ports[i];
    return NULL;
}

const char *nx_instance_name(const nx_part *part) {
    const char *path = part->declared.key ? part->declared.key : part->declared.prim, *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

nx_status nx_no_such_writer(const nx_part *reader, const char *signal, const char *target, nx_error *error) {
    return nx_fail(error, NX_INVALID,
                   "%s.nexus:inputs:%s: nothing on %s writes the signal `%s`; target a prim that does",
                   reader->declared.prim, signal, target, signal);
}

bool nx_has_stage(const nx_component *component, bool on_host) {
    for (size_t i = 0; i < component->stage_count; i++)
        if ((component->stages[i].host != NULL) == on_host)
            return true;
    return false;
}

void *nx_attribute_home(nx_assembly *assembly, const nx_part *part, const nx_attribute *attribute) {
    if (nx_can_vary(attribute))
        return assembly->area + nx_attribute_slot(part, attribute);
    return (char *)part->instance.bytes + attribute->offset;
}

bool nx_runs_each_tick(const nx_component *component) {
    for (size_t i = 0; i < component->stage_count; i++)
        if (component->stages[i].phase == NX_EACH_TICK)
            return true;
    return false;
}
