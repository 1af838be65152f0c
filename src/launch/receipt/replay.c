#include "launch/receipt/replay.h"

#include "core/listener.h"
#include "launch/readers/paths.h"
#include "launch/receipt/setting_values.h"

static bool is_used_as(const json_t *file, const char *use) { return strcmp(nx_json_text(file, "use"), use) == 0; }

static bool share_a_name(const json_t *a, const json_t *b) {
    return strcmp(nx_file_name(nx_json_text(a, "path")), nx_file_name(nx_json_text(b, "path"))) == 0;
}

// The file of `others` in the place of `file`, or null. One that is found by its name keeps it; the rest keep their
// order.
static const json_t *counterpart(const json_t *file, json_t *own, json_t *others) {
    bool by_name = is_used_as(file, "dependency") || is_used_as(file, "module");
    size_t earlier = 0;
    for (size_t i = 0; !by_name && json_array_get(own, i) != file; i++)
        earlier += nx_json_agree(json_array_get(own, i), file, "use");
    const json_t *found = NULL;
    NX_EACH_JSON(other, others) {
        if (!nx_json_agree(other, file, "use"))
            continue;
        if (by_name ? share_a_name(other, file) && (!found || nx_json_agree(other, file, "sha256")) : earlier-- == 0)
            found = other;
    }
    return found;
}

nx_status nx_check_files_known(const nx_old_receipt *old, json_t *files, nx_error *error) {
    NX_EACH_JSON(file, files) {
        const json_t *then = counterpart(file, files, json_object_get(old->root, "files"));
        const char *use = nx_json_text(file, "use"), *path = nx_json_text(file, "path");
        if (!then)
            return nx_fail(error, NX_INVALID,
                           "%s: its run did not read the %s file %s; leave that out, or fly without --receipt",
                           old->path, use, path);
        if (!nx_json_agree(then, file, "sha256") && !share_a_name(then, file))
            return nx_fail(
                error, NX_INVALID,
                "%s: the %s file %s differs from its run's, which was %s; leave its flag out, or fly without --receipt",
                old->path, use, path, nx_json_text(then, "path"));
        if (!nx_json_agree(then, file, "sha256"))
            return nx_fail(error, NX_INVALID,
                           "%s: the %s file %s differs from its run's (sha256 %.12s, and then %.12s); restore it, or "
                           "fly without --receipt",
                           old->path, use, path, nx_json_text(file, "sha256"), nx_json_text(then, "sha256"));
    }
    return NX_OK;
}

// A declaration of `receipt` that Python made, and that `other` lacks or has from another class; or null.
static const json_t *unmatched_class(json_t *receipt, json_t *other) {
    NX_EACH_JSON(part, json_object_get(receipt, "declarations")) {
        json_t *others = json_object_get(other, "declarations");
        bool matched = !*nx_json_text(part, "origin");
        for (size_t i = 0; i < json_array_size(others) && !matched; i++)
            matched = nx_json_agree(part, json_array_get(others, i), "prim") &&
                      nx_json_agree(part, json_array_get(others, i), "origin");
        if (!matched)
            return part;
    }
    return NULL;
}

// Before a peer looks for what its pin names, which may fail or fetch something else.
static void note_other_refs(const nx_old_receipt *old, json_t *now, nx_listener listener) {
    const char *name;
    json_t *peer;
    json_object_foreach(json_object_get(now, "peers"), name, peer) {
        const json_t *then = json_object_get(json_object_get(old->root, "peers"), name);
        if (*nx_json_text(then, "ref") && !nx_json_agree(peer, then, "ref") &&
            json_is_false(json_object_get(peer, "fake")))
            nx_tell(listener, "%s: its run pinned %s to %.300s; this one takes your own pin, which --pin sets",
                    old->path, name, nx_json_text(then, "ref"));
    }
}

nx_status nx_check_same_build(const nx_old_receipt *old, json_t *now, nx_listener listener, nx_error *error) {
    json_t *files = json_object_get(now, "files"), *old_files = json_object_get(old->root, "files");
    NX_TRY(nx_check_files_known(old, files, error));
    const json_t *lost = unmatched_class(old->root, now), *part = lost ? lost : unmatched_class(now, old->root);
    if (part)
        return nx_fail(error, NX_INVALID,
                       "%s: %s is the Python class %s in %s run alone; install the same package, or give the same "
                       "components to Sim.from_receipt",
                       old->path, nx_json_text(part, "prim"), nx_json_text(part, "origin"), lost ? "its" : "this");
    NX_EACH_JSON(file, old_files) {
        const json_t *today = counterpart(file, old_files, files);
        if (today && !nx_json_agree(today, file, "sha256")) // it has become like another of its name
            return nx_fail(error, NX_INVALID,
                           "%s: the %s file %s differs from its run's; restore it, or fly without --receipt", old->path,
                           nx_json_text(file, "use"), nx_json_text(file, "path"));
        if (!today)
            return nx_fail(error, NX_INVALID,
                           "%s: its run read the %s file %s, and this one does not; give or install that", old->path,
                           nx_json_text(file, "use"), nx_json_text(file, "path"));
    }
    note_other_refs(old, now, listener);
    if (!nx_json_agree(old->root, now, "version"))
        nx_tell(listener, "%s: nexus %.40s wrote it, and this is %s, so the flight may differ", old->path,
                nx_json_text(old->root, "version"), nx_json_text(now, "version"));
    return NX_OK;
}

// The best that both receipts know of what a peer ran. A hash is the same on every machine, and a path is not.
static const char *identity(const json_t *peer, const json_t *other) {
    static const char *const keys[] = {"sha256", "digest", "image"};
    for (size_t i = 0; i < NX_COUNT(keys); i++)
        if (*nx_json_text(peer, keys[i]) && *nx_json_text(other, keys[i]))
            return nx_json_text(peer, keys[i]);
    return *nx_json_text(peer, "ref") ? nx_json_text(peer, "ref") : "no pin";
}

nx_status nx_check_same_pins(const nx_old_receipt *old, json_t *now, nx_error *error) {
    const char *name;
    json_t *peer;
    json_object_foreach(json_object_get(now, "peers"), name, peer) {
        const json_t *then = json_object_get(json_object_get(old->root, "peers"), name);
        bool both_real = json_is_false(json_object_get(peer, "fake")) && json_is_false(json_object_get(then, "fake"));
        const char *ref = *nx_json_text(then, "ref") ? nx_json_text(then, "ref") : "REF";
        if (both_real && strcmp(identity(peer, then), identity(then, peer)) != 0)
            return nx_fail(error, NX_INVALID,
                           "%s: the pin of %s differs from its run's (%.200s, and then %.200s); pin what it ran, as "
                           "with --pin %s=%.300s if you trust that, or fly without --receipt",
                           old->path, name, identity(peer, then), identity(then, peer), name, ref);
    }
    return NX_OK;
}

static const char *other_store(json_t *peer, const json_t *other) {
    const char *key;
    json_t *value;
    json_object_foreach(peer, key, value) {
        if (strncmp(key, "stored_", strlen("stored_")) == 0 && !json_equal(value, json_object_get(other, key)))
            return key;
    }
    return NULL;
}

void nx_note_other_stores(const nx_old_receipt *old, json_t *now, nx_listener listener) {
    const char *name;
    json_t *peer;
    json_object_foreach(json_object_get(now, "peers"), name, peer) {
        json_t *then = json_object_get(json_object_get(old->root, "peers"), name);
        const char *key = other_store(peer, then) ? other_store(peer, then) : other_store(then, peer);
        if (then && key)
            nx_tell(listener, "%s: %s has kept other things between runs than then (%.60s), so the flight may differ",
                    old->path, name, key);
    }
}

// Files are judged by their hashes, and not here.
static bool has_same_settings(json_t *then, json_t *now) {
    const char *key;
    json_t *value;
    json_object_foreach(then, key, value) {
        const nx_setting *setting = nx_find_setting(key);
        bool is_file = setting && setting->kind != NX_SETTING_TEXT && nx_names_file(setting, "/");
        if (!is_file && !json_equal(value, json_object_get(now, key)))
            return false;
    }
    return true;
}

nx_status nx_check_same_result(const nx_old_receipt *old, json_t *now, nx_listener listener, nx_error *error) {
    const json_t *then = json_object_get(old->root, "result"), *result = json_object_get(now, "result");
    if (!then || json_is_true(json_object_get(result, "cut_short")) ||
        json_object_size(json_object_get(now, "peers")) ||
        !has_same_settings(old->launch, json_object_get(now, "launch")) || nx_json_agree(then, result, "hash"))
        return NX_OK;
    if (!nx_json_agree(old->root, now, "version")) {
        nx_tell(listener, "%s: this flight ended with other bits than that one; nexus %.40s gives the same", old->path,
                nx_json_text(old->root, "version"));
        return NX_OK;
    }
    return nx_fail(error, NX_INVALID,
                   "%s: this flight ended with the hash %s, and that one with %.16s; if a script steered or changed "
                   "that run, do the same from Sim.from_receipt, and otherwise use the same build of nexus",
                   old->path, nx_json_text(result, "hash"), nx_json_text(then, "hash"));
}
