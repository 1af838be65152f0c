// Memory that is freed all at once. A zeroed nx_arena is empty; every call returns null when memory runs out.
#ifndef NX_CORE_ARENA_H
#define NX_CORE_ARENA_H

#include <nexus/error.h>

#include <stddef.h>

typedef struct nx_arena {
    struct nx_allocation *newest;
} nx_arena;

void *nx_arena_array(nx_arena *arena, size_t count, size_t size); // zeroed
char *nx_arena_format(nx_arena *arena, const char *format, ...) NX_PRINTF(2, 3);
// Has the arena release the object, newest first, when it is freed; or at once, if this fails.
nx_status nx_arena_adopt(nx_arena *arena, void *object, void (*release)(void *), nx_error *error);
void nx_arena_free(nx_arena *arena);

#define NX_NEW(arena, type, count) ((type *)nx_arena_array(arena, count, sizeof(type)))

#endif
