#include "launch/cite.h"

#include "system/file.h"
#include "system/sha256.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_MIB = 512 }; // of any kind; each reader has its own limit, but comes after the hash

nx_status nx_cite_file(nx_arena *arena, nx_model *model, const char *use, const char *path, nx_error *error) {
    nx_source added = {.use = use};
    char whole[PATH_MAX];
    if (!realpath(path, whole))
        return nx_cannot_read(path, errno, error);
    for (size_t i = 0; i < model->cited_count; i++)
        if (strcmp(model->cited[i].path, whole) == 0)
            return NX_OK;
    struct stat about;
    if (stat(whole, &about) == 0 && about.st_size > (off_t)LARGEST_MIB << 20)
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: it is over %d MiB, as no %s file may be; check that it is the right file", path,
                       LARGEST_MIB, use);
    NX_TRY(nx_sha256_file(path, added.sha256, error));
    nx_source *all = NX_NEW(arena, nx_source, model->cited_count + 1);
    if (!all || !(added.path = nx_arena_format(arena, "%s", whole)))
        return nx_out_of_memory(error);
    for (size_t i = 0; i < model->cited_count; i++)
        all[i] = model->cited[i];
    all[model->cited_count++] = added;
    model->cited = all;
    return NX_OK;
}
