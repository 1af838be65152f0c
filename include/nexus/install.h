// Where this installation lies.
#ifndef NEXUS_INSTALL_H
#define NEXUS_INSTALL_H

#include <nexus/error.h>

enum { NX_PATH_SIZE = 4096 };

typedef struct nx_install {
    char package[NX_PATH_SIZE]; // the folder nexus_uav, which holds include/ and lib/
    char python[NX_PATH_SIZE];  // $NEXUS_PYTHON, or that of the package's environment; empty if it lies in none
    uint64_t reserved[4];
} nx_install;

// Of the library that is loaded.
NX_API nx_status nx_find_install(nx_install *install, nx_error *error);

// ---- For the command ----

// What `nexus view` shows of a run: its recording, or else its feed. `named` is a folder, its name in the cache's
// logs/, or null for the latest run there.
NX_API nx_status nx_find_run(const char *named, char file[NX_PATH_SIZE], nx_error *error);

typedef struct nx_writer_command {
    nx_install install;
    char script[NX_PATH_SIZE + 32];
    const char *words[6]; // for exec; they point into the above
} nx_writer_command;

// The command for one of the writer's jobs in docs/viewer.md. `file` may be null.
NX_API nx_status nx_find_writer(const char *job, const char *file, nx_writer_command *command, nx_error *error);

#endif
