#include "launch/receipt/old_receipt.h"

#include "launch/outputs/folders.h"
#include "launch/readers/paths.h"
#include "system/json_file.h"
#include "system/sha256.h"

#include <sys/stat.h>
#include <unistd.h>

enum { MAX_RECEIPT_MIB = 16 };
#define REMEDY "name the " NX_RECEIPT_FILE " of a run's folder, unedited"

static nx_status load(nx_arena *arena, const char *path, json_t **root, nx_error *error) {
    char *text;
    size_t size;
    NX_TRY(nx_read_file_within(arena, path, MAX_RECEIPT_MIB, &text, &size, error));
    if (strlen(text) != size)
        return nx_fail(error, NX_INVALID, "%s: it is not UTF-8 text; save it as UTF-8", path);
    NX_TRY(nx_parse_json_file(path, text, size, 0, REMEDY, root, error));
    return nx_json_adopt(arena, *root, error);
}

nx_status nx_open_old_receipt(nx_arena *arena, const char *path, const nx_old_receipt **receipt, nx_error *error) {
    struct stat about;
    bool is_folder = stat(path, &about) == 0 && S_ISDIR(about.st_mode);
    nx_old_receipt *self = NX_NEW(arena, nx_old_receipt, 1);
    if (!self || !(self->path = nx_arena_format(arena, "%s%s", path, is_folder ? "/" NX_RECEIPT_FILE : "")))
        return nx_out_of_memory(error);
    NX_TRY(load(arena, self->path, &self->root, error));
    double version = json_number_value(json_object_get(self->root, "receipt_version"));
    if (version > NX_RECEIPT_VERSION)
        return nx_fail(error, NX_UNSUPPORTED, "%s: nexus %.40s wrote it, in a newer format; install that version",
                       self->path, nx_json_text(self->root, "version"));
    if (json_object_get(self->root, "has_scenario"))
        return nx_fail(error, NX_INVALID,
                       "%s: its run flew a scenario, whose events and checks a receipt does not hold; give its folder "
                       "to `nexus replay`",
                       self->path);
    self->launch = json_object_get(self->root, "launch");
    const char *lacks = version < 1                                             ? "receipt_version"
                        : !json_is_object(self->launch)                         ? "launch"
                        : !json_is_array(json_object_get(self->root, "files"))  ? "files"
                        : !json_is_object(json_object_get(self->root, "peers")) ? "peers"
                                                                                : NULL;
    if (lacks)
        return nx_fail(error, NX_INVALID, "%s: its `%s` is missing or of another type; " REMEDY, self->path, lacks);
    json_t *result = json_object_get(self->root, "result");
    if (json_is_true(json_object_get(result, "cut_short")))
        json_object_set(self->launch, "max_steps", json_object_get(result, "ticks"));
    *receipt = self;
    return NX_OK;
}

nx_status nx_find_old_file(nx_arena *arena, const nx_old_receipt *receipt, const char *flag, const char **path,
                           nx_error *error) {
    const char *old = *path, *home = nx_json_text(receipt->root, "working_dir"), *slash = strrchr(receipt->path, '/');
    size_t length = strlen(home);
    const char *places[] = {old, strncmp(old, home, length) == 0 && old[length] == '/' ? old + length + 1 : old,
                            nx_arena_format(arena, "%.*s%s", slash ? (int)(slash + 1 - receipt->path) : 0,
                                            receipt->path, nx_file_name(old))};
    for (size_t i = 0; i < NX_COUNT(places); i++) {
        if (places[i] && access(places[i], F_OK) == 0) {
            *path = places[i];
            return NX_OK;
        }
    }
    return nx_fail(error, NX_NOT_FOUND,
                   "%s: its run read %s, which is not on this machine; run this in your copy of %s, put the file "
                   "beside the receipt, or name it with %s",
                   receipt->path, old, home, flag);
}

static bool has_hash(const nx_asset *asset, const char *sha256) {
    return asset->sha256 ? strcmp(asset->sha256, sha256) == 0 : nx_file_has_hash(asset->path, sha256);
}

// A local file that differs is taken, for the check of files to name it.
static nx_status restore_asset(nx_arena *arena, const nx_old_receipt *receipt, const json_t *old, const nx_asset *today,
                               nx_asset *asset, nx_error *error) {
    const char *sha256 = nx_json_text(old, "sha256");
    if (strlen(sha256) != NX_SHA256_SIZE - 1 || sha256[strspn(sha256, "0123456789abcdef")])
        return nx_fail(error, NX_INVALID, "%s: an asset in it has no SHA-256; " REMEDY, receipt->path);
    if (today && has_hash(today, sha256)) {
        *asset = *today;
        return NX_OK;
    }
    *asset = (nx_asset){.where = receipt->path,
                        .url = nx_json_text(old, "url"),
                        .sha256 = sha256,
                        .filename = nx_json_text(old, "filename")};
    NX_TRY(nx_read_asset_url(arena, asset, error));
    if (!asset->path)
        return NX_OK;
    *asset = (nx_asset){.path = asset->path};
    nx_status status = nx_find_old_file(arena, receipt, "--catalog", &asset->path, today ? NULL : error);
    if (status != NX_OK && today)
        *asset = *today;
    return today ? NX_OK : status;
}

nx_status nx_restore_stack(nx_arena *arena, const nx_old_receipt *receipt, nx_entry_kind kind, const nx_stack *today,
                           nx_stack *stack, nx_error *error) {
    *stack = (nx_stack){0};
    static const char *const keys[] = {
        [NX_VEHICLE_ENTRY] = "vehicle_usd", [NX_SCENE_ENTRY] = "scene_usd", [NX_POLICY_ENTRY] = "policy_file"};
    const json_t *usd = json_object_get(receipt->root, keys[kind]);
    NX_TRY(restore_asset(arena, receipt, usd, today ? &today->usd : NULL, &stack->usd, error));
    json_t *layers = kind == NX_VEHICLE_ENTRY ? json_object_get(receipt->root, "vehicle_layers") : NULL;
    nx_asset *assets = NX_NEW(arena, nx_asset, NX_MAX_CATALOG_LAYERS);
    if (!assets)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < json_array_size(layers) && i < NX_MAX_CATALOG_LAYERS; i++) {
        const nx_asset *same_place = today && i < today->layer_count ? today->layers[i] : NULL;
        NX_TRY(restore_asset(arena, receipt, json_array_get(layers, i), same_place, &assets[i], error));
        stack->layers[stack->layer_count++] = &assets[i];
    }
    return NX_OK;
}

nx_status nx_restore_scene_start(nx_arena *arena, const nx_old_receipt *receipt, const double **start,
                                 nx_error *error) {
    json_t *old = json_object_get(receipt->root, "scene_start");
    double *point = NX_NEW(arena, double, 3);
    if (!point)
        return nx_out_of_memory(error);
    *start = json_is_null(old) ? NULL : point;
    if (*start && json_unpack(old, "[FFF!]", point, point + 1, point + 2) != 0)
        return nx_fail(error, NX_INVALID, "%s: its scene_start is not three numbers; " REMEDY, receipt->path);
    return NX_OK;
}

nx_status nx_blame_changed_file(const nx_old_receipt *receipt, nx_status status, nx_error *error) {
    NX_EACH_JSON(file, json_object_get(receipt->root, "files")) {
        const char *path = nx_json_text(file, "path");
        if (access(path, R_OK) == 0 && !nx_file_has_hash(path, nx_json_text(file, "sha256")))
            return nx_fail(error, NX_INVALID,
                           "%s: the %s file %s differs from its run's; restore it, or fly without --receipt",
                           receipt->path, nx_json_text(file, "use"), path);
    }
    return status;
}
