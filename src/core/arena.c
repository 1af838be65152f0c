#include "core/arena.h"

#include "core/format.h"
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

// One calloc each, so that sanitizers see every bound.
struct nx_allocation {
    struct nx_allocation *older;
    void *adopted; // or null
    void (*release)(void *);
    max_align_t bytes[];
};

void *nx_arena_array(nx_arena *arena, size_t count, size_t size) {
    if (size && count > SIZE_MAX / 2 / size)
        return NULL;
    struct nx_allocation *allocation = calloc(1, sizeof *allocation + count * size);
    if (!allocation)
        return NULL;
    allocation->older = arena->newest;
    arena->newest = allocation;
    return allocation->bytes;
}

char *nx_arena_format(nx_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = nx_format_list(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : NX_NEW(arena, char, (size_t)length + 1);
    if (text) {
        va_start(arguments, format);
        (void)nx_format_list(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

nx_status nx_arena_adopt(nx_arena *arena, void *object, void (*release)(void *), nx_error *error) {
    if (!nx_arena_array(arena, 0, 0)) {
        release(object);
        return nx_out_of_memory(error);
    }
    arena->newest->adopted = object;
    arena->newest->release = release;
    return NX_OK;
}

void nx_arena_free(nx_arena *arena) {
    while (arena->newest) {
        struct nx_allocation *older = arena->newest->older;
        if (arena->newest->release)
            arena->newest->release(arena->newest->adopted);
        free(arena->newest);
        arena->newest = older;
    }
}
