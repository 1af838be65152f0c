#include "peers/container/archive.h"

#include "system/file.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tar.h>
#include <unistd.h>

enum { BLOCK = 512, LARGEST_ARCHIVE = 1 << 30, LONG_NAME = 'L', LONG_TARGET = 'K' };

// In GNU's format, where a long name is an entry of its own before the one that it names.
typedef struct header {
    char name[100], mode[8], user[8], group[8], size[12], time[12], checksum[8], type, target[100], magic[8], rest[247];
} header;

static void pad(FILE *archive) {
    while (!ferror(archive) && ftell(archive) % BLOCK)
        (void)fputc(0, archive);
}

static void put_header(FILE *archive, char type, const char *name, const char *target, unsigned mode, size_t size) {
    header self = {.user = "0", .group = "0", .time = "0", .type = type, .magic = "ustar  "};
    (void)snprintf(self.name, sizeof self.name, "%.99s", name);
    (void)snprintf(self.target, sizeof self.target, "%.99s", target);
    (void)snprintf(self.mode, sizeof self.mode, "%o", mode & 0777);
    (void)snprintf(self.size, sizeof self.size, "%o", (unsigned)size);
    memset(self.checksum, ' ', sizeof self.checksum);
    unsigned sum = 0;
    for (size_t i = 0; i < sizeof self; i++)
        sum += ((const unsigned char *)&self)[i];
    (void)snprintf(self.checksum, sizeof self.checksum, "%06o", sum & 0777777);
    (void)fwrite(&self, sizeof self, 1, archive);
}

static void put_if_long(FILE *archive, char type, const char *text) {
    size_t size = strlen(text) + 1;
    if (size <= sizeof((header){0}).name)
        return;
    put_header(archive, type, "././@LongLink", "", 0, size);
    (void)fwrite(text, 1, size, archive);
    pad(archive);
}

static nx_status put_file(FILE *archive, const FTSENT *entry, const char *name, nx_error *error) {
    int file;
    size_t left;
    NX_TRY(nx_open_file(entry->fts_path, &file, &left, error));
    put_header(archive, REGTYPE, name, "", entry->fts_statp->st_mode & S_IXUSR ? 0755 : 0644, left);
    char block[1 << 15];
    ssize_t count = 0;
    while (left > 0 && (count = read(file, block, left < sizeof block ? left : sizeof block)) > 0) {
        (void)fwrite(block, 1, (size_t)count, archive);
        left -= (size_t)count;
    }
    nx_status status = left ? nx_cannot_read(entry->fts_path, count < 0 ? errno : ENODATA, error) : NX_OK;
    close(file);
    pad(archive);
    return status;
}

static nx_status put_entry(FILE *archive, const FTSENT *entry, const char *name, nx_error *error) {
    if (ftell(archive) + entry->fts_statp->st_size > LARGEST_ARCHIVE)
        return nx_fail(error, NX_UNSUPPORTED,
                       "%s: takes an image's folder past 1 GiB; have the Dockerfile download it, or mount it",
                       entry->fts_path);
    put_if_long(archive, LONG_NAME, name);
    if (entry->fts_info == FTS_D) {
        put_header(archive, DIRTYPE, name, "", 0755, 0);
        return NX_OK;
    }
    if (entry->fts_info != FTS_SL)
        return put_file(archive, entry, name, error);
    char target[PATH_MAX] = "";
    if (readlink(entry->fts_path, target, sizeof target - 1) < 0)
        return nx_cannot_read(entry->fts_path, errno, error);
    put_if_long(archive, LONG_TARGET, target);
    put_header(archive, SYMTYPE, name, target, 0777, 0);
    return NX_OK;
}

static int by_name(const FTSENT **a, const FTSENT **b) { return strcmp((*a)->fts_name, (*b)->fts_name); }

static nx_status put_tree(FILE *archive, char *root, nx_error *error) {
    FTS *tree = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    if (!tree)
        return nx_cannot_read(root, errno, error);
    nx_status status = NX_OK;
    for (const FTSENT *entry; status == NX_OK && (entry = fts_read(tree));) {
        if (entry->fts_errno)
            status = nx_cannot_read(entry->fts_path, entry->fts_errno, error);
        else if (entry->fts_level > 0 && entry->fts_info != FTS_DP)
            status = put_entry(archive, entry, entry->fts_path + strlen(root) + 1, error);
    }
    fts_close(tree);
    return status;
}

nx_status nx_archive_folder(const char *folder, char **bytes, size_t *size, nx_error *error) {
    static const char ending[2 * BLOCK];
    *bytes = NULL;
    char root[PATH_MAX];
    if (!realpath(folder, root))
        return nx_cannot_read(folder, errno, error);
    FILE *archive = open_memstream(bytes, size);
    if (!archive)
        return nx_out_of_memory(error);
    nx_status status = put_tree(archive, root, error);
    (void)fwrite(ending, sizeof ending, 1, archive);
    bool failed = ferror(archive);
    return fclose(archive) != 0 || failed ? nx_out_of_memory(error) : status;
}
