#include "launch/parts/task_parts.h"

#include "core/clock.h"
#include "launch/run_state.h"
#include "physics/limbs/tree.h"

#include <nexus/environment.h>
#include <nexus/task.h>

#include <stdio.h>
#include <string.h>

nx_launch nx_with_task_defaults(const nx_launch *launch) {
    static const double in_the_air[3] = {0, 0, 3};
    nx_launch own = *launch;
    if (!own.task || strcmp(own.task, "none") == 0)
        return own;
    own.controller = own.controller || own.controls ? own.controller : nx_agent.name;
    own.start = own.start ? own.start : in_the_air;
    return own;
}

const nx_part *nx_find_task(const nx_assembly *assembly) {
    for (size_t i = 0; i < assembly->part_count; i++)
        if (assembly->parts[i]->declared.component->role == NX_ROLE_TASK)
            return assembly->parts[i];
    return NULL;
}

const nx_part *nx_find_part(const nx_assembly *assembly, const nx_component *component) {
    for (size_t i = 0; i < assembly->part_count; i++)
        if (assembly->parts[i]->declared.component == component)
            return assembly->parts[i];
    return NULL;
}

const nx_attribute *nx_rate_attribute(const nx_part *task) {
    const nx_component *component = task->declared.component;
    for (size_t i = 0; i < component->stage_count; i++) {
        const char *name = component->stages[i].rate;
        const nx_attribute *rate = name ? nx_find_attribute(component, name) : NULL;
        if (rate && rate->type == NX_FLOAT)
            return rate;
    }
    return NULL;
}

static float rate_of(nx_assembly *assembly, const nx_part *task) {
    const nx_attribute *rate = nx_rate_attribute(task);
    return rate ? nx_from_bits(*(const nx_int *)nx_attribute_home(assembly, task, rate)) : 0;
}

int32_t nx_ticks_a_step(nx_assembly *assembly, const nx_part *task) {
    float rate = rate_of(assembly, task);
    int32_t credit = nx_credit_a_tick(rate, assembly->tick_ns);
    bool too_quick = (double)rate * (double)assembly->tick_ns > 1.000001 * NX_NS_PER_S;
    return credit > 0 && !too_quick && NX_NS_PER_S % credit == 0 ? NX_NS_PER_S / credit : 0;
}

const char *nx_task_remark(const nx_part *task, const char *start) {
    const nx_component *component = task->declared.component;
    for (size_t i = 0; i < component->port_count; i++)
        if (component->ports[i].name && strncmp(component->ports[i].name, start, strlen(start)) == 0)
            return component->ports[i].name + strlen(start);
    return NULL;
}

bool nx_conventions_of_built(const nx_built *built, nx_conventions *conventions) {
    const nx_part *task = nx_find_task(built->assembly);
    const nx_component *component = task ? task->declared.component : NULL;
    const nx_port *observation = task ? nx_find_port(component, "observation") : NULL;
    if (!observation)
        return false;
    const nx_attribute *action = nx_find_attribute(component, "nexus:action");
    const void *home = action ? nx_attribute_home(built->assembly, task, action) : NULL;
    bool motors = home && action->type == NX_TOKEN && *(const int *)home == NX_ACTION_MOTORS;
    motors |= nx_task_remark(task, ".motors") != NULL;
    nx_action_kind kind = motors ? NX_ACTION_MOTORS : NX_ACTION_RATES;
    *conventions =
        nx_conventions_of(component->name, nx_port_length(task, observation) * observation->size / sizeof(float), kind,
                          &built->vehicle, rate_of(built->assembly, task));
    const char *formula = nx_task_remark(task, ".observes ");
    if (formula)
        (void)snprintf(conventions->observation, sizeof conventions->observation, "%s[%zu] by formula %s",
                       conventions->task, conventions->observations, formula);
    return true;
}

bool nx_task_conventions(const nx_build *build, nx_conventions *conventions) {
    return nx_conventions_of_built(build->builder->built, conventions);
}

nx_status nx_run_conventions(const nx_run *run, nx_conventions *conventions, nx_error *error) {
    if (nx_conventions_of_built(&run->built, conventions))
        return NX_OK;
    return nx_fail(error, NX_INVALID, "--task is missing; give one, such as goto");
}

static bool writes(const nx_part *part, const char *signal) {
    const nx_port *port = nx_find_port(part->declared.component, signal);
    return port && port->kind == NX_PORT_OUTPUT;
}

static nx_status check_task(const nx_builder *b, const nx_part *task) {
    nx_assembly *assembly = b->built->assembly;
    const char *prim = task->declared.prim;
    for (size_t i = 0; i < assembly->part_count; i++)
        if (assembly->parts[i] != task && assembly->parts[i]->declared.component->role == NX_ROLE_TASK)
            return nx_fail(b->error, NX_INVALID,
                           "%s: %s fills the same role, and a vehicle has one task; deactivate one",
                           assembly->parts[i]->declared.prim, prim);
    if (!writes(task, "observation") || !writes(task, "score") ||
        nx_find_port(task->declared.component, "score")->size != sizeof(nx_score))
        return nx_fail(b->error, NX_INVALID, "%s: a task writes `observation` and `score`; see <nexus/task.h>", prim);
    if (!nx_ticks_a_step(assembly, task))
        return nx_fail(b->error, NX_INVALID,
                       "%s.nexus:rate: a step at %g Hz is no whole number of ticks of %g s; give a rate such as %g, or "
                       "change --dt",
                       prim, rate_of(assembly, task), b->launch->dt, 0.2 / b->launch->dt);
    return NX_OK;
}

// Jointed limbs follow the base. A load could start under the ground, and a tether to the world beyond its length.
static nx_status add_placing(const nx_builder *b, const nx_prim *task) {
    const nx_airframe *airframe = &b->built->airframe;
    const nx_prim *loose = NULL;
    for (const nx_limb *limb = airframe->limbs + 1; limb < airframe->limbs + airframe->limb_count; limb++)
        loose = limb->kind == NX_FLOATING ? airframe->bodies[limb->body].prim : loose;
    for (const nx_tether *tether = airframe->tethers; tether < airframe->tethers + airframe->tether_count; tether++)
        loose = tether->limbs[0] == NX_THE_WORLD || tether->limbs[1] == NX_THE_WORLD ? tether->prim : loose;
    if (loose)
        return nx_fail(b->error, NX_UNSUPPORTED,
                       "%s: it draws a start, which a slung load or a tether to the world can't follow; deactivate %s, "
                       "or write a task with no `start`",
                       task->path, loose->path);
    NX_TRY(nx_add_wanted(b, (nx_wanted_part){&nx_placing_part, .prim = task}, NULL));
    return b->built->trees ? nx_add_wanted(b, (nx_wanted_part){&nx_tree_placing_part, task, .context = airframe}, NULL)
                           : NX_OK;
}

nx_status nx_add_task_parts(const nx_builder *b) {
    const nx_part *task = nx_find_task(b->built->assembly), *agent = nx_find_part(b->built->assembly, &nx_agent);
    if (!task)
        return NX_OK;
    NX_TRY(check_task(b, task));
    const nx_usd_stage *stage = &b->model->vehicle;
    if (writes(task, "start"))
        NX_TRY(add_placing(b, nx_find_prim(stage, task->declared.prim)));
    if (!agent)
        return NX_OK;
    NX_TRY(
        nx_add_wanted(b, (nx_wanted_part){&nx_verdict_part, .prim = nx_find_prim(stage, task->declared.prim)}, NULL));
    return nx_add_wanted(b,
                         (nx_wanted_part){&nx_acting_part, nx_find_prim(stage, agent->declared.prim),
                                          .key_folder = "vehicle/controllers"},
                         NULL);
}
