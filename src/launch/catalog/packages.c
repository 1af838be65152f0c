#include "launch/catalog/packages.h"

#include "launch/install.h"
#include "model/importer_process.h"
#include "system/file.h"
#include "system/sha256.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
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

static json_t *ask_python(const char *python, const char *script) {
    int ends[2];
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    pid_t child;
    char *words[] = {(char *)python, "-I", (char *)script, NULL};
    posix_spawn_file_actions_init(&actions);
    bool started = posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) == 0 &&
                   posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0 &&
                   posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
                   posix_spawnp(&child, python, &actions, NULL, words, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    json_t *index = started ? json_loadfd(ends[0], 0, NULL) : NULL;
    close(ends[0]);
    while (started && waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    return index;
}

// A cache that cannot be written costs only time.
static void save(json_t *index, const char *folder, const char *path) {
    char *text = json_dumps(index, 0);
    if (text && nx_make_folders(folder, NULL) == NX_OK)
        (void)nx_replace_file(path, text, strlen(text), NULL);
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
    const char *folder = nx_arena_format(arena, "%s/packages", cache);
    const char *path = nx_arena_format(arena, "%s/packages/%s.json", cache, key);
    const char *script = nx_arena_format(arena, "%s/importer/sites.py", package_dir);
    if (!folder || !path || !script)
        return nx_out_of_memory(error);
    json_t *index = json_load_file(path, 0, NULL);
    if (!is_current(index)) {
        json_decref(index);
        if (!(index = ask_python(python, script)))
            return NX_OK;
        save(index, folder, path);
    }
    NX_TRY(nx_json_adopt(arena, index, error));
    *catalogs = json_object_get(index, "catalogs");
    return NX_OK;
}
