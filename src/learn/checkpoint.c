// A checkpoint is a safetensors file: a method's pieces as bytes, and in its metadata what they belong to.
#include "core/float_mode.h"
#include "core/hash.h"
#include "core/listener.h"
#include "launch/run_state.h"
#include "launch/worlds/fingerprint.h"
#include "learn/trainer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define KEY "nexus.checkpoint"
enum { VERSION = 1, MOST_BYTES = INT32_MAX };

static nx_status describe_flight(nx_trainer *self, char text[17], nx_error *error) {
    nx_float_mode mode = nx_enter_float_mode();
    nx_status status =
        self->run->fingerprint ? NX_OK : nx_fingerprint(&self->run->built, &self->run->fingerprint, error);
    nx_leave_float_mode(mode);
    (void)snprintf(text, 17, "%016" PRIx64, self->run->fingerprint);
    return status;
}

static json_int_t checksum(const void *bytes, size_t size) { return (json_int_t)(nx_hash_bytes(0, bytes, size) >> 32); }

nx_status nx_trainer_save(nx_trainer *self, const nx_saved_piece *pieces, size_t count, nx_error *error) {
    char flight[17];
    NX_TRY(describe_flight(self, flight, error));
    json_t *sums = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new(sums, pieces[i].name, json_integer(checksum(pieces[i].bytes, pieces[i].size)));
    json_t *about =
        json_pack("{s:i, s:o, s:o*, s:s, s:s, s:I, s:I, s:f}", "version", VERSION, "sums", sums, "command",
                  json_string(self->training.command), "settings", self->settings, "flight", flight, "done",
                  (json_int_t)self->facts.done, "steps", (json_int_t)self->facts.steps, "seconds", self->facts.seconds);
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

nx_status nx_open_checkpoint(nx_trainer *self, nx_error *error) {
    const char *path = self->facts.checkpoint, *settings, *its_flight, *command = "the keywords that it began with";
    NX_TRY(nx_read_tensor_file(&self->arena, path, MOST_BYTES, &self->resumed, error));
    const char *note = nx_tensor_note(&self->resumed, KEY);
    json_int_t version, done, steps;
    if (json_unpack(note ? nx_parse_object(&self->arena, note, strlen(note)) : NULL,
                    "{s:I, s:o, s?s, s:s, s:s, s:I, s:I, s:F}", "version", &version, "sums", &self->sums, "command",
                    &command, "settings", &settings, "flight", &its_flight, "done", &done, "steps", &steps, "seconds",
                    &self->facts.seconds) != 0 ||
        version != VERSION || done < 1 || steps < 0 || steps > INT64_MAX / 2)
        return nx_fail(error, NX_INVALID,
                       "%s: it is no checkpoint of version %d; start again with --overwrite in place of --resume", path,
                       VERSION);
    if (strcmp(settings, self->settings) != 0)
        return nx_fail(error, NX_INVALID, "%s: it was made with \"%.300s\", and not \"%.300s\"; resume with %.300s",
                       path, settings, self->settings, command);
    char flight[17];
    NX_TRY(describe_flight(self, flight, error));
    if (strcmp(flight, its_flight) != 0)
        return nx_fail(
            error, NX_INVALID,
            "%s: it was made with another vehicle, task, seed, attribute or version of nexus; resume with %.600s", path,
            command);
    self->facts.done = done;
    self->facts.steps = steps;
    nx_tell(self->listener, "resuming from %s, after %lld of %" PRId64 " iterations", path, done,
            self->facts.iterations);
    return NX_OK;
}

nx_status nx_trainer_restore(nx_trainer *self, const nx_saved_piece *pieces, size_t count, nx_error *error) {
    if (!self->resumed.header)
        return nx_fail(error, NX_INVALID,
                       "%s: the training does not resume, so there is nothing to restore; start afresh",
                       self->facts.checkpoint);
    for (const nx_saved_piece *piece = pieces; piece < pieces + count; piece++) {
        nx_tensor tensor;
        NX_TRY(nx_find_tensor(&self->resumed, piece->name, false, &tensor, error));
        if (tensor.shape[0] != piece->size || tensor.shape[1] ||
            checksum(tensor.values, piece->size) != json_integer_value(json_object_get(self->sums, piece->name)))
            return nx_fail(
                error, NX_INVALID,
                "%s: its %s is damaged, or not of %zu bytes; start again with --overwrite in place of --resume",
                self->facts.checkpoint, piece->name, piece->size);
        memcpy(piece->bytes, tensor.values, piece->size);
    }
    return NX_OK;
}
