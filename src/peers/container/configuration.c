#include "peers/container/configuration.h"

#include "peers/container/owner.h"

#include <string.h>
#include <unistd.h>

// Each builder gives null if a text is not UTF-8, or memory runs out, and json_pack then fails as a whole.
static json_t *append(json_t *list, json_t *item) {
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *text_list(const char *const *texts) {
    json_t *list = json_array();
    for (; texts && *texts; texts++)
        list = append(list, json_string(*texts));
    return list;
}

static json_t *bind_mount(const char *source, const char *target, bool read_only) {
    return json_pack("{ss ss ss sb}", "Type", "bind", "Source", source, "Target", target, "ReadOnly", read_only);
}

static json_t *mount_list(nx_arena *arena, const nx_context *context, const nx_container *container) {
    json_t *list = json_array();
    for (size_t i = 0; i < container->mount_count; i++) {
        const nx_bind_mount *mount = &container->mounts[i];
        list = append(list, bind_mount(mount->source, mount->target ? mount->target : mount->source, mount->read_only));
    }
    // A pseudo-terminal opens only through its own file system, so a copy of its device node would be useless.
    for (size_t i = 0; i < context->serial_count; i++) {
        const nx_serial_end *end = &context->serial[i];
        list = append(list, bind_mount(end->path, nx_arena_format(arena, "/dev/serial/%s", end->name), false));
    }
    return list;
}

static json_t *device_list(const char *const *paths) {
    json_t *list = json_array();
    for (; paths && *paths; paths++)
        list = append(
            list, json_pack("{ss ss ss}", "PathOnHost", *paths, "PathInContainer", *paths, "CgroupPermissions", "rw"));
    return list;
}

static json_t *label_table(nx_arena *arena, const nx_context *context, const char *const *labels) {
    json_t *table = json_object();
    int failed = 0;
    for (; labels && *labels; labels++) {
        const char *equals = strchrnul(*labels, '=');
        failed |= json_object_set_new(table, nx_arena_format(arena, "%.*s", (int)(equals - *labels), *labels),
                                      json_string(*equals ? equals + 1 : ""));
    }
    failed |= json_object_set_new(table, NX_PEER_LABEL, json_string(context->name));
    failed |= json_object_set_new(table, NX_OWNER_LABEL, json_string(nx_owner_label(arena)));
    if (!failed)
        return table;
    json_decref(table);
    return NULL;
}

static json_t *host_configuration(nx_arena *arena, const nx_context *context, const nx_child_description *description) {
    const nx_container *container = description->container;
    // SELinux would bar the mounts, and the other way out is to relabel the user's files.
    bool mounted = container->mount_count || context->serial_count;
    return json_pack("{so so so so ss ss*}", "Mounts", mount_list(arena, context, container), "Devices",
                     device_list(container->devices), "CapAdd", text_list(container->capabilities), "SecurityOpt",
                     text_list((const char *[]){mounted ? "label=disable" : NULL, NULL}), "NetworkMode",
                     container->network ? container->network : "none", "CpusetCpus", description->cpus);
}

// A rootless engine maps the container's root to our user. Root needs no asking, which is slow under Podman.
static nx_status choose_user(const nx_engine_client *engine, nx_arena *arena, const char **user, nx_error *error) {
    nx_engine about = {0};
    if (geteuid() != 0)
        NX_TRY(nx_engine_describe(engine, &about, error));
    *user = about.rootless ? "0:0" : nx_arena_format(arena, "%u:%u", geteuid(), getegid());
    return *user ? NX_OK : nx_out_of_memory(error);
}

// An engine may make a missing source, as root, or take a relative one for a volume's name.
static nx_status check_mounts(const nx_context *context, const nx_container *container, nx_error *error) {
    for (size_t i = 0; i < container->mount_count; i++) {
        const char *source = container->mounts[i].source ? container->mounts[i].source : "";
        if (*source != '/' || access(source, F_OK) != 0)
            return nx_fail(error, NX_NOT_FOUND, "%s: cannot mount \"%s\"; name an absolute path that exists",
                           context->prim, source);
    }
    return NX_OK;
}

nx_status nx_configure_container(const nx_engine_client *engine, nx_arena *arena, const nx_context *context,
                                 const nx_child_description *description, const nx_image *image, char **text,
                                 nx_error *error) {
    const nx_container *container = description->container;
    NX_TRY(check_mounts(context, container, error));
    const char *user = container->user;
    if (!user)
        NX_TRY(choose_user(engine, arena, &user, error));
    // The image goes by its id, so that what runs is what was inspected. [""] is the API's way to have no entrypoint.
    json_t *body = json_pack("{ss ss ss* so so so sb sb si}", "Image", image->id, "User", user, "WorkingDir",
                             description->working_folder, "Env", text_list(description->environment), "Labels",
                             label_table(arena, context, container->labels), "HostConfig",
                             host_configuration(arena, context, description), "AttachStdout", true, "AttachStderr",
                             true, "StopTimeout", 0);
    int failed = 0;
    if (description->argv && *description->argv)
        failed |= json_object_set_new(body, "Cmd", text_list(description->argv));
    if (container->entrypoint)
        failed |= json_object_set_new(
            body, "Entrypoint", text_list(*container->entrypoint ? container->entrypoint : (const char *[]){"", NULL}));
    *text = failed ? NULL : json_dumps(body, JSON_COMPACT);
    json_decref(body);
    return *text ? NX_OK
                 : nx_fail(error, NX_INVALID, "%s: a path, word or variable of its container is not UTF-8; rename it",
                           context->prim);
}
