#include "peers/container/image.h"

#include "peers/container/archive.h"
#include "peers/container/progress.h"
#include "system/sha256.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_-."

// A name goes into a URL as it is, so it may hold nothing that a URL gives a meaning to.
static nx_status check_name(const char *name, nx_error *error) {
    if (name && isalnum((unsigned char)*name) && strlen(name) < NX_IMAGE_NAME_SIZE && !strstr(name, "/.") &&
        !name[strspn(name, PLAIN_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ/:@")])
        return NX_OK;
    return nx_fail(error, NX_INVALID, "\"%.300s\": is no image's name; write NAME:TAG or NAME@sha256:DIGEST",
                   name ? name : "");
}

// The length of `name` less its tag and digest. A colon before the last slash is a registry's port.
static size_t repository_length(const char *name) {
    const char *slash = strrchr(name, '/'), *last = slash ? slash : name;
    return (size_t)(last - name) + strcspn(last, ":@");
}

// An image has a digest for each repository that it came from, some with the registry spelled out.
static const char *choose_digest(const json_t *digests, const char *name) {
    size_t length = repository_length(name);
    const char *chosen = NULL, *pinned = strchr(name, '@');
    if (pinned)
        return name;
    for (size_t i = 0; i < json_array_size(digests) && !chosen; i++) {
        const char *digest = json_string_value(json_array_get(digests, i));
        size_t end = digest ? repository_length(digest) : 0;
        if (digest && end >= length && strncmp(digest + end - length, name, length) == 0)
            chosen = digest;
    }
    return chosen;
}

static bool copy_words(const json_t *list, const char **words, nx_image *image, size_t *used) {
    if (json_array_size(list) > NX_IMAGE_WORDS)
        return false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *word = json_string_value(json_array_get(list, i));
        if (!word || strlen(word) >= sizeof image->words - *used)
            return false;
        words[i] = memcpy(image->words + *used, word, strlen(word) + 1);
        *used += strlen(word) + 1;
    }
    return true;
}

static nx_status inspect(const nx_engine_client *engine, nx_arena *arena, const char *name, nx_image *image,
                         nx_error *error) {
    memset(image, 0, sizeof *image);
    NX_TRY(check_name(name, error));
    json_t *about = NULL;
    nx_engine_call call = {.purpose = nx_arena_format(arena, "find the image %s", name),
                           .remedy = "check its name, or pull it",
                           .answer = &about};
    if (!call.purpose)
        return nx_out_of_memory(error);
    NX_TRY(nx_engine_send(engine, call, error, "/images/%s/json", name));
    const json_t *config = json_object_get(about, "Config");
    const char *id = nx_json_text(about, "Id"), *digest = choose_digest(json_object_get(about, "RepoDigests"), name);
    (void)snprintf(image->id, sizeof image->id, "%s", id);
    (void)snprintf(image->digest, sizeof image->digest, "%s", digest ? digest : id);
    size_t used = 0;
    bool fits = copy_words(json_object_get(config, "Entrypoint"), image->entrypoint, image, &used) &&
                copy_words(json_object_get(config, "Cmd"), image->command, image, &used);
    json_decref(about);
    if (!*image->id)
        return nx_fail(error, NX_PEER, "%s: the engine gives it no id; see the engine's log", name);
    return fits ? NX_OK
                : nx_fail(error, NX_UNSUPPORTED, "%s: its entrypoint or command is too long; move it into a script",
                          name);
}

nx_status nx_obtain_image(const nx_engine_client *engine, nx_arena *arena, const nx_context *context, const char *name,
                          nx_image *image, nx_error *error) {
    nx_status status = inspect(engine, arena, name, image, error);
    if (status != NX_NOT_FOUND)
        return status;
    // With no tag, the engine would pull them all.
    const char *path =
        nx_arena_format(arena, "/images/create?fromImage=%s%s", name, name[repository_length(name)] ? "" : ":latest");
    nx_engine_call call = {.purpose = nx_arena_format(arena, "pull %s", name),
                           .remedy = "check its name and the network, and pull it yourself if it needs a login"};
    if (!path || !call.purpose)
        return nx_out_of_memory(error);
    if (context)
        nx_note(context, "%s: pulling it, once", name);
    NX_TRY(nx_engine_follow(engine, context, name, call, path, error));
    return context && nx_stopping(context) ? NX_OK : inspect(engine, arena, name, image, error);
}

nx_status nx_inspect_image(const char *name, nx_image *image, nx_error *error) {
    nx_arena arena = {0};
    nx_engine_client engine;
    nx_status status = nx_engine_connect(&engine, &arena, error);
    if (status == NX_OK)
        status = inspect(&engine, &arena, name, image, error);
    nx_arena_free(&arena);
    return status;
}

nx_status nx_pull_image(const nx_context *context, const char *name, nx_image *image, nx_error *error) {
    nx_arena arena = {0};
    nx_engine_client engine;
    nx_status status = nx_engine_connect(&engine, &arena, error);
    if (status == NX_OK)
        status = nx_obtain_image(&engine, &arena, context, name, image, error);
    nx_arena_free(&arena);
    return status;
}

static bool has_file(nx_arena *arena, const char *folder, const char *name) {
    const char *path = nx_arena_format(arena, "%s/%s", folder, name);
    return path && access(path, F_OK) == 0;
}

static nx_status check_folder(nx_arena *arena, const char *folder, const char *name, nx_error *error) {
    if (!*name || strlen(name) > 100 || name[strspn(name, PLAIN_LETTERS)])
        return nx_fail(error, NX_INVALID, "\"%.100s\": is no name for an image; use lower-case letters, digits and _",
                       name);
    if (!has_file(arena, folder, "Dockerfile"))
        return nx_fail(error, NX_NOT_FOUND, "%s: holds no Dockerfile; name the folder that does", folder);
    // Docker leaves that file to its clients, so the image would get what its author meant to keep out.
    if (has_file(arena, folder, ".dockerignore"))
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s/.dockerignore: is not supported; keep only what the image needs in its folder", folder);
    return NX_OK;
}

static nx_status build_if_missing(nx_arena *arena, const nx_context *context, const char *folder, const char *archive,
                                  size_t size, char *tag, nx_error *error) {
    nx_engine_client engine;
    nx_image image;
    NX_TRY(nx_engine_connect(&engine, arena, error));
    nx_status status = inspect(&engine, arena, tag, &image, error);
    if (status != NX_NOT_FOUND)
        return status;
    const char *path = nx_arena_format(arena, "/build?t=%s&rm=true&forcerm=true", tag);
    nx_engine_call call = {.purpose = nx_arena_format(arena, "build %s", folder),
                           .remedy = "correct its Dockerfile",
                           .content_type = "application/x-tar",
                           .body = archive,
                           .body_size = size};
    if (!path || !call.purpose)
        return nx_out_of_memory(error);
    if (context)
        nx_note(context, "%s: building it from %s, once", tag, folder);
    NX_TRY(nx_engine_follow(&engine, context, tag, call, path, error));
    if (!context || !nx_stopping(context))
        return inspect(&engine, arena, tag, &image, error);
    *tag = '\0';
    return NX_OK;
}

nx_status nx_ensure_image(const nx_context *context, const char *folder, const char *name, char tag[NX_IMAGE_NAME_SIZE],
                          nx_error *error) {
    nx_arena arena = {0};
    char *archive = NULL, hash[NX_SHA256_SIZE];
    size_t size = 0;
    nx_status status = check_folder(&arena, folder, name, error);
    if (status == NX_OK)
        status = nx_archive_folder(folder, &archive, &size, error);
    if (status == NX_OK) {
        nx_sha256(archive, size, hash);
        (void)snprintf(tag, NX_IMAGE_NAME_SIZE, "nexus-%s:%.16s", name, hash);
        status = build_if_missing(&arena, context, folder, archive, size, tag, error);
    }
    free(archive);
    nx_arena_free(&arena);
    return status;
}
