// Launches from files, and what a launch would fly. docs/receipts.md gives the formats.
#ifndef NEXUS_LAUNCH_FILE_H
#define NEXUS_LAUNCH_FILE_H

#include <nexus/run.h>

// Holds the values that files gave to a launch.
typedef struct nx_launch_file {
    const char *stats_json, *solver; // for the command; null unless the launch file has them
} nx_launch_file;

// Fills `launch` from the launch file `path`, which may be null, and then from the receipt that `launch->receipt`
// names, if it does. The members that `given` names keep their values, and so do lists that have items.
// It may name `stats_json` too, which the file may then have at any place.
// Free `file` after the launch's last use. A failure leaves the launch as it was, and `file` null.
NX_API nx_status nx_fill_launch(nx_launch *launch, const char *path, nx_texts given, nx_launch_file **file,
                                nx_error *error);
NX_API void nx_free_launch_file(nx_launch_file *file); // or nothing

// For a program that shows or edits one. Checks a launch file as --launch does. Gives the settings that it has, by
// their members of nx_launch, with its files found. With `text`, that is the file, `path` only names it in errors, and
// its paths stay as they are. The caller frees `json`.
NX_API nx_status nx_launch_json(const char *path, const char *text, char **json, nx_error *error);

// The receipt that the launch would have, with the stages of a tick as `ring`. It builds the run, but starts no peer,
// makes no run folder and flies nothing. The caller frees `json`.
NX_API nx_status nx_plan(const nx_launch *launch, char **json, nx_error *error);

#endif
