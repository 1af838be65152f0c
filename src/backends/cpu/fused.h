// A segment of the tick as one piece of machine code, from its graph: what no world varies is folded, values pass from
// stage to stage in registers, and a block's stored slots change where they lie. The bits are those of its kernels.
#ifndef NX_BACKENDS_CPU_FUSED_H
#define NX_BACKENDS_CPU_FUSED_H

#include "backends/cpu/runnable.h"

enum { NX_FUSED_AREA, NX_FUSED_BLOCK, NX_FUSED_BANKS }; // the first holds what `derive` works out, by slot

typedef struct nx_fused {
    nx_routine derive_routine, tick_routine;
    nx_runnable derive, tick;
    // The `when` slots of the regions that their kernels run quicker, such as contact. A tick leaves them in the area.
    nx_slot *heavy_flags, heavy_count;
} nx_fused;

// Null where kernels serve better, or no code can be made. A `lone` world's stored slots lie in its area.
// Denormals must be flushed.
const nx_fused *nx_fuse(nx_arena *arena, const nx_layout *layout, size_t segment, nx_variant variant, bool lone);

#endif
