// A run's task, the parts that go with it, and --randomise.
#ifndef NX_LAUNCH_TASK_PARTS_H
#define NX_LAUNCH_TASK_PARTS_H

#include "launch/parts/adding.h"

#include <nexus/task.h>

extern const nx_component nx_agent, nx_acting_part, nx_placing_part, nx_verdict_part;

// The launch with what its task implies: the controller `agent` and a start in the air, unless it gives its own.
nx_launch nx_with_task_defaults(const nx_launch *launch);

// After the declared parts: checks the task, and adds what starts its episodes and flies an agent's actions.
nx_status nx_add_task_parts(const nx_builder *b);

const nx_part *nx_find_task(const nx_assembly *assembly); // or null
const nx_part *nx_find_part(const nx_assembly *assembly, const nx_component *component);
const nx_attribute *nx_rate_attribute(const nx_part *task); // that of its first stage with a rate, or null
bool nx_conventions_of_built(const nx_built *built, nx_conventions *conventions); // false with no task
int32_t nx_ticks_a_step(nx_assembly *assembly, const nx_part *task);              // 0 unless that is a whole number

// A task in Python tells of itself by the names of idle ports. Gives the rest of the one that starts so, or null.
const char *nx_task_remark(const nx_part *task, const char *start);

// Draws a factor within `share` of 1 for the vehicle's mass, one for its inertia and one for all its rotors' thrust.
// Call it after --vary, whose attributes it leaves alone.
nx_status nx_randomise(nx_model *model, nx_built *built, double share, nx_error *error);

#endif
