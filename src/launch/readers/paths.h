// The paths and the small text files that catalogs and pins are made of. The arena holds each result.
#ifndef NX_LAUNCH_PATHS_H
#define NX_LAUNCH_PATHS_H

#include "core/arena.h"

#include <stdbool.h>

enum { NX_TEXT_FILE_MAX_MIB = 1 };

bool nx_starts_in_any_case(const char *text, const char *prefix);
const char *nx_file_name(const char *path); // what follows the last slash

nx_status nx_working_dir(nx_arena *arena, const char **dir, nx_error *error);

// Expands a leading ~, and puts a relative path under `folder`. `where` starts an error.
nx_status nx_path_from(nx_arena *arena, const char *where, const char *folder, const char **path, nx_error *error);

// The whole file, and a terminator that `size` does not count.
nx_status nx_read_text_file(nx_arena *arena, const char *path, char **text, size_t *size, nx_error *error);
nx_status nx_read_file_within(nx_arena *arena, const char *path, int most_mib, char **text, size_t *size,
                              nx_error *error);

#endif
