#include "backends/cpu/memory.h"

#include "core/memory.h"

#include <sys/mman.h>

void *nx_aligned_array(nx_arena *arena, size_t count, size_t size) {
    char *bytes = size && count > SIZE_MAX / 2 / size ? NULL : nx_arena_array(arena, count * size + NX_CACHE_LINE, 1);
    return bytes ? bytes + (NX_CACHE_LINE - (uintptr_t)bytes % NX_CACHE_LINE) % NX_CACHE_LINE : NULL;
}

// Small pages would take longer to fault in than to fill, and fetching ahead gains nothing while each is looked up.
static void ask_for_huge_pages(char *bytes, size_t size) {
    const size_t page = 2 << 20;
    if (nx_outgrows_caches(size))
        (void)madvise(bytes + -(uintptr_t)bytes % page, size / page * page - page, MADV_HUGEPAGE);
}

nx_status nx_new_blocks(nx_arena *arena, size_t worlds, size_t count, size_t size, uint32_t **blocks, nx_error *error) {
    // The kernel would grant more than it has, and kill the process as the blocks fill. Asking reads files.
    double needed = (double)count * (double)size;
    *blocks = needed < 64e6 || needed < 0.9 * nx_usable_memory() ? nx_aligned_array(arena, count, size) : NULL;
    if (!*blocks)
        return nx_fail(error, NX_SYSTEM,
                       "--worlds %zu: they need %.1f GB, which this machine lacks; fly fewer at a time", worlds,
                       needed / 1e9);
    ask_for_huge_pages((char *)*blocks, count * size);
    return NX_OK;
}
