#include "peers/services.h"

#include "core/listener.h"
#include "system/file.h"

#include <errno.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool nx_stopping(const nx_context *context) {
    const nx_services *run = context->services;
    return run &&
           (atomic_load(run->stopped) || (run->listener.wants_stop && run->listener.wants_stop(run->listener.self)));
}

nx_status nx_check_peers(const nx_context *context, nx_error *error) {
    nx_member *members = context->services->members;
    for (nx_member *each = members; each < members + context->services->member_count; each++)
        if (each->started && nx_peer_of(each)->alive)
            NX_TRY(nx_peer_of(each)->alive(each->part->host, &each->context, error));
    return NX_OK;
}

bool nx_has_peer(const nx_context *context, const char *name) {
    const nx_member *members = context->services->members;
    for (const nx_member *each = members; each < members + context->services->member_count; each++)
        if (nx_peer_of(each) && strcmp(each->context.name, name) == 0)
            return true;
    return false;
}

void nx_note(const nx_context *context, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (context->services)
        nx_tell_list(context->services->listener, format, arguments);
    va_end(arguments);
}

// ---- Named entries ----

typedef struct table {
    void *entries;
    size_t *count, size;
} table;

#define TABLE(run, kind) ((table){(run)->kind##s, &(run)->kind##_count, sizeof *(run)->kind##s})

static const char **entry_at(table in, size_t index) { return (const char **)((char *)in.entries + index * in.size); }

static void *find_entry(table in, const char *name) {
    for (size_t i = 0; i < *in.count; i++)
        if (strcmp(*entry_at(in, i), name) == 0)
            return entry_at(in, i);
    return NULL;
}

// Null after a failure.
static void *add_entry(const nx_context *context, table in, const char *name, nx_error *error) {
    const char *copy = *in.count < NX_MOST_ENTRIES ? nx_arena_format(context->services->arena, "%s", name) : NULL;
    if (!copy) {
        nx_fail(error, NX_SYSTEM, "%s: the run has no room for `%s`; it holds %d of each kind of entry, so add fewer",
                context->prim, name, NX_MOST_ENTRIES);
        return NULL;
    }
    *entry_at(in, *in.count) = copy;
    return entry_at(in, (*in.count)++);
}

static void *put_entry(const nx_context *context, table in, const char *name, nx_error *error) {
    void *found = find_entry(in, name);
    return found ? found : add_entry(context, in, name, error);
}

static nx_status copy_text(const nx_context *context, const char *text, const char **copy, nx_error *error) {
    const char *made = nx_arena_format(context->services->arena, "%s", text);
    *copy = made ? made : "";
    return made ? NX_OK : nx_out_of_memory(error);
}

nx_status nx_set_figure(const nx_context *context, const char *name, int64_t value, nx_error *error) {
    nx_figure *figure = put_entry(context, TABLE(context->services, figure), name, error);
    if (figure)
        figure->value = value;
    return figure ? NX_OK : NX_SYSTEM;
}

// Two peers may state facts of one name. Of one peer's, the receipt keeps the last.
nx_status nx_set_fact(const nx_context *context, const char *name, const char *value, nx_error *error) {
    nx_fact *fact = add_entry(context, TABLE(context->services, fact), name, error);
    if (!fact)
        return NX_SYSTEM;
    fact->peer = context->name;
    return copy_text(context, value, &fact->value, error);
}

nx_status nx_add_artifact(const nx_context *context, const char *name, const char *path, nx_error *error) {
    nx_artifact *artifact = put_entry(context, TABLE(context->services, artifact), name, error);
    return artifact ? copy_text(context, path, &artifact->path, error) : NX_SYSTEM;
}

nx_status nx_add_port(const nx_context *context, const char *name, const char *protocol, int port, int system_id,
                      nx_error *error) {
    nx_address *address = put_entry(context, TABLE(context->services, port), name, error);
    if (!address)
        return NX_SYSTEM;
    address->port = port;
    address->system_id = system_id;
    return copy_text(context, protocol, &address->protocol, error);
}

nx_status nx_offer_link(const nx_context *context, const char *name, void *link, nx_error *error) {
    nx_offered_link *offered = put_entry(context, TABLE(context->services, link), name, error);
    if (offered)
        offered->link = link;
    return offered ? NX_OK : NX_SYSTEM;
}

void *nx_find_link(const nx_context *context, const char *name) {
    const nx_offered_link *offered = find_entry(TABLE(context->services, link), name);
    return offered ? offered->link : NULL;
}

// ---- Stores ----

static int remove_inside(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind;
    return place->level ? remove(path) : 0;
}

nx_status nx_peer_store(const nx_context *context, const char *variant, const char **folder, nx_error *error) {
    if (!*variant || *variant == '.' || strchr(variant, '/'))
        return nx_fail(error, NX_INVALID, "%s: \"%s\" cannot name a store's folder; use no slash and no leading dot",
                       context->prim, variant);
    const char *home = context->services->own_stores ? context->run_dir : context->cache_dir;
    *folder =
        nx_arena_format(context->services->arena, "%s/%s/store/%s/%d", home, context->name, variant, context->instance);
    if (!*folder)
        return nx_out_of_memory(error);
    NX_TRY(nx_make_folders(*folder, error));
    if (context->clean && nftw(*folder, remove_inside, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) != 0)
        return nx_unusable_folder(*folder, errno, error);
    return NX_OK;
}
