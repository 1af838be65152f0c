#include "launch/snapshots/slot_names.h"

#include "core/hash.h"
#include "launch/attributes/attributes.h"

#include <stdlib.h>

// Parts that have one prim and one component, as a prim's schedules do, count in their order.
static uint64_t name_part(const nx_assembly *assembly, size_t index) {
    const nx_declaration *own = &assembly->parts[index]->declared;
    uint64_t earlier = 0;
    for (size_t i = 0; i < index; i++) {
        const nx_declaration *other = &assembly->parts[i]->declared;
        earlier += strcmp(other->prim, own->prim) == 0 && strcmp(other->component->name, own->component->name) == 0;
    }
    return nx_hash_text(nx_hash_text(earlier, own->prim), own->component->name);
}

static void name_attributes(const nx_part *part, uint64_t owner, uint64_t *names) {
    const nx_component *component = part->declared.component;
    for (const nx_attribute *each = component->attributes; each < component->attributes + component->attribute_count;
         each++)
        for (size_t i = 0; nx_can_vary(each) && i < nx_attribute_width(each); i++)
            names[nx_attribute_slot(part, each) + i] = nx_hash_word(nx_hash_text(owner, each->name), i);
}

static uint64_t name_in_port(const nx_port *port, uint64_t owner, size_t slot) {
    size_t width = port->size >= sizeof(nx_slot) ? port->size / sizeof(nx_slot) : 1, within = slot % width;
    uint64_t entry = nx_hash_word(nx_hash_text(owner, port->name), slot / width);
    for (size_t i = 0; port->type && i < port->type->field_count; i++) {
        const nx_field *field = &port->type->fields[i];
        size_t element = within - field->offset / sizeof(nx_slot);
        if (field->name && field->kind != NX_FIELD_WIDE && element < (field->length ? field->length : 1))
            return nx_hash_word(nx_hash_text(entry, field->name), element);
    }
    return nx_hash_word(entry, within);
}

static void name_ports(const nx_part *part, uint64_t owner, bool inputs, uint64_t *names) {
    const nx_component *component = part->declared.component;
    for (size_t i = 0; i < component->port_count; i++) {
        const nx_port *port = &component->ports[i];
        bool is_input = port->kind == NX_PORT_INPUT || port->kind == NX_PORT_UPDATE;
        for (nx_slot slot = 0; is_input == inputs && slot < part->ports[i].count; slot++)
            if (!names[part->ports[i].first + slot])
                names[part->ports[i].first + slot] = name_in_port(port, owner, slot);
    }
}

// A slot keeps its first name: an attribute's, else its owner's, else its first reader's.
static void name_all(const nx_assembly *assembly, uint64_t *owners, uint64_t *names) {
    for (size_t i = 0; i < assembly->part_count; i++)
        name_attributes(assembly->parts[i], owners[i] = name_part(assembly, i), names);
    for (int inputs = 0; inputs < 2; inputs++)
        for (size_t i = 0; i < assembly->part_count; i++)
            name_ports(assembly->parts[i], owners[i], inputs, names);
}

nx_status nx_name_slots(nx_run *run, const uint64_t **names, nx_error *error) {
    if ((*names = run->slot_names))
        return NX_OK;
    const nx_assembly *assembly = run->built.assembly;
    const nx_layout *layout = &run->built.ring.layout;
    uint64_t *stored = NX_NEW(&run->arena, uint64_t, layout->stored_count), nameless = 0;
    uint64_t *all = stored ? calloc(assembly->slot_count + assembly->part_count, sizeof *all) : NULL;
    if (!all)
        return nx_out_of_memory(error);
    name_all(assembly, all + assembly->slot_count, all);
    for (nx_slot place = 0; place < layout->stored_count; place++)
        stored[place] = all[layout->stored[place]] ? all[layout->stored[place]] : ++nameless;
    free(all);
    *names = run->slot_names = stored;
    return NX_OK;
}
