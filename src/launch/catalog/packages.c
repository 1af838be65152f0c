#include "launch/catalog/packages.h"

#include "launch/install.h"
#include "model/importer_process.h"
#include "system/cache.h"
#include "system/sha256.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { INDEX_VERSION = 1 };

// Installing or removing a package changes its site's folder. The time of what is missing is -1.
static bool is_current(json_t *index) {
    const char *path;
    json_t *time;
    json_object_foreach(json_object_get(index, "watched"), path, time) {
        struct stat about;
        json_int_t now = stat(path, &about) == 0 ? about.st_ctim.tv_sec * 1000000000LL + about.st_ctim.tv_nsec : -1;
        if (now != json_integer_value(time))
            return false;
    }
    return json_integer_value(json_object_get(index, "version")) == INDEX_VERSION;
}

static nx_status ask_python(const char *package_dir, const char *python, const char *script, json_t **index,
                            nx_error *error) {
    int answer = memfd_create("catalogs", MFD_CLOEXEC);
    if (answer < 0)
        return nx_fail(error, NX_SYSTEM, "the packages' catalogs: no file for their list (%s); close some files",
                       strerror(errno));
    nx_status status = nx_run_python(package_dir, (const char *[]){python, "-I", script, NULL},
                                     "the packages' catalogs", answer, error);
    *index = status == NX_OK && lseek(answer, 0, SEEK_SET) == 0 ? json_loadfd(answer, 0, NULL) : NULL;
    close(answer);
    if (status != NX_OK || *index)
        return status;
    return nx_fail(error, NX_SYSTEM,
                   "%s: it printed no list of the packages' catalogs; set NEXUS_PYTHON to a Python that prints nothing "
                   "as it starts",
                   python);
}

static void save(nx_arena *arena, json_t *index, const char *path) {
    char *text = json_dumps(index, 0);
    if (text)
        nx_write_cached(arena, path, text, strlen(text), (nx_allowance){.entries = 64, .bytes = 64 << 20});
    free(text);
}

nx_status nx_find_package_catalogs(nx_arena *arena, const char *package_dir, json_t **catalogs, nx_error *error) {
    *catalogs = NULL;
    const char *cache, *python = nx_find_python(arena, package_dir), *search = getenv("PYTHONPATH");
    NX_TRY(nx_cache_dir(arena, &cache, error));
    const char *install =
        python ? nx_arena_format(arena, "%s\n%s\n%s", package_dir, python, search ? search : "") : NULL;
    if (!install)
        return nx_out_of_memory(error);
    char key[NX_SHA256_SIZE];
    nx_sha256(install, strlen(install), key);
    const char *path = nx_arena_format(arena, "%s/packages/%s.index", cache, key);
    const char *script = nx_arena_format(arena, "%s/importer/sites.py", package_dir);
    if (!path || !script)
        return nx_out_of_memory(error);
    size_t size;
    const char *text = nx_read_cached(arena, path, &size);
    json_t *index = text ? json_loadb(text, size, 0, NULL) : NULL;
    if (!is_current(index)) {
        json_decref(index);
        NX_TRY(ask_python(package_dir, python, script, &index, error));
        save(arena, index, path);
    }
    NX_TRY(nx_json_adopt(arena, index, error));
    *catalogs = json_object_get(index, "catalogs");
    return NX_OK;
}
