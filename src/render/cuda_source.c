#include "render/cuda_source.h"

// clang-format off
#define TEXT(name) ".incbin \"render/" name ".inc\"\n"
__asm__(".pushsection .rodata\n"
        "nx_trace_source:\n"
        TEXT("warps") TEXT("trace/tables") TEXT("trace/vectors") TEXT("trace/primitives") TEXT("trace/walk")
        TEXT("trace/casting") TEXT("trace/lens") TEXT("trace/textures") TEXT("trace/sunlight") TEXT("trace/shading")
        TEXT("trace/frames") TEXT("kernels")
        ".byte 0\n"
        ".popsection\n");
// clang-format on
extern const char nx_trace_source[] __attribute__((visibility("hidden")));

const char *nx_sight_source(const optics *sight, const tables *scene, nx_arena *arena) {
    // Blocks that share a multiprocessor. A plain scene's kernels do well with few registers.
    int blocks = scene->ball_count ? 8 : 5;
    return nx_arena_format(arena,
                           "#define SIGHT_LENS %d\n#define SIGHT_IS_LIDAR %d\n#define SIGHT_THERMAL %d\n"
                           "#define SIGHT_SHADOWS %d\n#define SIGHT_MOMENTS %d\n#define SIGHT_BALLS %d\n"
                           "#define SIGHT_GROUPS %d\n#define SIGHT_FEATURES %d\n#define SIGHT_BLOCKS %d\n"
                           "enum { WARPS = %d, CENTRE_ROWS = %d, EDGE_ROWS = %d };\nnamespace trace {\n%s}\n",
                           sight->lens, sight->lens == LENS_LIDAR, sight->thermal, sight->shadows, sight->moments,
                           scene->ball_count, scene->group_count, scene->features, blocks, NX_WARPS, NX_CENTRE_ROWS,
                           NX_EDGE_ROWS, nx_trace_source);
}
