#include "peers/px4/kept.h"

#include "system/file.h"
#include "system/sha256.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *const nx_upload_names[NX_UPLOAD_KINDS] = {"mission", "fence", "rally"};
enum { LINE_SIZE = NX_PARAMETER_NAME_LENGTH + NX_VALUE_SIZE + 2, PARAMETERS_SIZE = NX_MOST_PARAMETERS * LINE_SIZE };

static void path_of(const nx_px4_kept *kept, const char *name, char path[PATH_MAX]) {
    (void)snprintf(path, PATH_MAX, "%s/%s", kept->folder, name);
}

static nx_status refuse_damaged(const char *path, nx_error *error) {
    return nx_fail(error, NX_INVALID, "%s: this file of PX4's store is damaged; add --clean to empty the store", path);
}

static nx_status read_parameters(nx_px4_kept *kept, nx_error *error) {
    char path[PATH_MAX], line[256];
    path_of(kept, "parameters", path);
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT ? NX_OK : nx_cannot_read(path, errno, error);
    bool sound = true;
    for (nx_px4_parameter parameter; sound && fgets(line, sizeof line, file);)
        if ((sound = !nx_parse_parameter(line, &parameter)))
            nx_put_parameter(&kept->parameters, parameter.name, parameter.value);
    (void)fclose(file);
    return sound ? NX_OK : refuse_damaged(path, error);
}

static nx_status read_upload(nx_px4_kept *kept, int kind, nx_error *error) {
    char path[PATH_MAX];
    path_of(kept, nx_upload_names[kind], path);
    if (access(path, F_OK) != 0)
        return NX_OK;
    int file;
    size_t size;
    NX_TRY(nx_open_file(path, &file, &size, error));
    nx_kept_items *upload = &kept->uploads[kind];
    upload->count = size / sizeof *upload->items;
    bool sound = size % sizeof *upload->items == 0 && upload->count <= UINT16_MAX &&
                 (upload->items = malloc(size + 1)) && read(file, upload->items, size) == (ssize_t)size;
    close(file);
    return sound ? NX_OK : refuse_damaged(path, error);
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
    char path[PATH_MAX], text[PARAMETERS_SIZE];
    nx_put_parameter(&kept->parameters, parameter.name, parameter.value);
    path_of(kept, "parameters", path);
    return nx_replace_file(path, text, print_parameters(&kept->parameters, text), error);
}

nx_status nx_keep_upload(const nx_px4_kept *kept, int kind, nx_kept_items upload, nx_error *error) {
    char path[PATH_MAX];
    path_of(kept, nx_upload_names[kind], path);
    return nx_replace_file(path, upload.items, upload.count * sizeof *upload.items, error);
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

void nx_free_kept(nx_px4_kept *kept) {
    for (int kind = 0; kind < NX_UPLOAD_KINDS; kind++)
        free(kept->uploads[kind].items);
}
