// What outlasts a run: the parameters that a program outside it set, and the mission, fence and rally points that one
// uploaded, each as PX4 acknowledged it. Nothing that PX4 learned or the run itself set is kept, so runs start alike.
#ifndef NX_PEERS_PX4_STORE_H
#define NX_PEERS_PX4_STORE_H

#include "peers/px4/kept.h"
#include "peers/px4/router.h"

// It starts zeroed.
typedef struct nx_px4_store {
    nx_px4_kept kept;

    const nx_context *context;
    nx_px4_router *router;
    nx_mavlink_writer writer;
    nx_px4_parameters asked; // by an outside program, and not yet acknowledged
    nx_kept_items arriving;
    int arriving_kind; // -1 for none
    int restored;      // how many kinds PX4 has back
    int errors;        // that it has answered those with
    bool restoring;
    nx_error failure;
} nx_px4_store;

// Reads the store, says what it holds, and watches the router from then on.
nx_status nx_open_px4_store(nx_px4_store *store, const nx_context *context, const char *variant, nx_px4_router *router,
                            nx_error *error);
// Once a tick after PX4 has booted, until it gives true: uploads what was kept.
bool nx_restore_uploads(nx_px4_store *store);
// Both fail if something could not be kept, or PX4 would not take it back.
nx_status nx_check_px4_store(const nx_px4_store *store, nx_error *error);
nx_status nx_close_px4_store(nx_px4_store *store, nx_error *error);

#endif
