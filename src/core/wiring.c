#include "core/wiring.h"

#include "core/clock.h"
#include "core/features.h"
#include "core/seeds.h"

#include <stdio.h>
#include <string.h>

typedef struct writer {
    const nx_part *part;
    const nx_port *port;
    nx_slots slots;
} writer;

typedef struct writers {
    writer all[NX_MAX_PARTS];
    size_t count;
} writers;

static nx_slots slots_of(const nx_part *part, const nx_port *port) {
    return part->ports[port - part->declared.component->ports];
}

void *nx_port_value(nx_assembly *assembly, const nx_part *part, const char *port) {
    const nx_port *found = nx_find_port(part->declared.component, port);
    return found ? assembly->area + slots_of(part, found).first : NULL;
}

// Adds the writers of `signal`, on `prim` alone unless that is null.
static void find_writers(const nx_assembly *assembly, const char *signal, const char *prim, writers *found) {
    for (size_t i = 0; i < assembly->part_count && found->count < NX_MAX_PARTS; i++) {
        const nx_part *part = assembly->parts[i];
        const nx_port *port = nx_find_port(part->declared.component, signal);
        if (port && port->kind == NX_PORT_OUTPUT && (!prim || strcmp(prim, part->declared.prim) == 0))
            found->all[found->count++] = (writer){part, port, slots_of(part, port)};
    }
}

static const nx_connection *find_connection(const nx_part *reader, const char *signal) {
    for (size_t i = 0; i < reader->declared.connection_count; i++)
        if (strcmp(reader->declared.connections[i].signal, signal) == 0)
            return &reader->declared.connections[i];
    return NULL;
}

static nx_status follow_connection(const nx_assembly *assembly, const nx_part *reader, const nx_connection *connection,
                                   writers *found, nx_error *error) {
    for (size_t i = 0; i < connection->target_count; i++) {
        size_t before = found->count;
        find_writers(assembly, connection->signal, connection->targets[i], found);
        if (found->count == before)
            return nx_no_such_writer(reader, connection->signal, connection->targets[i], error);
    }
    return NX_OK;
}

static int closeness(const nx_part *reader, writer candidate) {
    const nx_declaration *here = &reader->declared, *there = &candidate.part->declared;
    if (here->site && there->site && strcmp(here->site, there->site) == 0)
        return 4;
    return 2 * (!candidate.port->type->field_count && here->limb == there->limb) + there->preferred;
}

static void keep_limb(size_t limb, writers *found) {
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++)
        if (found->all[i].part->declared.limb == limb)
            found->all[kept++] = found->all[i];
    found->count = kept;
}

static void keep_closest(const nx_part *reader, writers *found) {
    size_t kept = 0;
    int best = 0;
    for (size_t i = 0; i < found->count; i++) {
        int score = closeness(reader, found->all[i]);
        if (score > best)
            best = score, kept = 0;
        if (score == best)
            found->all[kept++] = found->all[i];
    }
    found->count = kept;
}

static bool is_plain(const nx_type *type) { return type->field_count == 1 && !type->fields[0].name; }

static bool agree(const nx_port *port, writer from) {
    const nx_type *read = port->type, *written = from.port->type;
    if (!is_plain(read) || !is_plain(written))
        return strcmp(read->name, written->name) == 0 && (!read->size || read->size == written->size);
    bool takes_leading = port->count && port->kind != NX_PORT_LIST;
    return read->fields[0].kind == written->fields[0].kind &&
           (takes_leading || !read->size || read->size == from.slots.count * sizeof(float));
}

typedef struct type_name {
    char text[128];
} type_name;

// A plain value goes by its numbers, as in "3 float32". `size` is in bytes, or 0 to go by the type alone.
static type_name name_type(const nx_type *type, size_t size) {
    type_name name;
    const char *number = type->name;
    size_t count = 0;
    if (is_plain(type)) {
        bool wide = type->fields[0].kind != NX_FIELD_INT && type->fields[0].kind != NX_FIELD_REAL;
        number = wide ? "float64" : type->fields[0].kind == NX_FIELD_INT ? "int32" : "float32";
        count = size ? size / (wide ? sizeof(double) : sizeof(float)) : type->fields[0].length;
    }
    (void)snprintf(name.text, sizeof name.text, "%.0zu%s%s", count > 1 ? count : 0, count > 1 ? " " : "", number);
    return name;
}

static nx_status two_writers(const nx_part *reader, const nx_port *port, const writers *found, nx_error *error) {
    const nx_declaration *first = &found->all[0].part->declared, *second = &found->all[1].part->declared;
    if (strcmp(first->prim, second->prim) != 0)
        return nx_fail(error, NX_INVALID,
                       "%s: both %s and %s write the signal `%s` that it reads; aim `rel nexus:inputs:%s` at one",
                       reader->declared.prim, first->prim, second->prim, port->name, port->name);
    return nx_fail(error, NX_INVALID,
                   "%s: both its %s and its %s write the signal `%s`; take the added one off the prim, "
                   "and to replace the other, map that schema to your class in a Registry",
                   first->prim, first->component->schema ? first->component->schema : first->component->name,
                   second->component->schema ? second->component->schema : second->component->name, port->name);
}

static nx_status check_type(const nx_part *reader, const nx_port *port, writer from, nx_error *error) {
    if (agree(port, from))
        return NX_OK;
    return nx_fail(error, NX_INVALID, "%s: reads the signal `%s` as %s, but %s writes it as %s; make the two agree",
                   reader->declared.prim, port->name, name_type(port->type, port->type->size).text,
                   from.part->declared.prim, name_type(from.port->type, from.slots.count * sizeof(float)).text);
}

static nx_status wire_list(nx_assembly *assembly, nx_part *reader, const nx_port *port, const writers *found,
                           nx_error *error) {
    if (found->count > port->size / sizeof(void *))
        return nx_fail(error, NX_INVALID, "%s: takes at most %zu `%s` signals, and %zu are written; declare fewer",
                       reader->declared.prim, port->size / sizeof(void *), port->name, found->count);
    for (const nx_port *earlier = reader->declared.component->ports; earlier < port; earlier++)
        if (earlier->kind == NX_PORT_LIST && earlier->count == port->count &&
            nx_port_length(reader, port) != found->count)
            return nx_fail(error, NX_INVALID,
                           "%s: it pairs each `%s` with a `%s`, and their counts differ; rename the "
                           "signal that does not belong",
                           reader->declared.prim, earlier->name, port->name);
    for (size_t i = 0; i < found->count; i++) {
        NX_TRY(check_type(reader, port, found->all[i], error));
        nx_bind(assembly, reader, port->pointer + i * sizeof(void *), found->all[i].slots, port->updates);
    }
    memcpy((char *)reader->instance.bytes + port->count - 1, &found->count, sizeof found->count);
    return NX_OK;
}

static nx_status wire_one(nx_assembly *assembly, nx_part *reader, const nx_port *port, const writers *found,
                          nx_error *error) {
    const char *prim = reader->declared.prim;
    if (found->count == 0 && port->optional)
        return NX_OK;
    if (found->count == 0)
        return nx_fail(error, NX_INVALID,
                       "%s: its %s reads the signal `%s`, which nothing writes; declare a component that does", prim,
                       reader->declared.component->name, port->name);
    if (found->count > 1)
        return two_writers(reader, port, found, error);
    writer from = found->all[0];
    NX_TRY(check_type(reader, port, from, error));
    size_t entry = port->size ? port->size / sizeof(float) : from.slots.count; // slots
    size_t wanted = nx_port_length(reader, port), written = entry ? from.slots.count / entry : 0;
    if (wanted > written)
        return nx_fail(error, NX_INVALID, "%s: reads entry %zu of `%s`, but %s writes only %zu; give it at least %zu",
                       prim, wanted - 1, port->name, from.part->declared.prim, written, wanted);
    nx_slots leading = {from.slots.first, (nx_slot)(wanted * entry)};
    nx_bind_port(assembly, reader, (size_t)(port - reader->declared.component->ports), leading);
    return NX_OK;
}

static nx_status choose_writers(const nx_assembly *assembly, const nx_part *reader, const nx_port *port, writers *found,
                                nx_error *error) {
    found->count = 0;
    const nx_connection *connection = find_connection(reader, port->name);
    if (connection)
        return follow_connection(assembly, reader, connection, found, error);
    find_writers(assembly, port->name, NULL, found);
    if (port->kind != NX_PORT_LIST)
        keep_closest(reader, found);
    else if (reader->declared.of_limb && !port->type->field_count)
        keep_limb(reader->declared.limb, found);
    return NX_OK;
}

const nx_part *nx_chosen_writer(const nx_assembly *assembly, const nx_part *reader, const nx_port *port, size_t index) {
    writers found; // wiring reports a connection that leads nowhere
    return choose_writers(assembly, reader, port, &found, NULL) == NX_OK && index < found.count ? found.all[index].part
                                                                                                : NULL;
}

// The port itself, unless it is an optional list that shares its count with an earlier one.
static const nx_port *leading_port(const nx_component *component, const nx_port *port) {
    for (const nx_port *earlier = component->ports; earlier < port; earlier++)
        if (port->optional && port->kind == NX_PORT_LIST && earlier->kind == NX_PORT_LIST &&
            earlier->count == port->count)
            return earlier;
    return port;
}

// Each entry comes from the writer of the leading list's, and stays null where that has no such signal.
static nx_status wire_beside(nx_assembly *assembly, nx_part *reader, const nx_port *port, const writers *leading,
                             nx_error *error) {
    for (size_t i = 0; i < leading->count && i < port->size / sizeof(void *); i++) {
        const nx_part *part = leading->all[i].part;
        const nx_port *written = nx_find_port(part->declared.component, port->name);
        if (!written || written->kind != NX_PORT_OUTPUT)
            continue;
        writer from = {part, written, slots_of(part, written)};
        NX_TRY(check_type(reader, port, from, error));
        nx_bind(assembly, reader, port->pointer + i * sizeof(void *), from.slots, port->updates);
    }
    return NX_OK;
}

static nx_status wire_input(nx_assembly *assembly, nx_part *reader, const nx_port *port, nx_error *error) {
    writers found;
    const nx_port *leading = leading_port(reader->declared.component, port);
    NX_TRY(choose_writers(assembly, reader, leading, &found, error));
    if (leading != port)
        return wire_beside(assembly, reader, port, &found, error);
    return (port->kind == NX_PORT_LIST ? wire_list : wire_one)(assembly, reader, port, &found, error);
}

static nx_status wire_ports(nx_assembly *assembly, nx_part *part, nx_error *error) {
    const nx_component *component = part->declared.component;
    for (size_t i = 0; i < component->port_count; i++) {
        const nx_port *port = &component->ports[i];
        if (part->ports[i].count)
            continue;
        if (port->kind == NX_PORT_NOISE) {
            nx_slots key;
            const char *stream = nx_arena_format(assembly->arena, "%s.%s", component->name, port->name);
            NX_TRY(stream ? nx_add_noise(assembly, part->declared.prim, stream, &key, error) : nx_out_of_memory(error));
            nx_bind_port(assembly, part, i, key);
        } else if (port->kind == NX_PORT_INPUT || port->kind == NX_PORT_LIST || port->kind == NX_PORT_UPDATE) {
            NX_TRY(wire_input(assembly, part, port, error));
        }
    }
    return NX_OK;
}

static nx_status wire_condition(nx_assembly *assembly, nx_part *part, size_t index, nx_error *error) {
    const nx_component *component = part->declared.component;
    const nx_stage *stage = &component->stages[index];
    const nx_attribute *rate = stage->rate ? nx_find_attribute(component, stage->rate) : NULL;
    const nx_port *when = stage->when ? nx_find_port(component, stage->when) : NULL;
    if ((stage->rate && (!rate || rate->type != NX_FLOAT || stage->when)) || (stage->when && (!when || stage->host)))
        return nx_fail(error, NX_INVALID,
                       "%s: the stage `%s` of %s has a bad condition; name one float attribute as its rate or, for a "
                       "device stage, one port as its `when`",
                       part->declared.prim, stage->name, component->name);
    part->when[index] = when ? slots_of(part, when).first : NX_NO_SLOT;
    if (rate && stage->kernel)
        return nx_add_schedule(assembly, part, nx_attribute_slot(part, rate), &part->when[index], error);
    return NX_OK;
}

nx_status nx_wire(nx_assembly *assembly, nx_error *error) {
    for (size_t i = 0; i < assembly->part_count; i++) {
        NX_TRY(nx_drop_unused_features(assembly, assembly->parts[i], error));
        NX_TRY(nx_add_own_slots(assembly, assembly->parts[i], error));
    }
    // This adds noise keys and schedules to the parts, and so meets them in turn.
    for (size_t i = 0; i < assembly->part_count; i++) {
        nx_part *part = assembly->parts[i];
        NX_TRY(wire_ports(assembly, part, error));
        for (size_t stage = 0; stage < part->declared.component->stage_count; stage++)
            NX_TRY(wire_condition(assembly, part, stage, error));
    }
    return NX_OK;
}
