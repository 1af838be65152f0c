// The cache holds one model file for each list of paths, so an edit replaces a file and adds none.
#include "model/import.h"

#include "model/importer_process.h"
#include "model/sites.h"
#include "system/cache.h"
#include "system/file.h"
#include "system/sha256.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const nx_allowance BESIDE_A_NEW_ONE = {.entries = 255, .bytes = INT64_C(2) << 30};
#define SUFFIX ".nxmodel"

nx_status nx_make_absolute(nx_arena *arena, const char **path, nx_error *error) {
    int file;
    size_t size;
    NX_TRY(nx_open_file(*path, &file, &size, error));
    close(file);
    char folder[PATH_MAX], *copy = nx_arena_format(arena, "%s", *path);
    if (!copy)
        return nx_out_of_memory(error);
    if (!realpath(dirname(copy), folder))
        return nx_cannot_read(*path, errno, error);
    const char *slash = strrchr(*path, '/');
    const char *absolute = nx_arena_format(arena, "%s/%s", folder[1] ? folder : "", slash ? slash + 1 : *path);
    if (!absolute)
        return nx_out_of_memory(error);
    *path = absolute;
    return NX_OK;
}

static nx_status make_all_absolute(nx_arena *arena, nx_import *import, nx_error *error) {
    NX_TRY(nx_make_absolute(arena, &import->vehicle, error));
    NX_TRY(nx_make_absolute(arena, &import->scene, error));
    const char **layers = NX_NEW(arena, const char *, import->layer_count);
    char *package_dir = NX_NEW(arena, char, PATH_MAX);
    if (!layers || !package_dir)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < import->layer_count; i++) {
        layers[i] = import->layers[i];
        NX_TRY(nx_make_absolute(arena, &layers[i], error));
    }
    if (!realpath(import->package_dir, package_dir))
        return nx_fail(error, NX_NOT_FOUND, "%s: the nexus_uav package is not there; install nexus again",
                       import->package_dir);
    import->layers = layers;
    import->package_dir = package_dir;
    return NX_OK;
}

static void chain(char hashes[2][NX_SHA256_SIZE], const char *text) {
    nx_sha256(text ? text : "", text ? strlen(text) : 0, hashes[1]);
    nx_sha256(hashes, sizeof(char[2][NX_SHA256_SIZE]), hashes[0]);
}

// Null when memory runs out.
static const char *cached_path(nx_arena *arena, const char *folder, const nx_import *import) {
    char hashes[2][NX_SHA256_SIZE] = {{0}}; // of the paths so far, and of the next
    const char *first[] = {import->package_dir, import->vehicle, import->scene};
    for (size_t i = 0; i < NX_COUNT(first) + import->layer_count; i++)
        chain(hashes, i < NX_COUNT(first) ? first[i] : import->layers[i - NX_COUNT(first)]);
    // These say where packages are looked for.
    chain(hashes, getenv("NEXUS_PYTHON"));
    chain(hashes, getenv("PYTHONPATH"));
    for (size_t i = 0; i < import->plugins.count; i++)
        chain(hashes, import->plugins.items[i]);
    if (import->scene_start) {
        nx_sha256(import->scene_start, sizeof(double[3]), hashes[1]);
        nx_sha256(hashes, sizeof hashes, hashes[0]);
    }
    return nx_arena_format(arena, "%s/%s" SUFFIX, folder, hashes[0]);
}

const nx_source *nx_changed_source(const nx_source *sources, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char sha256[NX_SHA256_SIZE];
        bool was_missing = sources[i].sha256[0] == '-';
        if (was_missing
                ? access(sources[i].path, F_OK) == 0
                : nx_sha256_file(sources[i].path, sha256, NULL) != NX_OK || strcmp(sha256, sources[i].sha256) != 0)
            return &sources[i];
    }
    return NULL;
}

// For a cache that cannot be written, which then costs only time.
static nx_status import_to_memory(nx_model *model, nx_arena *arena, const nx_import *import, nx_error *error) {
    int file = memfd_create("model", MFD_CLOEXEC);
    const char *path = file < 0 ? NULL : nx_arena_format(arena, "/proc/%d/fd/%d", getpid(), file);
    nx_status status = path ? nx_run_importer(arena, import, path, error) : nx_out_of_memory(error);
    if (status == NX_OK)
        status = nx_model_open(model, path, error);
    nx_close_descriptor(&file);
    return status;
}

// The draft is mapped before it is renamed, so that a concurrent run cannot swap it.
static nx_status rebuild(nx_model *model, nx_arena *arena, const nx_import *import, const char *folder,
                         const char *path, nx_error *error) {
    char *draft = nx_arena_format(arena, "%s.XXXXXX" NX_DRAFT_SUFFIX, path);
    if (!draft)
        return nx_out_of_memory(error);
    (void)nx_make_folders(folder, NULL); // a failure shows when the draft is created
    nx_prune(folder, BESIDE_A_NEW_ONE);
    int file = mkostemps(draft, (int)strlen(NX_DRAFT_SUFFIX), O_CLOEXEC);
    if (file < 0)
        return import_to_memory(model, arena, import, error);
    close(file);
    nx_error why;
    nx_status status = nx_run_importer(arena, import, draft, &why);
    bool is_full = status != NX_OK && strstr(why.message, strrchr(draft, '/')); // it blames the draft
    if (status != NX_OK && error)
        *error = why;
    if (status == NX_OK)
        status = nx_model_open(model, draft, error);
    if (status != NX_OK || rename(draft, path) != 0)
        unlink(draft);
    return is_full ? import_to_memory(model, arena, import, error) : status;
}

static nx_status import_through_cache(nx_model *model, nx_arena *arena, nx_import import, nx_error *error) {
    NX_TRY(make_all_absolute(arena, &import, error));
    const char *folder = nx_arena_format(arena, "%s/models", import.cache_dir);
    const char *path = folder ? cached_path(arena, folder, &import) : NULL;
    if (!path)
        return nx_out_of_memory(error);
    if (nx_model_open(model, path, NULL) == NX_OK && !nx_changed_source(model->sources, model->source_count) &&
        !nx_changed_source(model->tools, model->tool_count) && !nx_has_new_entry_points(model, arena)) {
        nx_mark_used(path);
        return NX_OK;
    }
    nx_model_close(model);
    return rebuild(model, arena, &import, folder, path, error);
}

nx_status nx_model_import(nx_model *model, const nx_import *import, nx_error *error) {
    *model = (nx_model){0};
    nx_arena scratch = {0};
    nx_status status = import_through_cache(model, &scratch, *import, error);
    nx_arena_free(&scratch);
    return status;
}
