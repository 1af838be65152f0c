// What an nx_run holds: run.c makes and steps it, and the files beside it read and change it.
#ifndef NX_LAUNCH_RUN_STATE_H
#define NX_LAUNCH_RUN_STATE_H

#include "core/decoder.h"
#include "core/pace.h"
#include "launch/built.h"
#include "launch/outputs/history_files.h"
#include "launch/profile/profiler.h"
#include "launch/sources.h"
#include "peers/lifecycle.h"

struct nx_run {
    nx_arena arena;
    nx_model model;
    nx_sources sources;
    nx_built built;
    nx_outside outside;
    nx_histories histories;
    nx_loop loop;
    nx_pace pace;
    nx_device device, render_device; // of its worlds; of the built-in renderer
    int64_t first_world;
    const char *folder, *receipt;
    struct json_t *draft; // of the receipt
    bool started;         // it has run the start pass, and has a receipt
    nx_recorder recorder;
    nx_history_files *files; // while recording
    nx_profiler *profiler;   // or null
    bool plain;              // it has stepped before, and has no peer and no profiler
    bool blind;              // see nx_create_blind_run
    bool drops_folder;       // nothing in it is of use once the run is over
    struct nx_feed *feed;    // or null
    // Made when first needed.
    nx_decoder **decoders; // by history
    struct nx_known_signal *signals;
    const struct nx_named_state *state;
    const struct nx_identity *identity;
    const uint64_t *slot_names;
    bool finished; // or failed
};

// For a caller that reads no frames: it renders none, unless a host stage or a peer might read them.
// Unless the launch names its folder or records, it leaves none.
nx_status nx_create_blind_run(const nx_launch *launch, nx_run **run, nx_error *error);
// Builds a run as far as its ring, with no backend, folder or peer. Destroy it even after a failure.
nx_status nx_build_only(nx_launch launch, nx_run **run, nx_error *error);
// Starts a run whose ring is built, with no folder, peers or pace.
nx_status nx_start_bare_run(nx_run *run, const nx_launch *launch, nx_error *error);

const nx_slot *nx_slots_of_signal(const nx_signal *signal); // one for each value, unless it is float64

#endif
