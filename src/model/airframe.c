#include "model/airframe_reader.h"

#include <string.h>

static nx_status read_parts(nx_airframe_reader *reader, bool forward_left_up) {
    NX_TRY(nx_check_body_schemas(reader));
    NX_TRY(nx_read_joints(reader));
    NX_TRY(nx_read_bodies(reader));
    NX_TRY(nx_read_frames(reader, forward_left_up));
    NX_TRY(nx_read_couplings(reader));
    NX_TRY(nx_read_masses(reader));
    return nx_read_supports(reader);
}

nx_status nx_read_airframe(nx_model *model, bool forward_left_up, nx_airframe *airframe, nx_error *error) {
    const nx_usd_stage *stage = &model->vehicle;
    memset(airframe, 0, sizeof *airframe);
    if (!(stage->metres_per_unit > 0 && stage->kilograms_per_unit > 0) ||
        !isfinite(stage->metres_per_unit * stage->kilograms_per_unit))
        return nx_fail(error, NX_INVALID, "%s: metersPerUnit is %g and kilogramsPerUnit is %g; make both positive",
                       stage->file, stage->metres_per_unit, stage->kilograms_per_unit);
    nx_airframe_reader reader = {.model = model, .stage = stage, .airframe = airframe, .error = error};
    nx_status status = read_parts(&reader, forward_left_up);
    nx_arena_free(&reader.scratch);
    return status;
}
