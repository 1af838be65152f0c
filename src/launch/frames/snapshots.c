// Frames in snapshots: not their channels, but all that went into them.
#include "launch/frames/frames.h"
#include "launch/frames/imager.h"

#include <string.h>

static nx_imager *imager_at(const nx_run *run, size_t index) { return (nx_imager *)nx_run_frames_at(run, index); }

size_t nx_saved_frames_size(const nx_run *run) {
    size_t size = 0;
    for (size_t i = 0; imager_at(run, i); i++)
        size += imager_at(run, i)->saved_size;
    return size;
}

nx_status nx_save_frames(const nx_run *run, char *to, nx_error *error) {
    for (size_t i = 0; imager_at(run, i); i++) {
        nx_imager *self = imager_at(run, i);
        NX_TRY(nx_await_jobs(&self->darkroom, self->counts->taken, error));
        for (size_t k = 0; k < NX_MOST_EXPOSURES; k++)
            NX_TRY(nx_fetch_placings(&self->exposures[k], error));
        to = mempcpy(to, self->saved, self->saved_size);
    }
    return NX_OK;
}

bool nx_are_saved_frames(const nx_run *run, const char *saved) {
    bool sound = true;
    for (size_t i = 0; imager_at(run, i); saved += imager_at(run, i++)->saved_size) {
        nx_exposure_counts counts;
        memcpy(&counts, saved, sizeof counts);
        sound &= counts.arrived > 0 && counts.taken >= counts.arrived && counts.taken <= INT32_MAX &&
                 (size_t)(counts.taken - counts.arrived) < imager_at(run, i)->exposure_count;
        for (size_t k = 0; k < NX_COUNT(counts.ticks); k++)
            sound &= counts.ticks[k] >= 0 && counts.ticks[k] <= INT32_MAX;
    }
    return sound;
}

static nx_status restore(nx_imager *self, const char *saved, nx_error *error) {
    NX_TRY(nx_await_jobs(&self->darkroom, self->counts->taken, error));
    memcpy(self->saved, saved, self->saved_size);
    for (size_t k = 0; k < NX_MOST_EXPOSURES; k++)
        self->exposures[k].unfetched = false;
    for (int64_t number = self->counts->arrived - 1; number < self->counts->taken; number++) {
        nx_exposure *exposure = nx_exposure_of(self, number);
        memset(exposure->stale, true, self->shown.worlds * sizeof *exposure->stale);
        NX_TRY(nx_reclaim(self, exposure, error));
        NX_TRY(nx_develop(self, exposure, error));
    }
    nx_renumber_jobs(&self->darkroom, self->counts->taken);
    return nx_deliver(self, true, error);
}

nx_status nx_restore_frames(nx_run *run, const char *saved, nx_error *error) {
    for (size_t i = 0; imager_at(run, i); saved += imager_at(run, i++)->saved_size)
        NX_TRY(restore(imager_at(run, i), saved, error));
    return NX_OK;
}
