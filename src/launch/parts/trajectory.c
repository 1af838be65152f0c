// The run keeps its guidance's trajectory, for the controller, the summary and the viewer.
#include "core/listener.h"
#include "launch/parts/adding.h"
#include "launch/run_state.h"

#include <nexus/trajectory.h>

#include <string.h>

static const nx_field reference[] = {NX_REALS(nx_reference, position),
                                     NX_REALS(nx_reference, velocity),
                                     NX_REALS(nx_reference, acceleration),
                                     NX_REALS(nx_reference, jerk),
                                     NX_ONE(nx_reference, heading, NX_FIELD_REAL),
                                     NX_ONE(nx_reference, heading_rate, NX_FIELD_REAL),
                                     NX_ONE(nx_reference, passage, NX_FIELD_INT),
                                     NX_ONE(nx_reference, ticks, NX_FIELD_INT)};
const nx_type nx_reference_type = {"Reference", sizeof(nx_reference), NX_TABLE(field, reference)};

static const nx_field tracking[] = {NX_ONE(nx_tracking, rms, NX_FIELD_REAL), NX_ONE(nx_tracking, worst, NX_FIELD_REAL),
                                    NX_ONE(nx_tracking, strayed, NX_FIELD_INT)};
const nx_type nx_tracking_type = {"Tracking", sizeof(nx_tracking), NX_TABLE(field, tracking)};

static void *copy_of(nx_arena *arena, const void *bytes, size_t size) {
    void *copy = nx_arena_array(arena, 1, size);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

nx_status nx_publish_trajectory(const nx_build *build, const nx_trajectory *planned) {
    const nx_builder *b = build->builder;
    nx_trajectory *kept = copy_of(b->arena, planned, sizeof *planned);
    if (!kept)
        return nx_out_of_memory(b->error);
    kept->search.table = copy_of(b->arena, planned->search.table, planned->search.table_size);
    kept->outline = copy_of(b->arena, planned->outline, planned->outline_count * sizeof *planned->outline);
    if (!kept->search.table || !kept->outline)
        return nx_out_of_memory(b->error);
    if (kept->slowed_for)
        nx_tell(b->launch->listener, "%s: the reference asks for too much %s, so it takes %.3g s in place of %.3g s",
                build->prim, kept->slowed_for, kept->duration, kept->duration / kept->slowdown);
    b->built->trajectory = kept;
    return nx_add_search(b->built->assembly, &kept->search, b->error);
}

const nx_trajectory *nx_find_trajectory(const nx_build *build) { return build->builder->built->trajectory; }

const nx_trajectory *nx_run_trajectory(const nx_run *run) { return run->built.trajectory; }
