// A run's histories by key, and their rows.
#ifndef NX_LAUNCH_HISTORIES_H
#define NX_LAUNCH_HISTORIES_H

#include "launch/run_state.h"

nx_status nx_find_history(const nx_run *run, const char *key, size_t *index, nx_error *error);
// The decoder of that one history, made when it is first asked for.
nx_status nx_decoder_of(nx_run *run, size_t history, nx_decoder **decoder, nx_error *error);

#endif
