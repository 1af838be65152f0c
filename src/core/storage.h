// What a wired assembly need not run, and what each of its worlds must store.
#ifndef NX_CORE_STORAGE_H
#define NX_CORE_STORAGE_H

#include "core/assembly.h"

// Marks, by part, those that are stateless and that nothing reads.
void nx_find_idle_parts(nx_assembly *assembly, bool *idle);

// Fills in the layout's stored slots, and whether they vary. `cut_by_host` says that a host stage comes between two
// device stages of a tick, so that scratch must outlast its segment.
nx_status nx_choose_stored_slots(nx_assembly *assembly, const bool *idle, bool cut_by_host, nx_layout *layout,
                                 nx_error *error);

#endif
