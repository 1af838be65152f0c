// A hash of a built flight: its layout, its authored values, its seed and all that its kernels compute.
#ifndef NX_LAUNCH_FINGERPRINT_H
#define NX_LAUNCH_FINGERPRINT_H

#include "launch/built.h"

nx_status nx_fingerprint(const nx_built *built, uint64_t *fingerprint, nx_error *error);

#endif
