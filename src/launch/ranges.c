#include <nexus/ranges.h>

#include "launch/own_attributes.h"
#include "launch/run_state.h"

#include <string.h>

nx_status nx_run_check_attribute(nx_run *run, const char *path, const double *values, size_t count, nx_error *error) {
    size_t width;
    NX_TRY(nx_run_attribute_width(run, path, &width, error));
    if (count % width)
        return nx_fail(error, NX_INVALID, "%s: %zu numbers do not fit; give %zu for each value", path, count, width);
    const nx_live *live = run->built.live;
    while (strcmp(live->path, path) != 0)
        live = live->next;
    return nx_check_live_values("", live, values, count, error);
}
