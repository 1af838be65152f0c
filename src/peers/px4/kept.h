// The sealed files of PX4's store. Parameters are lines of NAME=value; an upload is its MISSION_ITEM_INT payloads.
#ifndef NX_PEERS_PX4_KEPT_H
#define NX_PEERS_PX4_KEPT_H

#include "core/arena.h"
#include "peers/px4/mavlink.h"
#include "peers/px4/parameters.h"

#include <nexus/peer.h>

enum { NX_UPLOAD_KINDS = 3 }; // by MAV_MISSION_TYPE
extern const char *const nx_upload_names[NX_UPLOAD_KINDS];

typedef struct nx_kept_items {
    mavlink_mission_item_int_t *items;
    size_t count;
} nx_kept_items;

// It starts zeroed.
typedef struct nx_px4_kept {
    nx_arena arena;
    const char *folder;
    nx_px4_parameters parameters;
    nx_kept_items uploads[NX_UPLOAD_KINDS]; // as the run found them
} nx_px4_kept;

// Also tells the user what it found, and puts that in the receipt.
nx_status nx_read_kept(nx_px4_kept *kept, const nx_context *context, const char *variant, nx_error *error);
// Each writes at once, so that a killed run loses nothing.
nx_status nx_keep_parameter(nx_px4_kept *kept, nx_px4_parameter parameter, nx_error *error);
nx_status nx_keep_upload(const nx_px4_kept *kept, int kind, nx_kept_items upload, nx_error *error);
void nx_free_kept(nx_px4_kept *kept);

#endif
