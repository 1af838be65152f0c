// Reads the model file of docs/model-file.md: a header, a JSON index, then arrays that are used in place.
#include "model/model_index.h"
#include "system/file.h"
#include "system/sha256.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the model file's arrays are little-endian");

enum { MAX_FILE_GIB = 4, MAX_INDEX_SIZE = 128 << 20 };
#define MAX_FILE_SIZE ((uint64_t)MAX_FILE_GIB << 30)
#define REMEDY "import the USD files again"

typedef struct file_header {
    char magic[8];
    uint32_t version, index_size;
    uint64_t file_size;
    char sha256[64]; // of all that follows the header
} file_header;

static nx_status map_file(nx_model *model, const char *path, nx_error *error) {
    int file;
    size_t size;
    NX_TRY(nx_open_file(path, &file, &size, error));
    if (size < sizeof(file_header) || size > MAX_FILE_SIZE) {
        close(file);
        return nx_fail(error, NX_INVALID, "%s: too %s to be a model file; " REMEDY, path,
                       size > MAX_FILE_SIZE ? "long (over 4 GiB)" : "short");
    }
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    int cause = errno;
    close(file);
    if (bytes == MAP_FAILED)
        return nx_fail(error, NX_SYSTEM, "%s: cannot be mapped (%s); free some memory", path, strerror(cause));
    model->bytes = bytes;
    model->size = size;
    return NX_OK;
}

static nx_status check_header(const file_header *header, size_t size, const char *path, nx_error *error) {
    if (memcmp(header->magic, "NXMODEL\n", sizeof header->magic) != 0)
        return nx_fail(error, NX_INVALID, "%s: not a model file; name one that `nexus compose` wrote", path);
    if (header->version != NX_MODEL_VERSION)
        return nx_fail(error, NX_UNSUPPORTED, "%s: a model file of version %u, and this build reads %d; %s", path,
                       header->version, NX_MODEL_VERSION,
                       header->version > NX_MODEL_VERSION ? "upgrade nexus, or " REMEDY : REMEDY);
    if (header->file_size > size)
        return nx_fail(error, NX_INVALID, "%s: the model file is cut short; copy it again, or " REMEDY, path);
    char sha256[NX_SHA256_SIZE];
    bool fits = header->file_size == size && header->index_size % 8 == 0 &&
                header->index_size <= size - sizeof *header && header->index_size <= MAX_INDEX_SIZE;
    if (fits)
        nx_sha256(header + 1, size - sizeof *header, sha256);
    if (!fits || memcmp(sha256, header->sha256, sizeof header->sha256) != 0)
        return nx_fail(error, NX_INVALID, "%s: the model file is corrupt (it does not match its header); " REMEDY,
                       path);
    return NX_OK;
}

nx_status nx_model_open(nx_model *model, const char *path, nx_error *error) {
    *model = (nx_model){0};
    NX_TRY(map_file(model, path, error));
    const file_header *header = model->bytes;
    NX_TRY(check_header(header, model->size, path, error));

    const char *malformed;
    nx_status status = nx_read_model_index(model, (const char *)(header + 1), header->index_size,
                                           model->size - sizeof *header - header->index_size, &malformed);
    if (status == NX_OK)
        return NX_OK;
    nx_model_close(model);
    if (status == NX_SYSTEM)
        return nx_out_of_memory(error);
    return nx_fail(error, NX_INVALID, "%s: the model file is corrupt (in its %s); " REMEDY, path, malformed);
}

void nx_model_close(nx_model *model) {
    if (model->bytes)
        munmap((void *)model->bytes, model->size);
    nx_arena_free(&model->arena);
    *model = (nx_model){0};
}
