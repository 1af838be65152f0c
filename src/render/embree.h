// Embree, which only a run with a sight loads.
#ifndef NX_RENDER_EMBREE_H
#define NX_RENDER_EMBREE_H

#include <nexus/error.h>

#include <embree4/rtcore.h>

// clang-format off
#define NX_EMBREE_FUNCTIONS(X) \
    X(NewDevice) X(ReleaseDevice) X(GetDeviceError)  \
    X(NewScene) X(ReleaseScene) X(SetSceneFlags) X(CommitScene) X(AttachGeometryByID) \
    X(NewGeometry) X(ReleaseGeometry) X(CommitGeometry) X(SetSharedGeometryBuffer)  \
    X(SetGeometryInstancedScene) X(SetGeometryTransform) \
    X(SetGeometryUserPrimitiveCount) X(SetGeometryUserData) X(SetGeometryBoundsFunction) \
    X(Intersect1) \
    X(NewBVH) X(ReleaseBVH) X(BuildBVH) X(ThreadLocalAlloc)
// clang-format on

typedef struct nx_embree {
#define NX_DECLARE(name) __typeof__(rtc##name) *(name);
    NX_EMBREE_FUNCTIONS(NX_DECLARE)
#undef NX_DECLARE
    RTCDevice device;
} nx_embree;

// Start from a zeroed one, and close it even after a failure. `where` names who needs it.
nx_status nx_open_embree(nx_embree *self, const char *package_dir, int threads, const char *where, nx_error *error);
void nx_close_embree(nx_embree *self);

// Of this thread's calls since it last asked. `scene` is the file that is blamed.
nx_status nx_embree_status(const nx_embree *self, const char *scene, nx_error *error);

#endif
