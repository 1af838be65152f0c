// The ring: a wired assembly's stages in the loop's fixed order, cut into segments at the host stages.
#ifndef NX_CORE_RING_H
#define NX_CORE_RING_H

#include "core/assembly.h"

typedef struct nx_host_stage {
    nx_part *part;
    const nx_stage *stage;
} nx_host_stage;

// One segment, or one host stage, by its index.
typedef struct nx_move {
    bool on_host;
    size_t index;
} nx_move;

typedef struct nx_pass {
    nx_move *moves;
    size_t count;
} nx_pass;

typedef struct nx_ring {
    nx_assembly *assembly;
    nx_layout layout;
    nx_pass start, tick;
    size_t whole_tick; // the segment for ticks on which no host stage is due; SIZE_MAX if there are none
    nx_host_stage *hosts;
    size_t host_count;
    nx_segment unforced; // one substep of the physics, with no command and no force element
    nx_segment idle;     // stateless stages that nothing in the ring reads, run only when somebody looks
    nx_variant scalar;   // the fastest scalar kernels of this CPU
} nx_ring;

// Lays the ring out, and derives the authored values in the assembly's scalar world.
nx_status nx_lay_out(nx_assembly *assembly, nx_variant scalar, nx_ring *ring, nx_error *error);

// Runs a segment once on the assembly's scalar world.
void nx_run_on_host(const nx_ring *ring, const nx_segment *segment);

// Takes the scalar world as it stands for the one that every world starts from.
nx_status nx_fix_initial_world(nx_ring *ring, nx_error *error);

// Credit that a host stage earns each tick; see core/clock.h.
int32_t nx_host_earning(const nx_assembly *assembly, nx_host_stage host);

#endif
