// Writes nmpc's last quadratic program, for another solver to check. docs/nmpc.md gives the format.
#include "nmpc.h"

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <string.h>

static json_t *list_of(const double *values, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_real(values[i]) ?: json_null());
    return list;
}

static json_t *rows_of(const struct blasfeo_dmat *matrix) {
    json_t *rows = json_array();
    double row[2 * NX_MAX_ROTORS + NX_X_SPEEDS];
    for (int i = 0; i < matrix->m; i++) {
        for (int j = 0; j < matrix->n; j++)
            row[j] = BLASFEO_DMATEL(matrix, i, j);
        json_array_append_new(rows, list_of(row, matrix->n));
    }
    return rows;
}

static json_t *floats_of(const float *values, size_t count) {
    double wide[NX_MAX_CHANNELS];
    for (size_t i = 0; i < count; i++)
        wide[i] = values[i];
    return list_of(wide, (int)count);
}

static json_t *motion_of(const nx_nmpc *self, nx_vec3 position, nx_quat attitude, nx_vec3 velocity, nx_vec3 rate,
                         const float *controls) {
    return json_pack("{so so so so so}", "position", floats_of(NX_FLOATS(position), 3), "attitude",
                     floats_of(NX_FLOATS(attitude), 4), "velocity", floats_of(NX_FLOATS(velocity), 3), "rate",
                     floats_of(NX_FLOATS(rate), 3), "controls", floats_of(controls, self->vehicle.channels));
}

static json_t *node_of(const nx_nmpc *self, size_t i) {
    const nx_qp_node *node = &self->qp.nodes[i];
    const nx_nmpc_node_target *target = &self->targets[i];
    nx_nmpc_nodes plan = self->last_solved.plan;
    int rotors = self->qp.inputs;
    return json_pack(
        "{so so so so so so so so so}", "dynamics", rows_of(&node->dynamics), "cost", rows_of(&node->cost), "lower",
        list_of(node->lower, rotors), "upper", list_of(node->upper, rotors), "solution",
        list_of(node->solution.pa, node->solution.m), "target",
        motion_of(self, target->position, target->attitude, target->velocity, target->rate, target->controls), "plan",
        motion_of(self, plan.position[i], plan.attitude[i], plan.velocity[i], plan.rate[i],
                  plan.controls + i * self->vehicle.channels),
        "rotor_speeds", floats_of(plan.speeds + i * rotors, (size_t)rotors), "disturbance",
        floats_of((const float *)&self->last_solved.state->disturbance, 6));
}

nx_status nx_nmpc_write_problem(const nx_nmpc *self, const nx_context *context, nx_error *error) {
    json_t *nodes = json_array();
    bool complete = nodes != NULL;
    for (size_t i = 0; i <= (size_t)self->steps; i++)
        complete &= !json_array_append_new(nodes, node_of(self, i));
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/nmpc_problem.json", context->run_dir);
    int failure = !complete ? ENOMEM : json_dump_file(nodes, path, JSON_COMPACT) ? errno : 0;
    json_decref(nodes);
    if (failure)
        return nx_fail(error, NX_SYSTEM, "%s: %s; give the run a folder with room", path, strerror(failure));
    return nx_add_artifact(context, "nmpc_problem", path, error);
}
