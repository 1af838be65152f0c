// The parts of a run while it is built: each component's instance, and the slots behind its ports.
#ifndef NX_CORE_ASSEMBLY_H
#define NX_CORE_ASSEMBLY_H

#include "core/arena.h"
#include "core/layout.h"

enum { NX_MAX_SLOTS = 16384, NX_MAX_PARTS = 1024, NX_MAX_SEARCHES = 256 };

typedef enum nx_slot_kind {
    NX_SLOT_CONSTANT, // an attribute that no world varies
    NX_SLOT_DERIVED,
    NX_SLOT_SCRATCH,
    NX_SLOT_KEPT, // stored with each world, yet no part of its state: its number, noise keys, varied attributes
    NX_SLOT_HELD, // stored and hashed
} nx_slot_kind;

// A relationship nexus:inputs:<signal>.
typedef struct nx_connection {
    const char *signal;
    const char *const *targets;
    size_t target_count;
} nx_connection;

typedef struct nx_declaration {
    const nx_component *component;
    const char *prim;
    const char *site; // an input takes a writer on its own site before any other; null for none
    bool preferred;   // failing that, one with this set
    // The plant's own signals, which have no fields, come from the reader's limb before any other.
    size_t limb;
    bool of_limb;    // its lists of them gather that limb's alone
    const char *key; // where its outputs' histories sit; null for none
    const nx_connection *connections;
    size_t connection_count;
    // Where a maker made the component: its context, and what it was made from.
    void *made;
    const char *origin;
    const struct nx_value *values;
    size_t value_count;
} nx_declaration;

typedef struct nx_slots {
    nx_slot first, count;
} nx_slots;

typedef struct nx_part {
    nx_declaration declared;
    nx_instance instance;
    void *host; // the instance that host stages and hooks get: a copy, made by the ring, where it has device stages too
    nx_slots attributes;
    nx_slots *ports; // by port, once wired; empty for a list
    nx_slot *when;   // by stage, once wired
    const nx_logger *logger;
    const struct nx_frames *frames; // a camera's or a lidar's
} nx_part;

typedef struct nx_assembly {
    nx_arena *arena;
    uint64_t seed;
    int64_t tick_ns;
    int substeps;
    nx_part *parts[NX_MAX_PARTS];
    size_t part_count;
    const nx_search *searches[NX_MAX_SEARCHES];
    size_t search_count;
    // One scalar world, which every instance's ports point into.
    uint32_t area[NX_MAX_SLOTS];
    uint8_t kinds[NX_MAX_SLOTS];
    nx_slot slot_count;
    nx_slot world;
} nx_assembly;

// An assembly that holds the clock and nothing else.
nx_status nx_new_assembly(nx_arena *arena, uint64_t seed, int64_t tick_ns, int substeps, nx_assembly **assembly,
                          nx_error *error);

// The part's instance and attributes start zeroed. Within a role, stages run in the order of adding.
nx_status nx_add_part(nx_assembly *assembly, nx_declaration declared, nx_part **part, nx_error *error);

// Numbers a search that kernels will run. It outlives the assembly.
nx_status nx_add_search(nx_assembly *assembly, nx_search *search, nx_error *error);

nx_status nx_add_slots(nx_assembly *assembly, const nx_part *owner, size_t bytes, nx_slot_kind kind, nx_slots *slots,
                       nx_error *error);
void nx_set_slot_kind(nx_assembly *assembly, nx_slots slots, nx_slot_kind kind);

// Aims the pointer at `offset` in the part's instance.
void nx_bind(nx_assembly *assembly, nx_part *part, size_t offset, nx_slots slots, bool writes);
// The same for a port, by its index, which then counts as wired.
void nx_bind_port(nx_assembly *assembly, nx_part *part, size_t port, nx_slots slots);

// The length of an array port, as the part's build set it; 1 for any other.
size_t nx_port_length(const nx_part *part, const nx_port *port);
// Gives slots to the part's outputs and own ports that have none yet.
nx_status nx_add_own_slots(nx_assembly *assembly, nx_part *part, nx_error *error);

// Null where the component has none of that name.
const nx_attribute *nx_find_attribute(const nx_component *component, const char *name);
const nx_port *nx_find_port(const nx_component *component, const char *name);

// The last name of its histories' key, or of its prim's path.
const char *nx_instance_name(const nx_part *part);

// Fails, for a connection whose target does not write its signal.
nx_status nx_no_such_writer(const nx_part *reader, const char *signal, const char *target, nx_error *error);

static inline bool nx_can_vary(const nx_attribute *attribute) { return attribute->type <= NX_FLOAT3; }
bool nx_has_stage(const nx_component *component, bool on_host);
static inline bool nx_has_history(const nx_part *part, const nx_port *port) {
    return part->declared.key && port->kind == NX_PORT_OUTPUT && port->type->field_count &&
           (!port->count || port->type == &nx_real_type);
}
bool nx_gives_frames(const nx_component *component);
// Whether the host reads its attributes, which are then the same in every world.
static inline bool nx_works_on_host(const nx_component *component) {
    return nx_has_stage(component, true) || nx_gives_frames(component);
}
bool nx_runs_each_tick(const nx_component *component);

// Where a part holds an attribute's value: in its slots or in its instance.
void *nx_attribute_home(nx_assembly *assembly, const nx_part *part, const nx_attribute *attribute);

static inline nx_slot nx_attribute_slot(const nx_part *part, const nx_attribute *attribute) {
    return part->attributes.first + (nx_slot)(attribute->offset / sizeof(float));
}

#endif
