#include "launch/readers/paths.h"

#include "system/file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

bool nx_starts_in_any_case(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

const char *nx_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

nx_status nx_working_dir(nx_arena *arena, const char **dir, nx_error *error) {
    char current[PATH_MAX];
    if (!getcwd(current, sizeof current))
        return nx_fail(error, NX_SYSTEM, "the working directory: it cannot be found (%s); change to another",
                       strerror(errno));
    *dir = nx_arena_format(arena, "%s", current);
    return *dir ? NX_OK : nx_out_of_memory(error);
}

nx_status nx_path_from(nx_arena *arena, const char *where, const char *folder, const char **path, nx_error *error) {
    const char *typed = *path;
    if (typed[0] == '~') {
        const char *home = getenv("HOME");
        if ((typed[1] && typed[1] != '/') || !home || !*home)
            return nx_fail(error, NX_INVALID, "%s: the ~ of %s is not known; write the whole path", where, typed);
        *path = nx_arena_format(arena, "%s%s", home, typed + 1);
    } else if (typed[0] != '/') {
        const char *rest = strncmp(typed, "./", 2) == 0 ? typed + 2 : typed;
        *path = nx_arena_format(arena, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, rest);
    }
    return *path ? NX_OK : nx_out_of_memory(error);
}

static nx_status read_all(nx_arena *arena, const char *path, int file, int most_mib, char **text, size_t *size,
                          nx_error *error) {
    if (*size > (size_t)most_mib << 20)
        return nx_fail(error, NX_INVALID, "%s: it is over %d MiB; shorten it", path, most_mib);
    if (!(*text = NX_NEW(arena, char, *size + 1)))
        return nx_out_of_memory(error);
    ssize_t count = read(file, *text, *size);
    if (count < 0)
        return nx_cannot_read(path, errno, error);
    *size = (size_t)count;
    return NX_OK;
}

nx_status nx_read_text_file(nx_arena *arena, const char *path, char **text, size_t *size, nx_error *error) {
    return nx_read_file_within(arena, path, NX_TEXT_FILE_MAX_MIB, text, size, error);
}

nx_status nx_read_file_within(nx_arena *arena, const char *path, int most_mib, char **text, size_t *size,
                              nx_error *error) {
    int file;
    NX_TRY(nx_open_file(path, &file, size, error));
    nx_status status = read_all(arena, path, file, most_mib, text, size, error);
    close(file);
    return status;
}
