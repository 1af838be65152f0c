// What the library does with an nx_buffer, beyond <nexus/worlds.h>.
#ifndef NX_LAUNCH_BUFFER_H
#define NX_LAUNCH_BUFFER_H

#include "core/arena.h"

#include <nexus/worlds.h>

// One that the arena destroys.
nx_status nx_new_arena_buffer(nx_arena *arena, nx_device device, size_t size, nx_buffer **buffer, nx_error *error);
// It then takes one more nx_buffer_destroy to free it.
nx_buffer *nx_hold_buffer(nx_buffer *buffer);
bool nx_has_other_holders(const nx_buffer *buffer);
// Into host memory.
nx_status nx_read_buffer(const nx_buffer *buffer, size_t offset, size_t size, void *to, nx_error *error);

#endif
