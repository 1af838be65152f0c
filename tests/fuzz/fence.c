// No input starts a program, downloads or loads a plugin. Targets stop short of that, and the linker also sends the
// library's calls here. What it may load is its own, such as Embree.
#include "fuzz.h"

#include <errno.h>

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming)
void *__real_dlopen(const char *path, int flags);

void *__wrap_dlopen(const char *path, int flags) {
    bool is_ours = strstr(path, "/nexus_uav/lib/") && !strstr(path, "..");
    return __real_dlopen(is_ours ? path : "/dev/null/fenced", flags);
}

int __wrap_posix_spawn(void) { return EPERM; }
int __wrap_posix_spawnp(void) { return EPERM; }
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming)
