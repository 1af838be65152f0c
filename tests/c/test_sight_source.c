// The renderer's kernels pass through NVRTC, which needs no GPU. bench/parts/gpu_soak.py holds their frames against
// the CPU's.
#include "backends/cuda/compiler.h"
#include "render/cuda_source.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void compile_for(optics sight, int architecture) {
    nx_compiler compiler;
    if (nx_open_compiler(&compiler, "", 13, architecture, NULL) != NX_OK)
        skip();
    compiler.approximate = true;
    nx_arena arena = {0};
    nx_error error = {0};
    const void *cubin = NULL;
    const char *source = nx_sight_source(&sight, &(tables){.group_count = 1}, &arena);
    nx_compile(&compiler, source, "/dev/null", &arena, &cubin, &error);
    assert_string_equal(error.message, "");
    assert_memory_equal(cubin, "\177ELF", 4);
    nx_arena_free(&arena);
}

static void a_thermal_cameras_kernels_compile(void **state) {
    (void)state;
    compile_for((optics){LENS_FISHEYE, .thermal = true, .moments = 1}, 90);
}

static void a_lidars_kernel_compiles_for_an_older_gpu(void **state) {
    (void)state;
    compile_for((optics){LENS_LIDAR, .moments = 3}, 75);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_thermal_cameras_kernels_compile),
                                       cmocka_unit_test(a_lidars_kernel_compiles_for_an_older_gpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
