// Every write goes through a descriptor of the cache's folder, and follows no link.
#include "launch/catalog/download.h"

#include "core/listener.h"
#include "launch/catalog/transfer.h"
#include "launch/catalog/url.h"
#include "system/file.h"
#include "system/sha256.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOCK_POLL_US = 50000 };

typedef struct download {
    nx_arena *arena;
    const nx_asset *asset;
    const char *cache, *part_name, *part_path, *path;
    int root, part;
    nx_listener listener;
    nx_error *error;
} download;

static nx_status cannot_write(const download *self, const char *name) {
    bool is_link = errno == ELOOP || errno == ENOTDIR || errno == EMLINK;
    return nx_fail(self->error, NX_SYSTEM, "%s/%s: it cannot be written (%s); %s, or set NEXUS_ASSET_CACHE",
                   self->cache, name, is_link ? "a link or another file is in the way" : strerror(errno),
                   is_link ? "remove that" : "check its permissions and the free space");
}

static nx_status wait_for_turn(const download *self) {
    for (bool told = false; flock(self->part, LOCK_EX | LOCK_NB) != 0; told = true) {
        if (errno != EWOULDBLOCK)
            return cannot_write(self, self->part_name);
        if (!told)
            nx_tell(self->listener, "waiting for another run, which is downloading %s", self->asset->filename);
        if (self->listener.wants_stop && self->listener.wants_stop(self->listener.self))
            return nx_fail(self->error, NX_SYSTEM, "%s: the wait for it was stopped; run again", self->asset->where);
        usleep(LOCK_POLL_US);
    }
    return NX_OK;
}

// The run before may have renamed or removed the part that this one waited on.
static nx_status lock_part(download *self) {
    for (;;) {
        nx_close_descriptor(&self->part);
        self->part = openat(self->root, self->part_name, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (self->part < 0)
            return cannot_write(self, self->part_name);
        NX_TRY(wait_for_turn(self));
        struct stat held, named;
        if (fstat(self->part, &held) != 0)
            return cannot_write(self, self->part_name);
        if (fstatat(self->root, self->part_name, &named, AT_SYMLINK_NOFOLLOW) != 0 || named.st_ino != held.st_ino)
            continue;
        errno = EMLINK;
        return S_ISREG(held.st_mode) && held.st_nlink == 1 ? NX_OK : cannot_write(self, self->part_name);
    }
}

static nx_status put_in_place(const download *self) {
    const char *name = self->asset->sha256;
    if (fsync(self->part) != 0 || (mkdirat(self->root, name, 0777) != 0 && errno != EEXIST))
        return cannot_write(self, name);
    int folder = openat(self->root, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool moved = folder >= 0 && renameat(self->root, self->part_name, folder, self->asset->filename) == 0;
    nx_status status = moved ? NX_OK : cannot_write(self, name);
    nx_close_descriptor(&folder);
    return status;
}

// Earlier bytes, or a server's handling of ranges, may be what is wrong, so a resumed file gets a second try from the
// start.
static nx_status fetch(const download *self) {
    const nx_asset *asset = self->asset;
    char sha256[NX_SHA256_SIZE];
    bool resumed = true;
    for (int tries = 0; tries < 2 && resumed; tries++) {
        NX_TRY(nx_receive(self->arena, asset->where, asset->url, self->part, self->listener, &resumed, self->error));
        NX_TRY(nx_sha256_file(self->part_path, sha256, self->error));
        if (strcmp(sha256, asset->sha256) == 0) {
            nx_tell(self->listener, "downloaded %s, and its hash is right", nx_public_url(self->arena, asset->url));
            return put_in_place(self);
        }
        if (ftruncate(self->part, 0) != 0)
            return cannot_write(self, self->part_name);
    }
    return nx_fail(
        self->error, NX_INVALID,
        "%s: %s gave bytes with the sha256 %s, and is pinned to %s, so they were dropped; check the URL and the hash",
        asset->where, nx_public_url(self->arena, asset->url), sha256, asset->sha256);
}

static nx_status take_turn(download *self) {
    NX_TRY(lock_part(self));
    bool done_meanwhile = nx_file_has_hash(self->path, self->asset->sha256);
    nx_status status = done_meanwhile ? NX_OK : fetch(self);
    if (done_meanwhile || (status != NX_OK && lseek(self->part, 0, SEEK_END) == 0))
        unlinkat(self->root, self->part_name, 0);
    return status;
}

nx_status nx_download(nx_arena *arena, const nx_asset *asset, const char *cache, const char *path, nx_listener listener,
                      nx_error *error) {
    download self = {.arena = arena,
                     .asset = asset,
                     .cache = cache,
                     .part_name = nx_arena_format(arena, "%s.part", asset->sha256),
                     .part_path = nx_arena_format(arena, "%s/%s.part", cache, asset->sha256),
                     .path = path,
                     .part = -1,
                     .listener = listener,
                     .error = error};
    if (!self.part_name || !self.part_path)
        return nx_out_of_memory(error);
    NX_TRY(nx_make_folders(cache, error));
    self.root = open(cache, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    nx_status status = self.root < 0 ? nx_unusable_folder(cache, errno, error) : take_turn(&self);
    nx_close_descriptor(&self.part);
    nx_close_descriptor(&self.root);
    return status;
}
