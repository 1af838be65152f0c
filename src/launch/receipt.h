// The receipt: what a run flew, on what, and with which settings. docs/runs.md gives its format.
#ifndef NX_LAUNCH_RECEIPT_H
#define NX_LAUNCH_RECEIPT_H

#include "launch/built.h"

#include <nexus/run.h>

nx_status nx_write_receipt(const char *path, const nx_launch *launch, const nx_model *model, const nx_built *built,
                           const nx_stats *stats, nx_error *error);

#endif
