// What an nx_run holds: run.c makes and steps it, and outcomes.c reads it.
#ifndef NX_LAUNCH_RUN_STATE_H
#define NX_LAUNCH_RUN_STATE_H

#include "core/pace.h"
#include "launch/built.h"
#include "launch/npy.h"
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
    nx_device device;
    int64_t first_world;
    const char *folder;
    nx_npy *files; // by history, while recording
    bool finished; // or failed
};

#endif
