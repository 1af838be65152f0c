#include "launch/parts/making.h"

#include "launch/cite.h"
#include "launch/flight_stack.h"
#include "system/sha256.h"

#include <nexus/vehicle.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// The first four bytes, little-endian, of the SHA-256 of "<seed>:<prim>".
static nx_status derive_seed(nx_arena *arena, uint64_t seed, const char *prim, uint32_t *derived, nx_error *error) {
    const char *text = nx_arena_format(arena, "%" PRIu64 ":%s", seed, prim);
    if (!text)
        return nx_out_of_memory(error);
    char hash[NX_SHA256_SIZE];
    nx_sha256(text, strlen(text), hash);
    hash[8] = '\0';
    *derived = __builtin_bswap32((uint32_t)strtoul(hash, NULL, 16));
    return NX_OK;
}

static nx_status check_can_be_made(const nx_launch *launch, const nx_unmade *unmade, const char *prim,
                                   nx_error *error) {
    const char *schema = unmade->row.schema;
    if (unmade->fault && !unmade->listed)
        return nx_fail(error, NX_INVALID, "%s: %s", prim, unmade->fault);
    if (!unmade->listed && !unmade->entry)
        return nx_fail(error, NX_INVALID,
                       "%s: no registry row maps %s to a class; give its package a nexus.registry entry point of that "
                       "name, or register one",
                       prim, schema);
    if (!launch->maker)
        return nx_fail(
            error, NX_UNSUPPORTED,
            "%s: %s is the Python class %s; fly it with `nexus run` or nexus_uav.Sim, or deactivate the prim", prim,
            schema, unmade->entry);
    return NX_OK;
}

// The mixers ask each rotor for its channel, which its command element gives.
static void give_channel(const nx_request *request) {
    nx_rotor *rotor = request->build->rotor;
    rotor->channel = (int)(rotor - request->build->vehicle->rotors);
    for (const nx_value *value = request->values; value < request->values + request->value_count; value++)
        if (strcmp(value->name, "nexus:channel") == 0 && value->numbers && value->count == 1 && *value->numbers >= 0 &&
            *value->numbers < NX_MAX_CHANNELS)
            rotor->channel = (int)*value->numbers;
}

// What the component holds as attributes can vary and change, so those stand in for the authored values.
static void drop_held_values(nx_request *request, const nx_component *made) {
    nx_value *values = (nx_value *)request->values;
    size_t kept = 0;
    for (size_t i = 0; i < request->value_count; i++)
        if (!nx_find_attribute(made, values[i].name))
            values[kept++] = values[i];
    request->value_count = kept;
}

nx_status nx_make_part(nx_model *model, const nx_launch *launch, const nx_unmade *unmade, const nx_prim *prim,
                       nx_request *request, nx_made *made, nx_error *error) {
    NX_TRY(check_can_be_made(launch, unmade, prim->path, error));
    request->row = unmade->listed;
    request->entry = unmade->entry;
    request->schema = unmade->row.schema;
    request->role = unmade->row.role;
    request->peer = unmade->row.peer && (!unmade->described || *unmade->described->peer) ? unmade->row.name : NULL;
    request->fake = unmade->fake;
    request->worlds = (size_t)launch->worlds;
    NX_TRY(nx_read_values(&model->arena, unmade, prim, request, error));
    NX_TRY(derive_seed(&model->arena, launch->seed, prim->path, &request->seed, error));
    if (request->role == NX_ROLE_COMMAND && request->build->rotor)
        give_channel(request);
    NX_TRY(launch->maker->make(launch->maker->self, request, made, error));
    drop_held_values(request, made->component);
    for (size_t i = 0; i < made->sources.count; i++)
        NX_TRY(nx_cite_file(&model->arena, model, "module", made->sources.items[i], error));
    for (size_t i = 0; i < made->required.count; i++)
        NX_TRY(nx_ensure_peer(model, &unmade->row, made->required.items[i], error));
    return NX_OK;
}

bool nx_is_missed(const nx_assembly *assembly, const char *signal) {
    bool read = false;
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_port *port = nx_find_port(assembly->parts[i]->declared.component, signal);
        if (port && port->kind == NX_PORT_OUTPUT)
            return false;
        read |= port && port->kind == NX_PORT_INPUT && !port->optional;
    }
    return read;
}

static nx_writer writer_of(const nx_assembly *assembly, nx_binding read, size_t index) {
    nx_writer found = {.size = read.count * sizeof(float)};
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        const nx_declaration *declared = &part->declared;
        for (size_t p = 0; p < declared->component->port_count; p++)
            if (declared->component->ports[p].kind == NX_PORT_OUTPUT && part->ports[p].first == read.first)
                found = (nx_writer){nx_instance_name(part),
                                    declared->prim,
                                    declared->component->ports[p].type,
                                    found.size,
                                    index,
                                    part->frames};
    }
    return found;
}

static nx_status tell_of_port(const nx_assembly *assembly, const nx_maker *maker, const nx_part *part, size_t index,
                              nx_error *error) {
    const nx_port *port = &part->declared.component->ports[index];
    size_t end = port->pointer + (port->kind == NX_PORT_LIST ? port->size : sizeof(void *));
    for (size_t b = 0; b < part->instance.binding_count; b++) {
        nx_binding binding = part->instance.bindings[b];
        if (binding.pointer < port->pointer || binding.pointer >= end)
            continue;
        nx_writer writer = writer_of(assembly, binding, (binding.pointer - port->pointer) / sizeof(void *));
        NX_TRY(maker->wire(part->declared.made, index, &writer, error));
    }
    return NX_OK;
}

nx_status nx_tell_writers(const nx_assembly *assembly, const nx_maker *maker, nx_error *error) {
    for (size_t i = 0; i < assembly->part_count && maker && maker->wire; i++) {
        const nx_part *part = assembly->parts[i];
        const nx_component *component = part->declared.component;
        for (size_t p = 0; p < component->port_count && part->declared.made; p++)
            if (component->ports[p].kind == NX_PORT_INPUT || component->ports[p].kind == NX_PORT_LIST)
                NX_TRY(tell_of_port(assembly, maker, part, p, error));
    }
    return NX_OK;
}
