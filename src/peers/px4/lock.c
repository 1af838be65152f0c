#include "peers/px4/lock.h"

#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_no_px4(const nx_px4_lock *lock) {
    struct flock px4s = {.l_type = F_WRLCK};
    return fcntl(lock->file, F_GETLK, &px4s) == 0 && px4s.l_type == F_UNLCK;
}

// A run that was ending may have removed the file since it was opened.
static bool is_still_there(const nx_px4_lock *lock) {
    struct stat about;
    return fstat(lock->file, &about) == 0 && about.st_nlink > 0;
}

static bool can_replace_socket(const nx_px4_lock *lock) {
    struct stat about;
    return lstat(lock->socket_path, &about) != 0 || about.st_uid == geteuid() || geteuid() == 0;
}

nx_status nx_take_px4_lock(nx_px4_lock *lock, int instance, nx_error *error) {
    nx_release_px4_lock(lock);
    // PX4 has these two paths built in.
    (void)snprintf(lock->path, sizeof lock->path, "/tmp/px4_lock-%d", instance);
    (void)snprintf(lock->socket_path, sizeof lock->socket_path, "/tmp/px4-sock-%d", instance);
    if (!can_replace_socket(lock))
        return nx_fail(error, NX_EXISTS, "another user has %s", lock->socket_path);
    lock->file = open(lock->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    int cause = errno;
    if (lock->file < 0 && lstat(lock->path, &(struct stat){0}) != 0)
        return nx_fail(error, NX_SYSTEM, "%s: PX4 needs it, and it cannot be made (%s); make /tmp writable", lock->path,
                       strerror(cause));
    lock->held =
        lock->file >= 0 && flock(lock->file, LOCK_EX | LOCK_NB) == 0 && is_still_there(lock) && has_no_px4(lock);
    if (lock->held)
        return NX_OK;
    nx_close_descriptor(&lock->file);
    return nx_fail(error, NX_EXISTS, "another PX4, or another user, holds %s", lock->path);
}

void nx_release_px4_lock(nx_px4_lock *lock) {
    if (!lock->held)
        return;
    if (has_no_px4(lock)) {
        unlink(lock->socket_path);
        unlink(lock->path);
    }
    close(lock->file);
    lock->held = false;
}
