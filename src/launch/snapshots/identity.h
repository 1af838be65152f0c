// What tells one flight from another, for the snapshots and checkpoints that go on with it. The backend, the count of
// worlds and what is recorded are no part of it.
#ifndef NX_LAUNCH_IDENTITY_H
#define NX_LAUNCH_IDENTITY_H

#include "launch/run_state.h"

// Snapshots hold these bytes.
typedef struct nx_identity {
    uint64_t fingerprint; // of all that this release makes of the inputs
    uint64_t inputs;      // of the files and settings that the user gave; every release must hash them alike
    char release[24];     // nexus's version, padded with zeros
} nx_identity;

nx_status nx_identify(nx_run *run, const nx_identity **identity, nx_error *error);
// Within a release the fingerprint decides. A later one has other kernels and slots, so there the inputs do.
bool nx_is_same_flight(const nx_identity *then, const nx_identity *now);

#endif
