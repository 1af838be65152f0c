#include "backends/cuda/compiler.h"

#include "backends/cuda/cache.h"
#include "core/listener.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { SLOW_SOURCE = 500000 }; // bytes; NVRTC takes about five seconds over so many

// What scalar.h asks of the arithmetic.
static const char *const exact[] = {"--fmad=false", "--ftz=true", "--prec-div=true", "--prec-sqrt=true"};

static const char *const rough[] = {"--fmad=true", "--ftz=true", "--prec-div=false", "--prec-sqrt=false"};
_Static_assert(sizeof rough == sizeof exact, "one stands in for the other");

static bool knows_architecture(const nx_compiler *self) {
    int known[256], count = 0;
    if (self->nvrtcGetNumSupportedArchs(&count) != 0 || count > (int)NX_COUNT(known) ||
        self->nvrtcGetSupportedArchs(known) != 0)
        return false;
    while (count > 0 && known[count - 1] != self->architecture)
        count--;
    return count > 0;
}

static bool open_library(nx_compiler *self, const char *path) {
    void *library = dlopen(path, NX_OPEN_FOR_GOOD);
    if (!library)
        return false;
    bool found = true;
    NX_COMPILER_SYMBOLS(NX_FIND_SYMBOL)
    dlclose(library);
    return found && self->nvrtcVersion(&self->major, &self->minor) == 0 && knows_architecture(self);
}

nx_status nx_open_compiler(nx_compiler *self, const char *package_dir, int cuda_major, int architecture,
                           nx_error *error) {
    static const struct {
        int major;
        const char *in_wheel, *name;
    } choices[] = {{13, "nvidia/cu13/lib", "libnvrtc.so.13"},
                   {12, "nvidia/cuda_nvrtc/lib", "libnvrtc.so.12"},
                   {13, NULL, "libnvrtc.so.13"},
                   {12, NULL, "libnvrtc.so.12"}};
    *self = (nx_compiler){.architecture = architecture};
    for (size_t i = 0; i < NX_COUNT(choices); i++) {
        char path[PATH_MAX];
        if (choices[i].in_wheel)
            (void)snprintf(path, sizeof path, "%s/../%s/%s", package_dir, choices[i].in_wheel, choices[i].name);
        if (choices[i].major <= cuda_major && open_library(self, choices[i].in_wheel ? path : choices[i].name))
            return NX_OK;
    }
    bool needs_12 = cuda_major < 13 || architecture < 75; // CUDA 13 starts at compute capability 7.5
    return nx_fail(error, NX_UNSUPPORTED,
                   "--device cuda: found no NVRTC to compile for this GPU (sm_%d, CUDA %d); run `pip install --upgrade "
                   "nvidia-cuda-nvrtc%s` where nexus is installed, or use --device cpu",
                   architecture, cuda_major, needs_12 ? "-cu12" : "");
}

static nx_status refuse(const nx_compiler *self, void *program, int result, nx_arena *arena, nx_error *error) {
    size_t size = 0;
    char *log = program && self->nvrtcGetProgramLogSize(program, &size) == 0 ? NX_NEW(arena, char, size + 1) : NULL;
    if (log)
        (void)self->nvrtcGetProgramLog(program, log);
    return nx_fail(
        error, NX_SYSTEM,
        "--device cuda: NVRTC %d.%d did not compile the run (%s: %.600s); reinstall NVRTC, or use --device cpu",
        self->major, self->minor, self->nvrtcGetErrorString(result), log ? log : "");
}

static nx_status compile(const nx_compiler *self, const char *source, nx_arena *arena, char **cubin, size_t *size,
                         nx_error *error) {
    char target[32];
    (void)snprintf(target, sizeof target, "--gpu-architecture=sm_%d", self->architecture);
    const char *options[NX_COUNT(exact) + 1] = {target};
    for (size_t i = 0; i < NX_COUNT(exact); i++)
        options[i + 1] = (self->approximate ? rough : exact)[i];
    void *program = NULL;
    int result = self->nvrtcCreateProgram(&program, source, "nexus.cu", 0, NULL, NULL);
    if (result == 0)
        result = self->nvrtcCompileProgram(program, NX_COUNT(options), options);
    if (result == 0)
        result = self->nvrtcGetCUBINSize(program, size);
    if (result == 0 && (*cubin = NX_NEW(arena, char, *size)))
        result = self->nvrtcGetCUBIN(program, *cubin);
    nx_status status = result ? refuse(self, program, result, arena, error) : *cubin ? NX_OK : nx_out_of_memory(error);
    if (program)
        (void)self->nvrtcDestroyProgram(&program);
    return status;
}

nx_status nx_compile(const nx_compiler *self, const char *source, const char *cache_dir, nx_arena *arena,
                     const void **cubin, nx_error *error) {
    const char *recipe = nx_arena_format(arena, "NVRTC %d.%d sm_%d", self->major, self->minor, self->architecture);
    for (size_t i = 0; recipe && i < NX_COUNT(exact); i++)
        recipe = nx_arena_format(arena, "%s %s", recipe, (self->approximate ? rough : exact)[i]);
    recipe = recipe ? nx_arena_format(arena, "%s\n%s", recipe, source) : NULL;
    const char *path = recipe ? nx_cubin_path(cache_dir, recipe, arena) : NULL;
    if (!path)
        return nx_out_of_memory(error);
    if ((*cubin = nx_read_cubin(path, arena)))
        return NX_OK;
    if (strlen(source) > SLOW_SOURCE)
        nx_tell(self->listener, "compiling for the GPU, which may take some tens of seconds; the cache will keep it");
    char *compiled = NULL;
    size_t size = 0;
    NX_TRY(compile(self, source, arena, &compiled, &size, error));
    nx_write_cubin(path, compiled, size, arena);
    *cubin = compiled;
    return NX_OK;
}
