#include "launch/registry/plugin.h"

#include "core/float_mode.h"
#include "system/file.h"

#include <nexus/plugin.h>

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REBUILD "build it again against nexus " NX_VERSION
#define EXPORTED "nexus_plugin"

static nx_status check_abi(const char *path, const nx_plugin *plugin, nx_error *error) {
#define NAME(type) #type,
    static const char *const names[] = {NX_ABI_STRUCTS(NAME)};
    static const uint32_t sizes[] = {NX_ABI_STRUCTS(NX_ABI_SIZE)};
    if (plugin->abi_version != NX_ABI_VERSION)
        return nx_fail(error, NX_UNSUPPORTED, "%s: it was built for ABI version %u, and this nexus has %d; " REBUILD,
                       path, plugin->abi_version, NX_ABI_VERSION);
    for (size_t i = 0; i < NX_COUNT(sizes); i++)
        if (plugin->sizes[i] != sizes[i])
            return nx_fail(error, NX_UNSUPPORTED, "%s: its %s has %u bytes, and this nexus's has %u; " REBUILD, path,
                           names[i], plugin->sizes[i], sizes[i]);
    return NX_OK;
}

// dlopen gives the code that it loaded earlier under a name, whatever the file holds now.
static bool was_replaced(const void *inside) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    bool replaced = false;
    char line[PATH_MAX + 128], *rest;
    while (fgets(line, sizeof line, maps))
        if (strtoull(line, &rest, 16) <= (uintptr_t)inside && (uintptr_t)inside < strtoull(rest + 1, NULL, 16))
            replaced = strstr(line, " (deleted)\n") != NULL;
    (void)fclose(maps);
    return replaced;
}

static nx_status load(const char *path, const nx_plugin **plugin, nx_error *error) {
    int file;
    size_t size;
    NX_TRY(nx_open_file(path, &file, &size, error));
    close(file);
    char whole[PATH_MAX]; // dlopen would search the system's folders for a bare name
    if (!realpath(path, whole))
        return nx_fail(error, NX_NOT_FOUND, "%s: cannot be resolved (%s); check the path", path, strerror(errno));
    nx_float_mode mode = nx_enter_float_mode(); // a library linked with -ffast-math changes it as it loads
    void *library = dlopen(whole, RTLD_NOW | RTLD_LOCAL);
    nx_leave_float_mode(mode);
    if (!library)
        return nx_fail(error, NX_INVALID, "%s: it cannot be loaded (%.400s); name a plugin's .so file, or " REBUILD,
                       path, dlerror());
    *plugin = dlsym(library, EXPORTED);
    nx_status status = *plugin ? check_abi(path, *plugin, error)
                               : nx_fail(error, NX_INVALID,
                                         "%s: this library is no plugin; export its components with NX_PLUGIN, of "
                                         "<nexus/plugin.h>",
                                         path);
    if (status != NX_OK)
        dlclose(library);
    return status;
}

// A schema's name goes into USD and JSON files as it is.
static bool is_identifier(const char *name) {
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";
    return name && *name > '9' && !name[strspn(name, letters)];
}

nx_status nx_open_plugin(const char *path, nx_registry *rows, nx_error *error) {
    const nx_plugin *plugin;
    NX_TRY(load(path, &plugin, error));
    if (was_replaced(plugin))
        return nx_fail(error, NX_INVALID, "%s: it has changed since this process loaded it; start the process again",
                       path);
    *rows = (nx_registry){.rows = plugin->rows, .count = plugin->row_count};
    if (!rows->count)
        return nx_fail(error, NX_INVALID, "%s: it exports no component; list yours in NX_PLUGIN", path);
    for (size_t i = 0; i < rows->count; i++) {
        const nx_component *row = rows->rows[i];
        if (!row || !is_identifier(row->schema) || !is_identifier(row->name) || !is_identifier(row->applies_to) ||
            row->role >= NX_ROLES)
            return nx_fail(error, NX_INVALID,
                           "%s: component %zu of its NX_PLUGIN is incomplete; give it a role, and a schema, a name and "
                           "applies_to of letters, digits and _",
                           path, i + 1);
    }
    return NX_OK;
}

nx_status nx_load_plugin(const nx_installed *installed, const nx_component **row, nx_error *error) {
    nx_registry rows;
    NX_TRY(nx_open_plugin(installed->library, &rows, error));
    *row = nx_find_schema(&rows, installed->schema);
    if (!*row)
        return nx_fail(error, NX_NOT_FOUND,
                       "%s: it has no component of the schema %s, which %s maps to it; list one in its NX_PLUGIN, or "
                       "correct the entry",
                       installed->library, installed->schema, installed->origin);
    return NX_OK;
}

static nx_status add_rows(nx_arena *arena, const char *path, nx_launch *launch, nx_error *error) {
    nx_registry added;
    NX_TRY(nx_open_plugin(path, &added, error));
    const nx_component **rows = NX_NEW(arena, const nx_component *, launch->registry_count + added.count);
    if (!rows)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < launch->registry_count + added.count; i++)
        rows[i] = i < launch->registry_count ? launch->registry[i] : added.rows[i - launch->registry_count];
    launch->registry = rows;
    launch->registry_count += added.count;
    return NX_OK;
}

nx_status nx_add_named_plugins(nx_arena *arena, nx_model *model, nx_launch *launch, nx_error *error) {
    for (size_t i = 0; i < launch->libraries.count; i++)
        NX_TRY(add_rows(arena, launch->libraries.items[i], launch, error));
    for (size_t i = 0; i < model->installed_count && launch->model; i++) {
        nx_installed *each = &model->installed[i];
        if (!*each->library)
            continue;
        each->fault = nx_arena_format(arena,
                                      "%s was in %s when the model was composed, and a model file loads no code; "
                                      "name that library, or a copy, with --library",
                                      each->schema, each->library);
        if (!each->fault)
            return nx_out_of_memory(error);
    }
    return NX_OK;
}

const char *nx_plugin_of(const nx_component *row) {
    Dl_info holder; // of its name, as a run may hold a copy of the row
    void *library = dladdr(row->name, &holder) ? dlopen(holder.dli_fname, RTLD_NOW | RTLD_NOLOAD) : NULL;
    if (!library)
        return NULL;
    bool is_plugin = dlsym(library, EXPORTED) != NULL;
    dlclose(library);
    return is_plugin ? holder.dli_fname : NULL;
}
