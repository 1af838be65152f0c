// Why a world diverged, where a NaN was handed to it.
#include "launch/run_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool row_has_nan(const nx_history *history, const char *row) {
    bool found = false;
    for (const nx_column *column = history->columns; column < history->columns + history->column_count; column++)
        for (size_t i = 0; column->number == NX_FLOAT32 && (i < column->length || i == 0); i++) {
            float value;
            memcpy(&value, row + column->offset + i * sizeof value, sizeof value);
            found |= isnan(value) != 0;
        }
    return found;
}

static bool has_nan(nx_run *run, const char *signal, size_t world) {
    bool found = false;
    for (size_t i = 0; i < run->histories.count && !found; i++) {
        const nx_history *history = &run->histories.all[i];
        char *row = strcmp(run->histories.sources[i].port->name, signal) == 0 ? malloc(history->row_size) : NULL;
        found = row && nx_run_read(run, history->key, world, row, history->row_size, NULL) == NX_OK &&
                row_has_nan(history, row);
        free(row);
    }
    return found;
}

// A world finishes the tick in which it diverges, so controls that follow from an estimate are then NaN too.
const char *nx_run_nan_signal(nx_run *run, size_t world) {
    if (has_nan(run, "action", world))
        return "action";
    if (has_nan(run, "setpoint", world))
        return "setpoint";
    for (size_t i = 0; i < run->histories.count; i++)
        if (strcmp(run->histories.sources[i].port->name, "estimate") == 0)
            return NULL;
    return has_nan(run, "controls", world) ? "controls" : NULL;
}
