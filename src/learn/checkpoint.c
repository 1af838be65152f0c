// A checkpoint is a safetensors file: a method's pieces as bytes, and in its metadata what they belong to.
#include "core/hash.h"
#include "core/listener.h"
#include "launch/readers/json.h"
#include "launch/snapshots/identity.h"
#include "learn/trainer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEY "nexus.checkpoint"
enum { VERSION = 1, MOST_BYTES = INT32_MAX };

static json_t *hex(uint64_t hash) { return json_sprintf("%016" PRIx64, hash); }

static json_int_t checksum(const void *bytes, size_t size) { return (json_int_t)(nx_hash_bytes(0, bytes, size) >> 32); }

nx_status nx_trainer_save(nx_trainer *self, const nx_saved_piece *pieces, size_t count, nx_error *error) {
    const nx_identity *flight;
    NX_TRY(nx_identify(self->run, &flight, error));
    json_t *sums = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new(sums, pieces[i].name, json_integer(checksum(pieces[i].bytes, pieces[i].size)));
    json_t *about =
        json_pack("{s:i, s:o, s:o*, s:s, s:s, s:o, s:o, s:I, s:I, s:f, s:I, s:f}", "version", VERSION, "sums", sums,
                  "command", json_string(self->training.command), "settings", self->settings, "nexus", flight->release,
                  "flight", hex(flight->fingerprint), "inputs", hex(flight->inputs), "done",
                  (json_int_t)self->facts.done, "steps", (json_int_t)self->facts.steps, "seconds", self->facts.seconds,
                  "horizon", (json_int_t)self->training.horizon, "learning_rate", self->training.learning_rate);
    char *note = json_dumps(about, 0);
    nx_tensor *tensors = calloc(count + 1, sizeof *tensors);
    for (size_t i = 0; tensors && i < count; i++)
        tensors[i] = (nx_tensor){pieces[i].name, false, {pieces[i].size}, pieces[i].bytes};
    nx_status status = note && tensors ? nx_write_tensor_file(self->facts.checkpoint, KEY, note, tensors, count, error)
                                       : nx_out_of_memory(error);
    free(tensors);
    free(note);
    json_decref(about);
    self->saved = nx_wall_seconds();
    return status;
}

static nx_identity identity_in(const json_t *about) {
    nx_identity flight = {strtoull(nx_json_text(about, "flight"), NULL, 16),
                          strtoull(nx_json_text(about, "inputs"), NULL, 16), ""};
    (void)snprintf(flight.release, sizeof flight.release, "%s", nx_json_text(about, "nexus"));
    return flight;
}

// Gives null for a file that has no note of ours.
static nx_status read_note(nx_trainer *self, json_t **about, nx_error *error) {
    if (!self->resumed.header)
        NX_TRY(nx_read_tensor_file(&self->arena, self->facts.checkpoint, MOST_BYTES, &self->resumed, error));
    const char *note = nx_tensor_note(&self->resumed, KEY);
    *about = note ? nx_parse_object(&self->arena, note, strlen(note)) : NULL;
    return NX_OK;
}

// Leaves `value` unless the note has a positive number of at most `most`.
static void recall(const json_t *about, const char *key, double most, double *value) {
    double number = json_number_value(json_object_get(about, key));
    *value = number > 0 && number <= most ? number : *value;
}

nx_status nx_recall_choices(nx_trainer *self, double *horizon, double *learning_rate, nx_error *error) {
    json_t *about = NULL;
    NX_TRY(self->training.resume ? read_note(self, &about, error) : NX_OK);
    recall(about, "horizon", 1e4, horizon);
    recall(about, "learning_rate", 1, learning_rate);
    return NX_OK;
}

nx_status nx_open_checkpoint(nx_trainer *self, nx_error *error) {
    const char *path = self->facts.checkpoint, *settings, *command = "the keywords that it began with";
    json_t *about;
    NX_TRY(read_note(self, &about, error));
    json_int_t version = json_integer_value(json_object_get(about, "version")), done, steps;
    if (version > VERSION)
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: it is a checkpoint of version %lld, and this nexus reads %d; upgrade nexus", path, version,
                       VERSION);
    if (json_unpack(about, "{s:o, s?s, s:s, s:I, s:I, s:F}", "sums", &self->sums, "command", &command, "settings",
                    &settings, "done", &done, "steps", &steps, "seconds", &self->facts.seconds) != 0 ||
        version != VERSION || done < 1 || steps < 0 || steps > INT64_MAX / 2)
        return nx_fail(error, NX_INVALID,
                       "%s: it is no checkpoint of version %d; start again with --overwrite in place of --resume", path,
                       VERSION);
    if (strcmp(settings, self->settings) != 0)
        return nx_fail(error, NX_INVALID, "%s: it was made with \"%.300s\", and not \"%.300s\"; resume with %.300s",
                       path, settings, self->settings, command);
    const nx_identity then = identity_in(about), *now;
    NX_TRY(nx_identify(self->run, &now, error));
    if (!nx_is_same_flight(&then, now))
        return nx_fail(error, NX_INVALID,
                       "%s: it was made with another vehicle, task, seed or attribute; resume with %.600s", path,
                       command);
    self->facts.done = done;
    self->facts.steps = steps;
    nx_tell(self->listener, "resuming from %s, after %lld of %" PRId64 " iterations", path, done,
            self->facts.iterations);
    return NX_OK;
}

static nx_status refuse_piece(const nx_trainer *self, const char *name, nx_error *error) {
    return nx_fail(error, NX_INVALID,
                   "%s: its %s is damaged, or of another size; start again with --overwrite in place of --resume",
                   self->facts.checkpoint, name);
}

nx_status nx_find_saved_piece(nx_trainer *self, const char *name, const void **bytes, size_t *size, nx_error *error) {
    if (!self->resumed.header)
        return nx_fail(error, NX_INVALID,
                       "%s: the training does not resume, so there is nothing to restore; start afresh",
                       self->facts.checkpoint);
    nx_tensor tensor;
    NX_TRY(nx_find_tensor(&self->resumed, name, false, &tensor, error));
    *bytes = tensor.values;
    *size = tensor.shape[0];
    bool whole = !tensor.shape[1] && checksum(*bytes, *size) == json_integer_value(json_object_get(self->sums, name));
    return whole ? NX_OK : refuse_piece(self, name, error);
}

nx_status nx_trainer_restore(nx_trainer *self, const nx_saved_piece *pieces, size_t count, nx_error *error) {
    for (const nx_saved_piece *piece = pieces; piece < pieces + count; piece++) {
        const void *bytes;
        size_t size;
        NX_TRY(nx_find_saved_piece(self, piece->name, &bytes, &size, error));
        NX_TRY(size == piece->size ? NX_OK : refuse_piece(self, piece->name, error));
        memcpy(piece->bytes, bytes, size);
    }
    return NX_OK;
}
