#include "launch/scenario/watch.h"

#include "core/epoch.h"
#include "core/hash.h"
#include "launch/attributes/timed_changes.h"
#include "launch/overrides.h"
#include "launch/worlds/outcomes.h"

#include <math.h>
#include <string.h>

// ---- PX4 ----

// Null unless one prim declares that component.
static nx_prim *prim_of(nx_model *model, const char *assignment) {
    nx_assignment to;
    return nx_parse_assignment(model, "", "", assignment, &to, NULL) == NX_OK ? to.prim : NULL;
}

static bool px4_flies(nx_model *model) { return prim_of(model, "px4.nexus:startTimeout=") != NULL; }

static nx_status refuse_without_px4(const nx_scenario *scenario, nx_error *error) {
    for (const nx_event *each = scenario->events; each < scenario->events + scenario->event_count; each++)
        if (each->mode)
            return nx_yaml_fail(nx_yaml_find(each->where, "px4_mode"), error,
                                "px4_mode needs PX4, and another controller flies; fly it with the controller px4");
    for (const nx_check *each = scenario->checks; each < scenario->checks + scenario->check_count; each++)
        if (each->kind >= NX_ENTERS_MODES)
            return nx_yaml_fail(each->where, error,
                                "%s could never be judged, as PX4 does not fly; fly it with the controller px4",
                                each->where->key);
    return NX_OK;
}

static bool names_parameter(const nx_yaml *params, const char *text) {
    size_t length = strcspn(text, " =");
    for (const nx_yaml *each = params->first; each; each = each->next)
        if (strlen(each->key) == length && strncmp(each->key, text, length) == 0)
            return true;
    return false;
}

// They go over the vehicle's own.
static nx_status add_parameters(nx_model *model, const nx_yaml *params, nx_error *error) {
    nx_prim *peer = prim_of(model, "px4_sitl.nexus:params=");
    if (!peer)
        return nx_yaml_fail(params, error,
                            "px4_params needs a PX4 that the run starts; declare Px4Sitl, or remove them");
    const nx_property *own = nx_find_property(peer, "nexus:params");
    size_t own_count = own && own->kind == NX_VALUE_TEXTS ? own->count : 0, count = 0;
    const char **texts = NX_NEW(&model->arena, const char *, own_count + params->count);
    if (!texts)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < own_count; i++)
        if (!names_parameter(params, own->texts[i]))
            texts[count++] = own->texts[i];
    for (const nx_yaml *each = params->first; each; each = each->next)
        if (!(texts[count++] = nx_arena_format(&model->arena, "%s=%s", each->key, each->text)))
            return nx_out_of_memory(error);
    return nx_put_texts(model, peer, "nexus:params", "string[]", NX_VALUE_TEXTS, texts, count, error);
}

nx_status nx_prepare_autopilot(nx_model *model, const nx_launch *launch, nx_error *error) {
    const nx_scenario *scenario = launch->scenario;
    if (!scenario)
        return NX_OK;
    if (!px4_flies(model))
        return refuse_without_px4(scenario, error);
    NX_TRY(scenario->px4_params ? add_parameters(model, scenario->px4_params, error) : NX_OK);
    const nx_check *failsafe = nx_find_check(scenario, NX_FAILS_SAFE);
    nx_prim *mission = prim_of(model, "px4_mission.nexus:expectFailsafe=");
    if (failsafe && !mission)
        return nx_yaml_fail(failsafe->where, error, "px4_failsafe needs a mission; give `waypoints` or `plan`");
    return failsafe ? nx_put_numbers(model, mission, "nexus:expectFailsafe", "bool", &(double){1}, 1, error) : NX_OK;
}

// ---- Parts ----

static size_t count_goals(const nx_built *built) {
    const nx_points *waypoints = nx_guidance_value(built, "nexus:waypoints");
    const nx_component *guidance = built->guidance ? built->guidance->declared.component : NULL;
    if (!guidance || !nx_find_port(guidance, "reached"))
        return 0;
    size_t items = guidance->planner ? guidance->planner->item_count(built->guidance->instance.bytes) : 0;
    return items ? items : waypoints ? waypoints->count : 0;
}

static bool is_written(const nx_assembly *assembly, const char *signal) {
    for (size_t i = 0; i < assembly->part_count; i++) {
        const nx_port *port = nx_find_port(assembly->parts[i]->declared.component, signal);
        if (port && port->kind == NX_PORT_OUTPUT && assembly->parts[i]->declared.limb == 0)
            return true;
    }
    return false;
}

static nx_status check_readable(const nx_builder *b, nx_quantity quantity, const nx_yaml *where) {
    const nx_assembly *assembly = b->built->assembly;
    const char *lack = NULL;
    if (quantity == NX_WAYPOINT && !b->built->watch->goals)
        lack = "the flight has no mission; give `waypoints` or `plan`";
    if (quantity == NX_BATTERY && !is_written(assembly, "battery"))
        lack = "the vehicle has no battery; give it a prim with NexusBatteryAPI";
    if (quantity == NX_TOUCHING && !is_written(assembly, "contact"))
        lack = "the vehicle's base touches nothing; give it a collider";
    return lack ? nx_yaml_fail(where, b->error, "`%s` could never be judged, as %s", where->key, lack) : NX_OK;
}

static nx_gauge from_the_start(const nx_built *built, nx_quantity quantity) {
    return (nx_gauge){quantity, .place = {(float)built->vehicle.start[0], (float)built->vehicle.start[1]}};
}

static nx_status add_part(const nx_builder *b, const nx_component *component, const void *context,
                          const nx_part **part) {
    return nx_add_wanted(b, (nx_wanted_part){component, b->model->vehicle.root, .context = context}, part);
}

static nx_status add_trigger(const nx_builder *b, const nx_comparison *comparisons, size_t count, int64_t delay_ns,
                             const nx_yaml *where, const nx_part **part) {
    int64_t tick_ns = b->built->assembly->tick_ns;
    nx_trigger trigger = {.count = count, .delay = (int32_t)nx_tick_from(delay_ns, tick_ns)};
    for (size_t i = 0; i < count; i++) {
        nx_comparison each = comparisons[i];
        NX_TRY(check_readable(b, each.quantity, where));
        trigger.conditions[i] = (nx_condition){from_the_start(b->built, each.quantity), each.below, each.or_equal,
                                               nx_reading_of(each.quantity, each.value, tick_ns)};
    }
    return add_part(b, &nx_trigger_part, &trigger, part);
}

static nx_status check_waypoints(const nx_builder *b, const nx_event *event, const nx_yaml *when) {
    const bool *repeats = nx_guidance_value(b->built, "nexus:repeat");
    size_t goals = b->built->watch->goals;
    for (const nx_comparison *each = event->conditions; each < event->conditions + event->condition_count; each++) {
        bool beyond = each->or_equal ? each->value > (double)goals : each->value >= (double)goals;
        if (each->quantity == NX_WAYPOINT && !each->below && beyond && !(repeats && *repeats))
            return nx_yaml_fail(when, b->error, "the event could never fire, as `waypoint` counts up to %zu; lower it",
                                goals);
    }
    return NX_OK;
}

static nx_status add_events(const nx_builder *b, const nx_scenario *scenario) {
    nx_built *built = b->built;
    NX_TRY(nx_add_slots(built->assembly, built->base_pose, scenario->cue_count * sizeof(nx_int), NX_SLOT_HELD,
                        &built->cues, b->error));
    for (const nx_event *each = scenario->events; each < scenario->events + scenario->event_count; each++) {
        const nx_yaml *when = nx_yaml_find(each->where, "when");
        const nx_part *part = NULL;
        if (!when)
            continue;
        NX_TRY(add_trigger(b, each->conditions, each->condition_count, each->time_ns, when, &part));
        NX_TRY(check_waypoints(b, each, when));
        nx_bind_port(built->assembly, (nx_part *)part, 0, (nx_slots){built->cues.first + (nx_slot)each->cue - 1, 1});
    }
    return NX_OK;
}

static nx_status add_meter(const nx_builder *b, const nx_check *check, const nx_part **part) {
    nx_meter meter = {check->has_place ? check->gauge : from_the_start(b->built, check->gauge.quantity),
                      nx_check_rules[check->kind].keeps};
    NX_TRY(check_readable(b, meter.gauge.quantity, check->where));
    if (check->kind == NX_ENDS_WITHIN && !check->has_place) {
        const nx_points *waypoints = nx_guidance_value(b->built, "nexus:waypoints");
        if (!waypoints || !waypoints->count)
            return nx_yaml_fail(check->where, b->error,
                                "ends_within has no last waypoint to measure from; write {distance: %g, of: [x, y]}",
                                check->high);
        for (int axis = 0; axis < 2; axis++)
            meter.gauge.place[axis] = (float)waypoints->points[waypoints->count - 1][axis];
    }
    return add_part(b, &nx_meter_part, &meter, part);
}

static nx_status add_check(const nx_builder *b, const nx_check *check, nx_watch *watch) {
    nx_comparison arrived = {NX_WAYPOINT, false, true, (double)watch->goals};
    if (check->kind == NX_ARRIVES_WITHIN)
        NX_TRY(add_trigger(b, &arrived, 1, 0, check->where, &watch->arrival));
    return nx_check_rules[check->kind].metered ? add_meter(b, check, &watch->meters[check->kind]) : NX_OK;
}

typedef struct epoch {
    nx_int *epoch_tick;
} epoch;

// It has no stage: flights.c sets it, between steps.
static nx_status add_epoch(const nx_builder *b, const nx_part **part) {
    static const nx_port ports[] = {{NX_OUTPUT(epoch, epoch_tick, nx_count_type)}};
    static const nx_component component = {
        .name = "epoch", .role = NX_ROLE_CLOCK, .size = sizeof(epoch), NX_TABLE(port, ports)};
    NX_TRY(add_part(b, &component, NULL, part));
    NX_TRY(nx_add_own_slots(b->built->assembly, (nx_part *)*part, b->error));
    nx_set_slot_kind(b->built->assembly, (*part)->ports[0], NX_SLOT_KEPT);
    b->built->assembly->area[(*part)->ports[0].first] = NX_NO_EPOCH_YET;
    return NX_OK;
}

static uint64_t hash_yaml(uint64_t hash, const nx_yaml *value) {
    hash = nx_hash_text(nx_hash_text(hash, value->key ? value->key : ""), value->text ? value->text : "");
    for (const nx_yaml *inner = value->first; inner; inner = inner->next)
        hash = hash_yaml(hash, inner);
    return nx_hash_word(hash, value->count);
}

nx_status nx_add_watch(const nx_builder *b) {
    const nx_scenario *scenario = b->launch->scenario;
    if (!scenario)
        return NX_OK;
    nx_watch *watch = NX_NEW(b->arena, nx_watch, 1);
    if (!watch)
        return nx_out_of_memory(b->error);
    watch->goals = count_goals(b->built);
    watch->script_hash = hash_yaml(0, scenario->root);
    b->built->watch = watch;
    watch->aloft = b->built->vehicle.in_the_air ? -INFINITY : b->built->vehicle.start[2] + NX_LIFT_OFF;
    NX_TRY(px4_flies(b->model) ? add_epoch(b, &watch->epoch) : NX_OK);
    NX_TRY(add_events(b, scenario));
    NX_TRY(add_trigger(b, &(nx_comparison){NX_HEIGHT, .value = watch->aloft}, !b->built->vehicle.in_the_air, 0,
                       scenario->root, &watch->lift_off));
    for (size_t i = 0; i < scenario->check_count; i++)
        NX_TRY(add_check(b, &scenario->checks[i], watch));
    return NX_OK;
}
