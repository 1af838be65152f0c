// Pins: what each peer runs. Pin files lie in `project_dir`, or where that is null, in the working directory.
#ifndef NX_LAUNCH_PINS_H
#define NX_LAUNCH_PINS_H

#include "core/arena.h"

#include <nexus/peer.h>

// The strongest of $NEXUS_<PEER>_REF, nexus.<peer>.ref and `own_pin`, which may be null. `peer_name` is as
// "px4_sitl". Both members of `pin` are null where nothing pins the peer; the source of its own is "default".
nx_status nx_find_pin(nx_arena *arena, const char *project_dir, const char *peer_name, const char *own_pin, nx_pin *pin,
                      nx_error *error);

// Replaces `pin` where one of `pins`, each "PEER=REF", names the peer.
nx_status nx_take_launch_pin(nx_arena *arena, nx_texts pins, const char *peer_name, nx_pin *pin, nx_error *error);
// Fails unless each of `pins` names one of the known peers, and a ref.
nx_status nx_check_launch_pins(nx_texts pins, const char *const *known_peers, size_t count, nx_error *error);

// Fails if a pin file names none of the known peers.
nx_status nx_check_pin_files(const char *project_dir, const char *const *known_peers, size_t count, nx_error *error);

// What pins `kit`, a peer of nexus-uav that is not shipped; null if nothing does.
const char *nx_kit_pin_source(nx_arena *arena, const char *project_dir, nx_texts pins);

#endif
