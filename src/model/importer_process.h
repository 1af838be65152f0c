// Runs the Python importer.
#ifndef NX_MODEL_IMPORTER_PROCESS_H
#define NX_MODEL_IMPORTER_PROCESS_H

#include "model/import.h"

// The Python that the importer runs under. Empty if the package lies in no environment, and null without memory.
const char *nx_find_python(nx_arena *arena, const char *package_dir);

// Writes the model file `output`, and returns once the importer has ended.
nx_status nx_run_importer(nx_arena *arena, const nx_import *import, const char *output, nx_error *error);

#endif
