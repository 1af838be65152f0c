// What a file may ask for, and only the caller can give: to run code, delete data, open ports or write elsewhere.
#ifndef NX_LAUNCH_RECEIPT_CONSENT_H
#define NX_LAUNCH_RECEIPT_CONSENT_H

#include "core/arena.h"

#include <nexus/settings.h>

// Fails if the setting, as the file `path` has it in `asked`, is such a thing. `own` is the caller's launch, and
// `given` says that the caller has given the setting.
nx_status nx_check_consent(nx_arena *arena, const char *path, const nx_setting *setting, const nx_launch *asked,
                           const nx_launch *own, bool given, nx_error *error);
// Fails unless `place`, where a file wants `flag` to write, is under the working directory and is not hidden, once its
// links are followed.
nx_status nx_check_place(nx_arena *arena, const char *path, const char *flag, const char *place, nx_error *error);
// `text` is the flag's value, or null.
nx_status nx_refuse_consent(const char *path, const char *flag, const char *text, nx_error *error);

// Whether one of `texts` assigns to the name that `assignment` does.
bool nx_is_assigned_in(nx_texts texts, const char *assignment);

#endif
