// The controller that flies an agent's actions. It is two parts. One holds the action, and has no stage, so that a
// script may write it. The other acts on it as each tick begins, so that an action takes effect in the very next tick.
#include "action.h"

typedef struct acting {
    nx_world *world;
    const nx_real *action;
    const nx_pose_twist *estimate;
    nx_real *controls;
    nx_actor actor;
} acting;

NX_KERNEL(act, acting) {
    nx_check_action(&self->actor, self->action, self->world);
    nx_act(&self->actor, self->action, self->estimate, self->controls);
}

#if NX_HOST
typedef struct agent {
    nx_real *action;
    size_t actions;
} agent;

static nx_status build_agent(void *instance, const nx_build *build) {
    nx_conventions task;
    if (!nx_task_conventions(build, &task))
        return nx_fail(build->error, NX_INVALID, "%s: an agent's actions are those of a task; add --task goto",
                       build->prim);
    ((agent *)instance)->actions = task.actions;
    return NX_OK;
}

static const nx_port agent_ports[] = {{NX_OUTPUT(agent, action, nx_real_type), .count = NX_MEMBER(agent, actions)}};
const nx_component nx_agent = {
    .schema = "NexusAgentAPI",
    .name = "agent",
    .applies_to = "Scope",
    .meaning = "Flies the task's kind of action, which a script or an environment writes between steps.",
    .role = NX_ROLE_CONTROLLER,
    .size = sizeof(agent),
    NX_TABLE(port, agent_ports),
    .build = build_agent,
};

static nx_status build_acting(void *instance, const nx_build *build) {
    nx_conventions task = {0};
    (void)nx_task_conventions(build, &task);
    return nx_build_actor(&((acting *)instance)->actor, task.action_kind, build);
}

static const nx_port acting_ports[] = {
    {NX_WORLD(acting, world)},
    {NX_INPUT(acting, action, nx_real_type), .count = NX_MEMBER(acting, actor.actions)},
    {NX_INPUT(acting, estimate, nx_pose_twist_type)},
    {NX_OUTPUT(acting, controls, nx_real_type), .count = NX_MEMBER(acting, actor.mixer.channels)},
};
static const nx_stage acting_stages[] = {{.name = "act", .kernel = &act}};
const nx_component nx_acting_part = {.name = "agent",
                                     .role = NX_ROLE_SCENE,
                                     .size = sizeof(acting),
                                     NX_TABLE(port, acting_ports),
                                     NX_TABLE(stage, acting_stages),
                                     .build = build_acting};
#endif
