// --record: a thread of its own decodes the recorder's rows and appends them to .npy files.
#ifndef NX_LAUNCH_HISTORY_FILES_H
#define NX_LAUNCH_HISTORY_FILES_H

#include "core/recorder.h"
#include "core/view.h"

typedef struct nx_history_files nx_history_files;

// Close them even after a failure.
nx_status nx_open_history_files(const nx_ring *ring, const nx_histories *histories, const char *folder,
                                nx_history_files **files, nx_error *error);
// Its context is the files. It waits for the rows before these, and fails if those did.
nx_row_sink nx_append_to_files;
nx_status nx_close_history_files(nx_history_files *self, nx_error *error); // or nothing

#endif
