// Runs the Python importer.
#ifndef NX_MODEL_IMPORTER_PROCESS_H
#define NX_MODEL_IMPORTER_PROCESS_H

#include "model/import.h"

// The Python that the importer runs under. Empty if the package lies in no environment, and null without memory.
const char *nx_find_python(nx_arena *arena, const char *package_dir);

// Runs a program of the importer's to its end, and fails with its last line. `files` names what it reads, in errors.
// `output` is the file that takes what it prints, or -1.
nx_status nx_run_python(const char *package_dir, const char **words, const char *files, int output, nx_error *error);

// Writes the model file `output`, and returns once the importer has ended.
nx_status nx_run_importer(nx_arena *arena, const nx_import *import, const char *output, nx_error *error);

#endif
