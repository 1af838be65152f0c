#include "launch/policy/tensor_file.h"

#include "system/file.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LENGTH_SIZE = 8, MOST_HEADER_BYTES = 1 << 20 };
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "as the format is");

static size_t size_of(const nx_tensor *tensor) {
    return tensor->shape[0] * (tensor->shape[1] ? tensor->shape[1] : 1) * (tensor->real ? sizeof(float) : 1);
}

// ---- Reading ----

static void release_json(void *json) { json_decref(json); }

json_t *nx_parse_object(nx_arena *arena, const char *text, size_t size) {
    json_t *json = json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL);
    return json && nx_arena_adopt(arena, json, release_json, NULL) == NX_OK && json_is_object(json) ? json : NULL;
}

bool nx_is_tensor_file(const char *start, size_t size) {
    return size > LENGTH_SIZE && start[LENGTH_SIZE] == '{' && memcmp(start + 4, "\0\0\0\0", 4) == 0;
}

static nx_status damaged(const char *path, const char *what, nx_error *error) {
    return nx_fail(error, NX_INVALID, "%s: it is no whole safetensors file, as %s; copy or write it again", path, what);
}

static nx_status read_all(int descriptor, nx_arena *arena, nx_tensor_file *file, nx_error *error) {
    char *bytes = NX_NEW(arena, char, file->size + 1);
    if (!bytes)
        return nx_out_of_memory(error);
    for (size_t done = 0; done < file->size;) {
        ssize_t count = read(descriptor, bytes + done, file->size - done);
        if (count == 0 || (count < 0 && errno != EINTR))
            return nx_cannot_read(file->path, count ? errno : EIO, error);
        done += count > 0 ? (size_t)count : 0;
    }
    file->bytes = bytes;
    return NX_OK;
}

nx_status nx_read_tensor_file(nx_arena *arena, const char *path, size_t most_bytes, nx_tensor_file *file,
                              nx_error *error) {
    *file = (nx_tensor_file){.path = path};
    int descriptor;
    NX_TRY(nx_open_file(path, &descriptor, &file->size, error));
    nx_status status = file->size > most_bytes
                           ? nx_fail(error, NX_UNSUPPORTED,
                                     "%s: it has %zu bytes, and the limit is %zu; check that it is the right file",
                                     path, file->size, most_bytes)
                           : read_all(descriptor, arena, file, error);
    close(descriptor);
    NX_TRY(status);
    uint64_t length = UINT64_MAX;
    if (nx_is_tensor_file(file->bytes, file->size))
        memcpy(&length, file->bytes, sizeof length);
    if (length > MOST_HEADER_BYTES || length + LENGTH_SIZE > file->size)
        return damaged(path, "its header is missing, cut short or over 1 MiB", error);
    if (!(file->header = nx_parse_object(arena, file->bytes + LENGTH_SIZE, length)))
        return damaged(path, "its header is no JSON object", error);
    // A header need not be padded, and floats must be aligned.
    file->size -= LENGTH_SIZE + length;
    memmove((char *)file->bytes, file->bytes + LENGTH_SIZE + length, file->size);
    return NX_OK;
}

const char *nx_tensor_note(const nx_tensor_file *file, const char *key) {
    return json_string_value(json_object_get(json_object_get(file->header, "__metadata__"), key));
}

static bool read_shape(const json_t *shape, nx_tensor *tensor) {
    size_t rank = json_array_size(shape);
    for (size_t i = 0; i < rank; i++) {
        json_int_t length = json_integer_value(json_array_get(shape, i));
        if (i >= NX_COUNT(tensor->shape) || length < 1 || length > INT32_MAX)
            return false;
        tensor->shape[i] = (size_t)length;
    }
    return rank > 0;
}

nx_status nx_find_tensor(const nx_tensor_file *file, const char *name, bool real, nx_tensor *tensor, nx_error *error) {
    *tensor = (nx_tensor){.name = name, real};
    const char *type, *wanted = real ? "F32" : "U8";
    json_t *entry = json_object_get(file->header, name), *shape;
    json_int_t begin, end;
    if (!entry)
        return nx_fail(error, NX_INVALID, "%s: it has no tensor %s; write it with `nexus train`", file->path, name);
    if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets", &begin, &end) != 0)
        return damaged(file->path, "a tensor lacks its dtype, shape or data_offsets", error);
    if (strcmp(type, wanted) != 0 || !read_shape(shape, tensor))
        return nx_fail(error, NX_UNSUPPORTED, "%s: its tensor %s is no vector or matrix of %s; save it as one",
                       file->path, name, wanted);
    if (begin < 0 || end < begin || (uint64_t)end > file->size || (uint64_t)(end - begin) != size_of(tensor) ||
        (real && begin % (json_int_t)sizeof(float)))
        return damaged(file->path, "a tensor's bytes are missing or do not fit its shape", error);
    tensor->values = file->bytes + begin;
    return NX_OK;
}

// ---- Writing ----

nx_status nx_save_stream(FILE *stream, char **bytes, const size_t *size, const char *path, nx_error *error) {
    bool failed = ferror(stream);
    nx_status status =
        fclose(stream) != 0 || failed ? nx_out_of_memory(error) : nx_replace_file(path, *bytes, *size, error);
    free(*bytes);
    return status;
}

static char *header_of(const char *key, const char *note, const nx_tensor *tensors, size_t count) {
    json_t *header = json_pack("{s:{s:s}}", "__metadata__", key, note);
    bool whole = header != NULL;
    json_int_t begin = 0;
    for (const nx_tensor *each = tensors; whole && each < tensors + count; each++) {
        json_int_t end = begin + (json_int_t)size_of(each);
        json_t *shape =
            json_pack(each->shape[1] ? "[II]" : "[I]", (json_int_t)each->shape[0], (json_int_t)each->shape[1]);
        whole = json_object_set_new(header, each->name,
                                    json_pack("{s:s, s:o, s:[II]}", "dtype", each->real ? "F32" : "U8", "shape", shape,
                                              "data_offsets", begin, end)) == 0;
        begin = end;
    }
    char *text = whole ? json_dumps(header, JSON_COMPACT) : NULL;
    json_decref(header);
    return text;
}

nx_status nx_write_tensor_file(const char *path, const char *key, const char *note, const nx_tensor *tensors,
                               size_t count, nx_error *error) {
    char *header = header_of(key, note, tensors, count), *bytes;
    size_t size;
    FILE *stream = header ? open_memstream(&bytes, &size) : NULL;
    if (stream) {
        uint64_t length = (strlen(header) + 7) / 8 * 8;
        (void)fwrite(&length, sizeof length, 1, stream);
        (void)fprintf(stream, "%-*s", (int)length, header);
        for (size_t i = 0; i < count; i++)
            (void)fwrite(tensors[i].values, 1, size_of(&tensors[i]), stream);
    }
    free(header);
    return stream ? nx_save_stream(stream, &bytes, &size, path, error) : nx_out_of_memory(error);
}
