#include "render/sight.h"

nx_status nx_render_on_gpu(nx_sight *self, const nx_shot *shot, job work, nx_error *error) {
    (void)shot, (void)work;
    return nx_fail(error, NX_UNSUPPORTED, "%s: it does not render on a GPU yet; use --device cpu", self->prim);
}
