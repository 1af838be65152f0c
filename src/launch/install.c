#include "launch/install.h"

#include "model/importer_process.h"

#include <nexus/install.h>

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

nx_status nx_package_dir(nx_arena *arena, const char **dir, nx_error *error) {
    static const char inside_library = 0;
    Dl_info library;
    char path[PATH_MAX];
    if (!dladdr(&inside_library, &library) || !realpath(library.dli_fname, path))
        return nx_fail(error, NX_NOT_FOUND, "libnexus: its file was moved or deleted; install nexus-uav again");
    *dir = nx_arena_format(arena, "%s", dirname(dirname(path))); // <package>/lib/libnexus.so
    return *dir ? NX_OK : nx_out_of_memory(error);
}

static nx_status describe_install(nx_arena *arena, nx_install *install, nx_error *error) {
    const char *package;
    NX_TRY(nx_package_dir(arena, &package, error));
    const char *python = nx_find_python(arena, package);
    if (!python)
        return nx_out_of_memory(error);
    (void)snprintf(install->package, sizeof install->package, "%s", package);
    (void)snprintf(install->python, sizeof install->python, "%s", python);
    return NX_OK;
}

nx_status nx_find_install(nx_install *install, nx_error *error) {
    nx_arena arena = {0};
    nx_status status = describe_install(&arena, install, error);
    nx_arena_free(&arena);
    return status;
}

// An empty variable counts as unset.
static const char *environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

nx_status nx_cache_dir(nx_arena *arena, const char **dir, nx_error *error) {
    const char *named = environment("NEXUS_CACHE_DIR");
    const char *xdg = environment("XDG_CACHE_HOME");
    const char *home = environment("HOME");
    if (named)
        *dir = nx_arena_format(arena, "%s", named);
    else if (xdg && xdg[0] == '/') // the XDG specification says to ignore a relative path
        *dir = nx_arena_format(arena, "%s/nexus", xdg);
    else if (home)
        *dir = nx_arena_format(arena, "%s/.cache/nexus", home);
    else
        return nx_fail(error, NX_NOT_FOUND, "HOME: not set, so the cache has no place; set HOME or NEXUS_CACHE_DIR");

    if (*dir && (*dir)[0] != '/') {
        char current[PATH_MAX];
        if (!getcwd(current, sizeof current))
            return nx_fail(error, NX_SYSTEM, "%s: no current folder (%s); set NEXUS_CACHE_DIR to an absolute path",
                           *dir, strerror(errno));
        *dir = nx_arena_format(arena, "%s/%s", current, *dir);
    }
    return *dir ? NX_OK : nx_out_of_memory(error);
}
