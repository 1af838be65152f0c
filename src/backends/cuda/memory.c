#include "backends/cuda/memory.h"

nx_status nx_allocate_on_gpu(nx_gpu_memory *memory, size_t size, nx_error *error) {
    nx_driver *driver = &memory->driver;
    void *context;
    NX_TRY(nx_open_driver(driver, error));
    NX_TRY(nx_driver_status(driver, driver->cuDevicePrimaryCtxRetain(&context, driver->device), "opening its context",
                            error));
    memory->context = context;
    NX_TRY(nx_driver_status(driver, driver->cuCtxPushCurrent_v2(context), "starting work", error));
    int result = driver->cuMemAlloc_v2(&memory->pointer, size);
    (void)driver->cuCtxPopCurrent_v2(&context);
    return nx_driver_status(driver, result, "allocating memory", error);
}

nx_status nx_copy_from_gpu(const nx_gpu_memory *memory, size_t offset, size_t size, void *to, nx_error *error) {
    const nx_driver *driver = &memory->driver;
    void *context;
    NX_TRY(nx_driver_status(driver, driver->cuCtxPushCurrent_v2(memory->context), "starting work", error));
    int result = driver->cuMemcpyDtoH_v2(to, memory->pointer + offset, size);
    (void)driver->cuCtxPopCurrent_v2(&context);
    return nx_driver_status(driver, result, "reading memory", error);
}

void nx_free_on_gpu(nx_gpu_memory *memory) {
    const nx_driver *driver = &memory->driver;
    void *context;
    if (memory->pointer && driver->cuCtxPushCurrent_v2(memory->context) == 0) {
        (void)driver->cuCtxSynchronize(); // another library's stream may still read it
        (void)driver->cuMemFree_v2(memory->pointer);
        (void)driver->cuCtxPopCurrent_v2(&context);
    }
    if (memory->context)
        (void)driver->cuDevicePrimaryCtxRelease_v2(driver->device);
}
