// A wired run as a backend sees it: the slots of a world, and the ring's device stages in segments.
#ifndef NX_CORE_LAYOUT_H
#define NX_CORE_LAYOUT_H

#include <nexus/component.h>

// A slot holds one nx_real or nx_int.
typedef uint32_t nx_slot;
#define NX_NO_SLOT UINT32_MAX
#define NX_WORLD_SLOT(layout, member) ((layout)->world + (nx_slot)(offsetof(nx_world, member) / sizeof(int32_t)))

// One port's pointer, and the slots behind it.
typedef struct nx_binding {
    size_t pointer; // offset in the instance
    nx_slot first, count;
    bool writes;
} nx_binding;

typedef struct nx_instance {
    void *bytes;
    size_t size;
    nx_binding *bindings;
    size_t binding_count;
} nx_instance;

// Copies an instance to `copy` with its ports aimed into `area`, an array of all slots of `slot_size` bytes each.
void nx_place_instance(const nx_instance *instance, void *area, size_t slot_size, void *copy);

// A device stage in its place in the ring.
typedef struct nx_call {
    const nx_kernel *kernel;
    const nx_instance *instance;
    nx_slot when; // where this slot is zero the call changes nothing; NX_NO_SLOT to run always
    bool sampled; // a sensor's: it must do its work each time, though nothing may read what it writes
} nx_call;

// Device stages that run with no host stage between them.
typedef struct nx_segment {
    const nx_call *calls;
    size_t call_count;
    // A segment runs the worlds whose `frozen` is zero. One that opens a tick first sets `frozen` to 1 in those
    // whose `ending` is set, and when it runs for many ticks, a world stops after the tick that sets its `ending`.
    bool opens_tick;
    bool whole_tick; // only such a segment is run for more than one tick, or asked for rows
} nx_segment;

typedef struct nx_layout {
    nx_slot slot_count;
    const uint32_t *initial; // every slot's bits in a new world, but for the world's number
    // What each world keeps of its own, in rising order. Any other slot is the same in all worlds, or is written by
    // `derive`, or is written in a segment before that segment reads it.
    const nx_slot *stored;
    nx_slot stored_count;
    nx_slot world; // of the nx_world, which is stored
    // Runs before a segment's first tick. `initial` already holds its results, which stand unless `varies`.
    nx_segment derive;
    bool varies;
    const nx_segment *segments;
    size_t segment_count;
    const nx_search *const *searches; // all that its kernels run
    size_t search_count;
    bool recorded; // rows will be asked for
    size_t recorded_world;
} nx_layout;

// Some slots of every world, and how they follow from its stored ones; see core/look.h.
typedef struct nx_look {
    const nx_slot *slots;
    nx_slot count;
    nx_slot in_a_row;      // the first one's place in layout->stored, if all lie there in this order; or NX_NO_SLOT
    nx_segment segment;    // derive stages and idle ones, with no conditions
    const nx_slot *inputs; // the places of the stored slots that it needs
    nx_slot input_count;
    void *prepared; // the backend's own; null at first
} nx_look;

// The place of a stored slot in layout->stored.
nx_slot nx_stored_index(const nx_layout *layout, nx_slot slot);

#endif
