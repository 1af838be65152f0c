#include "launch/devices.h"

#include "backends/cpu/cpu.h"
#include "backends/cuda/cuda.h"
#include "core/listener.h"
#include "launch/frames/frames.h"
#include "launch/install.h"
#include "launch/worlds/episodes.h"

#include <string.h>

// Fewer worlds than this are done on the CPU before a GPU has started.
enum { WORLDS_FOR_A_GPU = 16384 };
// The same for the rays of a frame.
enum { RAYS_FOR_A_GPU = 65536 };

static nx_status open_gpu(nx_run *run, nx_worlds worlds, nx_listener listener, nx_error *error) {
    const char *cache_dir, *package_dir;
    NX_TRY(nx_cache_dir(&run->arena, &cache_dir, error));
    NX_TRY(nx_package_dir(&run->arena, &package_dir, error));
    run->device = run->render_device = NX_DEVICE_CUDA;
    return nx_cuda_backend(worlds, cache_dir, package_dir, listener, &run->loop.backend, error);
}

static bool may_choose_gpu(const nx_launch *launch) {
    return launch->device == NX_DEVICE_AUTO && !launch->lanes && !launch->threads;
}

nx_status nx_open_backend(nx_run *run, const nx_launch *launch, nx_error *error) {
    run->built.ring.layout.recorded = run->feed || launch->keep_rows;
    run->built.ring.layout.recorded_world = (size_t)launch->recorded_world;
    nx_worlds worlds = {&run->built.ring.layout, (size_t)launch->worlds, (uint32_t)launch->first_world};
    if (launch->device == NX_DEVICE_CUDA)
        return open_gpu(run, worlds, launch->listener, error);
    if (may_choose_gpu(launch) && launch->worlds >= WORLDS_FOR_A_GPU) {
        nx_error failure = {0};
        if (open_gpu(run, worlds, launch->listener, &failure) == NX_OK)
            return NX_OK;
        if (failure.status != NX_UNSUPPORTED) // there is one, but it is full, say
            nx_tell(launch->listener, "%.*s, so it is flying on the CPU, which gives the same bits",
                    (int)strcspn(failure.message, ";"), failure.message);
    }
    nx_variant variant;
    NX_TRY(nx_cpu_variant(launch->lanes || launch->worlds > 1 ? launch->lanes : 1, &variant, error));
    run->device = run->render_device = NX_DEVICE_CPU;
    return nx_cpu_backend(worlds, variant, launch->threads, &run->loop.backend, error);
}

// Worlds on the CPU may still render on a GPU. One with a peer always stays, since each tick waits for that.
nx_status nx_open_devices(nx_run *run, nx_launch launch, nx_error *error) {
    bool asked = launch.device == NX_DEVICE_CUDA && run->built.framer && nx_first_peer(run->built.assembly);
    bool worthwhile = may_choose_gpu(&launch) && nx_rays_a_frame(run) >= RAYS_FOR_A_GPU;
    launch.device = asked ? NX_DEVICE_CPU : launch.device;
    NX_TRY(nx_open_backend(run, &launch, error));
    if (run->device == NX_DEVICE_CUDA || !(asked || worthwhile))
        return NX_OK;
    const char *package_dir;
    char name[256];
    NX_TRY(nx_package_dir(&run->arena, &package_dir, error));
    nx_status status = nx_describe_gpu(package_dir, name, sizeof name, asked ? error : NULL);
    run->render_device = status == NX_OK ? NX_DEVICE_CUDA : NX_DEVICE_CPU;
    return asked ? status : NX_OK;
}
