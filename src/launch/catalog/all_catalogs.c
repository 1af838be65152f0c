#include "launch/catalog/all_catalogs.h"

#include "launch/catalog/catalog.h"
#include "launch/catalog/packages.h"
#include "launch/install.h"
#include "launch/readers/paths.h"

#include <libgen.h>

// With no `name`, the catalog goes by its folder's.
static nx_status read_one(nx_arena *arena, const char *kind, const char *name, const char *path, const nx_entry *older,
                          nx_catalog_source *source, nx_error *error) {
    char *copy = path ? nx_arena_format(arena, "%s", path) : NULL;
    if (!copy)
        return nx_out_of_memory(error);
    const char *folder = dirname(copy);
    *source = (nx_catalog_source){kind, name ? name : nx_file_name(folder), path, folder, older};
    return nx_read_catalog_file(arena, path, folder, &source->newest, error);
}

// No order of packages is the right one.
static nx_status check_names_are_new(const nx_catalog_source *bundled, const nx_catalog_source *package,
                                     nx_error *error) {
    const nx_entry *older = package[-1].newest;
    for (const nx_entry *entry = package->newest; entry != older; entry = entry->older) {
        const nx_entry *twin = nx_find_entry(older, entry->kind, entry->name);
        if (twin && twin != nx_find_entry(bundled->newest, entry->kind, entry->name))
            return nx_fail(error, NX_INVALID, "%s: another package has the name %s too, at %s; uninstall one of them",
                           entry->where, entry->name, twin->where);
    }
    return NX_OK;
}

nx_status nx_read_catalogs(nx_arena *arena, const char *project, const nx_catalog_source **catalogs, size_t *count,
                           nx_error *error) {
    const char *package_dir;
    json_t *packages;
    NX_TRY(nx_package_dir(arena, &package_dir, error));
    NX_TRY(nx_find_package_catalogs(arena, package_dir, &packages, error));
    nx_catalog_source *all = NX_NEW(arena, nx_catalog_source, json_array_size(packages) + 2), *last = all;
    if (!all)
        return nx_out_of_memory(error);
    NX_TRY(read_one(arena, "bundled", "nexus", nx_arena_format(arena, "%s/assets/catalog.yaml", package_dir), NULL, all,
                    error));
    NX_EACH_JSON(package, packages) {
        if (*nx_json_text(package, "fault"))
            return nx_fail(error, NX_INVALID, "%s", nx_json_text(package, "fault"));
        NX_TRY(read_one(arena, "package", nx_json_text(package, "name"), nx_json_text(package, "path"), last->newest,
                        last + 1, error));
        NX_TRY(check_names_are_new(all, ++last, error));
    }
    if (project && strcmp(project, last->path) != 0) {
        NX_TRY(read_one(arena, "project", NULL, project, last->newest, last + 1, error));
        last++;
    }
    *catalogs = all;
    *count = (size_t)(last + 1 - all);
    return NX_OK;
}
