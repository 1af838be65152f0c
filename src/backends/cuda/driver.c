#include "backends/cuda/driver.h"

#include <stdbool.h>

enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76, OLDEST_CUDA = 12 };

static const char *explain(const nx_driver *self, int result) {
    const char *text = NULL;
    return self->cuGetErrorString(result, &text) == 0 && text ? text : "an unknown error";
}

nx_status nx_driver_status(const nx_driver *self, int result, const char *doing, nx_error *error) {
    if (result == 0)
        return NX_OK;
    return nx_fail(error, NX_SYSTEM,
                   "--device cuda: the GPU failed while %s (%s); see what nvidia-smi says of it, or use --device cpu",
                   doing, explain(self, result));
}

static int find_device(nx_driver *self) {
    int major = 0, minor = 0, result = self->cuInit(0);
    if (result == 0)
        result = self->cuDeviceGet(&self->device, 0);
    if (result == 0)
        result = self->cuDeviceGetAttribute(&major, CAPABILITY_MAJOR, self->device);
    if (result == 0)
        result = self->cuDeviceGetAttribute(&minor, CAPABILITY_MINOR, self->device);
    self->architecture = 10 * major + minor;
    return result;
}

nx_status nx_open_driver(nx_driver *self, nx_error *error) {
    void *library = dlopen("libcuda.so.1", NX_OPEN_FOR_GOOD);
    if (!library)
        return nx_fail(error, NX_UNSUPPORTED,
                       "--device cuda: this machine has no NVIDIA driver (libcuda.so.1); install one, or use --device "
                       "cpu, which gives the same bits");
    bool found = true;
    NX_DRIVER_SYMBOLS(NX_FIND_SYMBOL)
    dlclose(library);
    int version = 0, result = found ? find_device(self) : 0;
    if (result != 0)
        return nx_fail(error, NX_UNSUPPORTED,
                       "--device cuda: the NVIDIA driver offers no GPU (%s); check nvidia-smi and "
                       "CUDA_VISIBLE_DEVICES, or use --device cpu, which gives the same bits",
                       explain(self, result));
    if (!found || self->cuDriverGetVersion(&version) != 0 || version / 1000 < OLDEST_CUDA)
        return nx_fail(error, NX_UNSUPPORTED,
                       "--device cuda: the NVIDIA driver is older than CUDA %d; update it, or use --device cpu",
                       OLDEST_CUDA);
    self->cuda_major = version / 1000;
    return NX_OK;
}
