#include "peers/px4/lock.h"

#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

// PX4 has these two paths built in.
#define LOCK_PATH "/tmp/px4_lock-%d"
#define SOCKET_PATH "/tmp/px4-sock-%d"

nx_status nx_check_px4_lock(const nx_context *context, nx_error *error) {
    char path[64];
    (void)snprintf(path, sizeof path, LOCK_PATH, context->instance);
    int file = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK};
    bool is_free = file < 0 ? errno == ENOENT : fcntl(file, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
    nx_close_descriptor(&file);
    (void)snprintf(path, sizeof path, SOCKET_PATH, context->instance);
    struct stat about;
    if (is_free && (lstat(path, &about) != 0 || about.st_uid == geteuid() || geteuid() == 0))
        return NX_OK;
    return nx_fail(error, NX_EXISTS, "another PX4 holds " LOCK_PATH, context->instance);
}

void nx_remove_px4_lock(const nx_context *context) {
    char path[64];
    if (nx_check_px4_lock(context, NULL) != NX_OK)
        return;
    (void)snprintf(path, sizeof path, SOCKET_PATH, context->instance);
    unlink(path);
    (void)snprintf(path, sizeof path, LOCK_PATH, context->instance);
    unlink(path);
}
