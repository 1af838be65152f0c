#include "launch/snapshots/fingerprint.h"

#include "backends/graph/graph.h"
#include "core/hash.h"
#include "launch/attributes/attributes.h"

#include <nexus/maker.h>

// By what each node computes and not by its number, which depends on the compiler's order of evaluation.
static nx_status hash_segment(const nx_layout *layout, const nx_segment *segment, nx_arena *arena, uint64_t *hash,
                              nx_error *error) {
    nx_graph graph;
    NX_TRY(nx_trace_segment(layout, segment, arena, &graph, error));
    uint64_t *hashes = NX_NEW(arena, uint64_t, graph.node_count);
    if (!hashes)
        return nx_out_of_memory(error);
    for (nx_node_id id = 0; id < graph.node_count; id++) {
        const nx_node *node = &graph.nodes[id];
        uint64_t operands = 0;
        for (int i = 0; i < nx_operand_count(node->op); i++)
            operands += nx_hash_word(hashes[node->operands[i]], i == 1 && nx_commutes(node->op) ? 0 : (uint64_t)i);
        hashes[id] = nx_hash_word(nx_hash_word(nx_hash_word(0, node->op), node->value), operands);
    }
    for (nx_slot place = 0; place < layout->stored_count; place++)
        *hash = nx_hash_word(*hash, hashes[graph.flows[place].output]);
    return NX_OK;
}

// A host stage cannot be traced, so its attributes stand for it. Those that are floats are among the slots.
static uint64_t hash_attribute(uint64_t hash, const nx_attribute *attribute, const void *home) {
    switch (attribute->type) {
    case NX_FLOAT:
    case NX_FLOAT3:
        return hash;
    case NX_DOUBLE:
    case NX_DOUBLE3:
        return nx_hash_bytes(hash, home, nx_attribute_width(attribute) * sizeof(double));
    case NX_INT:
    case NX_TOKEN:
        return nx_hash_bytes(hash, home, sizeof(int));
    case NX_BOOL:
        return nx_hash_word(hash, *(const bool *)home);
    case NX_STRING:
        return nx_hash_text(hash, *(const char *const *)home);
    case NX_DOUBLE3_ARRAY:
        return nx_hash_bytes(hash, ((const nx_points *)home)->points,
                             ((const nx_points *)home)->count * sizeof(double[3]));
    case NX_STRING_ARRAY:
        for (size_t i = 0; i < ((const nx_texts *)home)->count; i++)
            hash = nx_hash_text(hash, ((const nx_texts *)home)->items[i]);
    }
    return hash;
}

// A maker's component has no attributes of its own.
static uint64_t hash_made(uint64_t hash, const nx_declaration *declared) {
    if (declared->origin)
        hash = nx_hash_text(hash, declared->origin);
    for (size_t v = 0; v < declared->value_count; v++) {
        const nx_value *value = &declared->values[v];
        hash = nx_hash_word(nx_hash_text(hash, value->name), value->count);
        if (value->numbers)
            hash = nx_hash_bytes(hash, value->numbers, value->count * sizeof *value->numbers);
        for (size_t i = 0; value->texts && i < value->count; i++)
            hash = nx_hash_text(hash, value->texts[i]);
    }
    return hash;
}

static uint64_t hash_authored(const nx_built *built) {
    nx_assembly *assembly = built->assembly;
    const nx_layout *layout = &built->ring.layout;
    uint64_t hash = nx_hash_word(nx_hash_word(0, assembly->seed), (uint64_t)assembly->tick_ns);
    hash = nx_hash_bytes(hash, layout->stored, layout->stored_count * sizeof *layout->stored);
    for (nx_slot slot = 0; slot < layout->slot_count; slot++)
        hash = nx_hash_word(hash, slot == NX_WORLD_SLOT(layout, episode) ? 0 : layout->initial[slot]);
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_part *part = assembly->parts[i];
        const nx_component *component = part->declared.component;
        hash = nx_hash_text(nx_hash_text(hash, part->declared.prim), component->name);
        hash = hash_made(hash, &part->declared);
        for (size_t a = 0; a < component->attribute_count; a++)
            hash = hash_attribute(hash, &component->attributes[a],
                                  nx_attribute_home(assembly, part, &component->attributes[a]));
    }
    for (size_t i = 0; i < layout->search_count; i++)
        if (i == 0 || layout->searches[i]->table != layout->searches[i - 1]->table)
            hash = nx_hash_bytes(hash, layout->searches[i]->table, layout->searches[i]->table_size);
    const nx_recording *played = &built->recording;
    hash = nx_hash_bytes(hash, played->time_ns, played->rows * sizeof *played->time_ns);
    return nx_hash_bytes(hash, played->commands, played->rows * played->channels * sizeof *played->commands);
}

nx_status nx_fingerprint(const nx_built *built, uint64_t *fingerprint, nx_error *error) {
    const nx_layout *layout = &built->ring.layout;
    uint64_t hash = hash_authored(built);
    for (size_t i = 0; i < layout->segment_count; i++) {
        nx_arena arena = {0};
        nx_status status = hash_segment(layout, &layout->segments[i], &arena, &hash, error);
        nx_arena_free(&arena);
        NX_TRY(status);
    }
    *fingerprint = hash;
    return NX_OK;
}
