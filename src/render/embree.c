#include "render/embree.h"

#include "backends/cuda/symbols.h"

#include <limits.h>
#include <stdio.h>

nx_status nx_open_embree(nx_embree *self, const char *package_dir, int threads, const char *where, nx_error *error) {
    if (!NX_EMBREE[0])
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: the built-in renderer needs Embree 4, which this build lacks; install that and build "
                       "nexus again",
                       where);
    char path[PATH_MAX], settings[32];
    (void)snprintf(path, sizeof path, "%s/%s", NX_EMBREE[0] == '/' ? "" : package_dir, NX_EMBREE);
    void *library = dlopen(path, NX_OPEN_FOR_GOOD); // its builders' threads outlive a device
    bool found = library != NULL;
#define FIND(name) found = found && (self->name = (__typeof__(self->name))dlsym(library, "rtc" #name));
    NX_EMBREE_FUNCTIONS(FIND)
    if (!found)
        return nx_fail(error, NX_SYSTEM, "%s: Embree can't be loaded (%s); install nexus again", where, dlerror());
    (void)snprintf(settings, sizeof settings, "threads=%d", threads);
    if (!(self->device = self->NewDevice(settings)))
        return nx_fail(error, NX_SYSTEM, "%s: Embree did not start (its error %d); free some memory", where,
                       (int)self->GetDeviceError(NULL));
    return NX_OK;
}

void nx_close_embree(nx_embree *self) {
    if (self->device)
        self->ReleaseDevice(self->device);
}

nx_status nx_embree_status(const nx_embree *self, const char *scene, nx_error *error) {
    enum RTCError code = self->GetDeviceError(self->device);
    if (code == RTC_ERROR_NONE)
        return NX_OK;
    if (code == RTC_ERROR_OUT_OF_MEMORY)
        return nx_out_of_memory(error);
    return nx_fail(error, NX_SYSTEM, "%s: Embree built no tree of it (its error %d); check its meshes with usdchecker",
                   scene, (int)code);
}
