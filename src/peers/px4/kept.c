#include "peers/px4/kept.h"

#include "system/file.h"
#include "system/sealed.h"
#include "system/sha256.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char *const nx_upload_names[NX_UPLOAD_KINDS] = {"mission", "fence", "rally"};
enum { LINE_SIZE = NX_PARAMETER_NAME_LENGTH + NX_VALUE_SIZE + 2, PARAMETERS_SIZE = NX_MOST_PARAMETERS * LINE_SIZE };

static void path_of(const nx_px4_kept *kept, const char *name, char path[PATH_MAX]) {
    (void)snprintf(path, PATH_MAX, "%s/%s", kept->folder, name);
}

static nx_status refuse_damaged(const char *path, nx_error *error) {
    return nx_fail(error, NX_INVALID, "%s: this file of PX4's store is damaged; add --clean to empty the store", path);
}

// Leaves `content` null if there is no such file.
static nx_status read_file(nx_px4_kept *kept, const char *path, void **content, size_t *size, nx_error *error) {
    if (access(path, R_OK) != 0)
        return errno == ENOENT ? NX_OK : nx_cannot_read(path, errno, error);
    return (*content = nx_read_sealed(&kept->arena, path, size)) ? NX_OK : refuse_damaged(path, error);
}

static nx_status write_file(const nx_px4_kept *kept, const char *name, const void *content, size_t size,
                            nx_error *error) {
    char path[PATH_MAX];
    path_of(kept, name, path);
    nx_arena arena = {0};
    const void *sealed = nx_seal(&arena, content, &size);
    nx_status status = sealed ? nx_replace_file(path, sealed, size, error) : nx_out_of_memory(error);
    nx_arena_free(&arena);
    return status;
}

static nx_status read_parameters(nx_px4_kept *kept, nx_error *error) {
    char path[PATH_MAX];
    path_of(kept, "parameters", path);
    void *text = NULL;
    NX_TRY(read_file(kept, path, &text, &(size_t){0}, error));
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
        nx_px4_parameter parameter;
        if (nx_parse_parameter(line, &parameter))
            return refuse_damaged(path, error);
        nx_put_parameter(&kept->parameters, parameter.name, parameter.value);
    }
    return NX_OK;
}

static nx_status read_upload(nx_px4_kept *kept, int kind, nx_error *error) {
    char path[PATH_MAX];
    path_of(kept, nx_upload_names[kind], path);
    void *items = NULL;
    size_t size = 0;
    NX_TRY(read_file(kept, path, &items, &size, error));
    nx_kept_items *upload = &kept->uploads[kind];
    *upload = (nx_kept_items){items, size / sizeof *upload->items};
    return size % sizeof *upload->items == 0 && upload->count <= UINT16_MAX ? NX_OK : refuse_damaged(path, error);
}

// A NAME=value and a line break for each, in at most PARAMETERS_SIZE bytes. Gives the length.
static size_t print_parameters(const nx_px4_parameters *parameters, char *text) {
    char value[NX_VALUE_SIZE];
    size_t size = 0;
    for (const nx_px4_parameter *each = parameters->all; each < parameters->all + parameters->count; each++)
        size += (size_t)snprintf(text + size, LINE_SIZE, "%s=%s\n", each->name, nx_value_text(each->value, value));
    return size;
}

nx_status nx_keep_parameter(nx_px4_kept *kept, nx_px4_parameter parameter, nx_error *error) {
    char text[PARAMETERS_SIZE];
    nx_put_parameter(&kept->parameters, parameter.name, parameter.value);
    return write_file(kept, "parameters", text, print_parameters(&kept->parameters, text), error);
}

nx_status nx_keep_upload(const nx_px4_kept *kept, int kind, nx_kept_items upload, nx_error *error) {
    return write_file(kept, nx_upload_names[kind], upload.items, upload.count * sizeof *upload.items, error);
}

static nx_status put_in_receipt(const nx_px4_kept *kept, const nx_context *context, nx_error *error) {
    for (int kind = 0; kind < NX_UPLOAD_KINDS; kind++) {
        const nx_kept_items *upload = &kept->uploads[kind];
        if (!upload->count)
            continue;
        char name[32], hash[NX_SHA256_SIZE];
        (void)snprintf(name, sizeof name, "stored_%s_sha256", nx_upload_names[kind]);
        nx_sha256(upload->items, upload->count * sizeof *upload->items, hash);
        NX_TRY(nx_set_fact(context, name, hash, error));
    }
    char text[PARAMETERS_SIZE];
    return print_parameters(&kept->parameters, text) ? nx_set_fact(context, "stored_parameters", text, error) : NX_OK;
}

static void announce(const nx_px4_kept *kept, const nx_context *context) {
    char list[512] = "", value[NX_VALUE_SIZE];
    size_t size = 0;
    for (int kind = 0; kind < NX_UPLOAD_KINDS; kind++)
        if (kept->uploads[kind].count)
            size +=
                (size_t)snprintf(list + size, 64, ", %zu %s items", kept->uploads[kind].count, nx_upload_names[kind]);
    for (size_t i = 0; i < kept->parameters.count; i++) {
        const nx_px4_parameter *each = &kept->parameters.all[i];
        if (size + 128 > sizeof list) {
            (void)snprintf(list + size, 64, " and %zu more", kept->parameters.count - i);
            break;
        }
        size += (size_t)snprintf(list + size, 64, ", %s=%s", each->name, nx_value_text(each->value, value));
    }
    if (size)
        nx_note(context,
                "%s: PX4 starts with what earlier runs were sent from outside: %s; --clean drops that, and a run's own "
                "mission replaces the mission and rally points, and the fence if its plan has one",
                context->prim, list + 2);
}

nx_status nx_read_kept(nx_px4_kept *kept, const nx_context *context, const char *variant, nx_error *error) {
    NX_TRY(nx_peer_store(context, variant, &kept->folder, error));
    NX_TRY(read_parameters(kept, error));
    for (int kind = 0; kind < NX_UPLOAD_KINDS; kind++)
        NX_TRY(read_upload(kept, kind, error));
    announce(kept, context);
    return put_in_receipt(kept, context, error);
}

void nx_free_kept(nx_px4_kept *kept) { nx_arena_free(&kept->arena); }
