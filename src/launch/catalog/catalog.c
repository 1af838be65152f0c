#include "launch/catalog/catalog.h"

#include "launch/readers/name_list.h"
#include "launch/readers/paths.h"
#include "model/import.h"
#include "system/sha256.h"

#include <nexus/spelling.h>

#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define PROJECT_CATALOG "nexus.catalog.yaml"

// The names whose files only nexus-uav hosts, each with what to fly here.
static const struct {
    nx_entry_kind kind;
    const char *start, *remedy;
} HOSTED[] = {
    {NX_VEHICLE_ENTRY, "astro_max_fpv", "fly quad_fpv, which has a camera"},
    {NX_VEHICLE_ENTRY, "astro_max", "fly quad, or make one from its data sheet with `nexus new vehicle`"},
    {NX_SCENE_ENTRY, "cesium", "fly in empty, slalom or powerline, or make a scene from a mesh with `nexus import`"},
};

const char *nx_entry_kind_name(nx_entry_kind kind) {
    return kind == NX_VEHICLE_ENTRY ? "vehicle" : kind == NX_SCENE_ENTRY ? "scene" : "policy";
}

// ---- The project's catalog ----

// A broken link counts, so that reading it fails.
static bool holds(const char *folder, const char *name) {
    char path[PATH_MAX];
    struct stat about;
    return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path && lstat(path, &about) == 0;
}

static nx_status find_nearest(nx_arena *arena, const char **folder, nx_error *error) {
    const char *current;
    NX_TRY(nx_working_dir(arena, &current, error));
    char *above = nx_arena_format(arena, "%s", current);
    if (!above)
        return nx_out_of_memory(error);
    for (; !holds(above, PROJECT_CATALOG); above = dirname(above)) {
        if (holds(above, "nexus.catalog.yml"))
            return nx_fail(error, NX_INVALID, "%s/nexus.catalog.yml: it would not be read; rename it " PROJECT_CATALOG,
                           above);
        if (strcmp(above, "/") == 0)
            return NX_OK;
    }
    *folder = above;
    return NX_OK;
}

nx_status nx_find_project_catalog(nx_arena *arena, const char *named, const char **path, const char **folder,
                                  nx_error *error) {
    *path = named;
    *folder = NULL;
    if (named) {
        NX_TRY(nx_make_absolute(arena, path, error));
        char *copy = nx_arena_format(arena, "%s", *path);
        *folder = copy ? dirname(copy) : NULL;
        return copy ? NX_OK : nx_out_of_memory(error);
    }
    NX_TRY(find_nearest(arena, folder, error));
    *path = *folder ? PROJECT_CATALOG : NULL;
    return *folder ? nx_path_from(arena, PROJECT_CATALOG, *folder, path, error) : NX_OK;
}

// ---- Names ----

const nx_entry *nx_find_entry(const nx_entry *entry, nx_entry_kind kind, const char *name) {
    while (entry && (entry->kind != kind || strcmp(entry->name, name) != 0))
        entry = entry->older;
    return entry;
}

// The oldest first. The recursion is as deep as the catalogs have entries, which is bounded.
static void offer_names(const nx_entry *entry, nx_entry_kind kind, nx_guess *guess, char *known, size_t size) {
    if (!entry)
        return;
    offer_names(entry->older, kind, guess, known, size);
    if (entry->kind == kind && !nx_find_entry(entry->older, kind, entry->name)) {
        nx_offer(guess, entry->name);
        nx_list_name(known, size, entry->name);
    }
}

// `user` is the entry that names it as a base, or null.
static nx_status refuse_name(const nx_entry *newest, nx_entry_kind kind, const char *name, const nx_entry *user,
                             nx_error *error) {
    for (size_t i = 0; i < NX_COUNT(HOSTED); i++)
        if (HOSTED[i].kind == kind && strncmp(name, HOSTED[i].start, strlen(HOSTED[i].start)) == 0)
            return nx_fail(error, NX_NOT_FOUND,
                           "%s%s %s: only nexus-uav hosts that %s; %s, or pin your copy of its file with `nexus "
                           "catalog add FILE --name %s`",
                           user ? user->where : "--", user ? ": the base" : nx_entry_kind_name(kind), name,
                           nx_entry_kind_name(kind), HOSTED[i].remedy, name);
    nx_guess guess = {.typed = name, .slips = 2};
    char known[400] = "", nearest[128] = "";
    offer_names(newest, kind, &guess, known, sizeof known);
    if (guess.best)
        (void)snprintf(nearest, sizeof nearest, " (the nearest is %.100s)", guess.best);
    if (user)
        return nx_fail(error, NX_NOT_FOUND, "%s: the base %s is in no catalog%s; give one of %s", user->where, name,
                       nearest, known);
    return nx_fail(error, NX_NOT_FOUND, "--%s %s: no catalog has that name%s; give %s%sthe path of a %s file",
                   nx_entry_kind_name(kind), name, nearest, known, *known ? ", or " : "",
                   kind == NX_POLICY_ENTRY ? "policy" : "USD");
}

// Null when memory runs out.
static const char *describe(nx_arena *arena, const nx_entry *entry) {
    if (entry->base)
        return nx_arena_format(arena, "layers over %s", entry->base);
    char sha256[NX_SHA256_SIZE];
    if (!entry->usd.sha256 && nx_sha256_file(entry->usd.path, sha256, NULL) != NX_OK)
        return "unreadable";
    return nx_arena_format(arena, "sha256 %s", entry->usd.sha256 ? entry->usd.sha256 : sha256);
}

static nx_status note_replacement(nx_arena *arena, const nx_entry *entry, nx_stack *stack, nx_error *error) {
    const nx_entry *replaced = nx_find_entry(entry->older, entry->kind, entry->name);
    if (!replaced)
        return NX_OK;
    const char *ours = describe(arena, entry), *theirs = describe(arena, replaced);
    const char *note =
        ours && theirs ? nx_arena_format(arena, "%s: the %s %s (%s) replaces that of %s (%s)", entry->where,
                                         nx_entry_kind_name(entry->kind), entry->name, ours, replaced->where, theirs)
                       : NULL;
    stack->notes[stack->note_count++] = note;
    return note ? NX_OK : nx_out_of_memory(error);
}

static nx_status add_layers(const nx_entry *entry, nx_stack *stack, nx_error *error) {
    if (stack->layer_count + entry->layer_count > NX_MAX_CATALOG_LAYERS)
        return nx_fail(error, NX_INVALID, "%s: this makes over %d layers on one vehicle; merge some", entry->where,
                       NX_MAX_CATALOG_LAYERS);
    for (size_t i = 0; i < entry->layer_count; i++)
        stack->layers[stack->layer_count++] = &entry->layers[i];
    return NX_OK;
}

// An entry that is based on its own name extends the one that it replaces.
static const nx_entry *base_of(const nx_entry *newest, const nx_entry *entry) {
    const nx_entry *replaced =
        strcmp(entry->base, entry->name) == 0 ? nx_find_entry(entry->older, entry->kind, entry->name) : NULL;
    return replaced ? replaced : nx_find_entry(newest, entry->kind, entry->base);
}

static nx_status follow_bases(nx_arena *arena, const nx_entry *newest, const nx_entry *top, nx_stack *stack,
                              nx_error *error) {
    const nx_entry *chain[NX_MAX_BASES + 1], *entry = top;
    for (size_t length = 0; length < NX_COUNT(chain);) {
        chain[length++] = entry;
        NX_TRY(note_replacement(arena, entry, stack, error));
        NX_TRY(add_layers(entry, stack, error));
        if (!entry->base) {
            stack->usd = entry->usd;
            stack->start = entry->start;
            return NX_OK;
        }
        const nx_entry *base = base_of(newest, entry);
        if (!base)
            return refuse_name(newest, entry->kind, entry->base, entry, error);
        for (size_t i = 0; i < length; i++)
            if (chain[i] == base)
                return nx_fail(error, NX_INVALID,
                               "%s: the base %s leads back to %s, in a cycle; end the chain in an entry with `usd`",
                               entry->where, base->name, entry->name);
        entry = base;
    }
    return nx_fail(error, NX_INVALID, "%s: %s has a chain of over %d bases; shorten it", top->where, top->name,
                   NX_MAX_BASES);
}

nx_status nx_look_up(nx_arena *arena, const nx_entry *newest, nx_entry_kind kind, const char *name, nx_stack *stack,
                     nx_error *error) {
    *stack = (nx_stack){.usd.path = name};
    if (nx_is_usd_path(name))
        return NX_OK;
    const nx_entry *entry = nx_find_entry(newest, kind, name);
    if (!entry && (strchr(name, '.') || kind == NX_POLICY_ENTRY) && holds(".", name))
        return NX_OK; // a file of another format, of which the importer says more
    return entry ? follow_bases(arena, newest, entry, stack, error) : refuse_name(newest, kind, name, NULL, error);
}
