#include "gauge.h"

typedef struct watcher {
    nx_int *cue;
    nx_real *kept;
    const nx_world *world;
    const nx_pose_twist *pose;
    const nx_motion *motion;
    const nx_int *reached, *epoch_tick;
    const nx_battery_sample *battery;
    const nx_contact *contact;
    nx_trigger trigger;
    nx_meter meter;
} watcher;

NX_INLINE nx_real past_box(nx_vec3 point, const nx_gauge *box) {
    nx_vec3 under = nx_sub(nx_vec_lit(box->place), point), over = nx_sub(point, nx_vec_lit(box->corner));
    return nx_max(nx_max(nx_max(under.x, over.x), nx_max(under.y, over.y)), nx_max(under.z, over.z));
}

NX_INLINE nx_real read_gauge(const watcher *self, const nx_gauge *gauge) {
    const nx_pose_twist *pose = self->pose;
    nx_vec3 gap;
    switch (gauge->quantity) {
    case NX_TIME:
        return nx_to_real(self->epoch_tick ? nx_int_sub(self->world->tick, *self->epoch_tick) : self->world->tick);
    case NX_NORTH:
        return pose->position.x;
    case NX_WEST:
        return pose->position.y;
    case NX_HEIGHT:
        return pose->position.z;
    case NX_SPEED:
        return nx_dot(pose->linear_velocity, pose->linear_velocity);
    case NX_CLIMB:
        return pose->linear_velocity.z;
    case NX_DISTANCE:
    case NX_RANGE:
        gap = nx_sub(pose->position, nx_vec_lit(gauge->place));
        return gauge->quantity == NX_RANGE ? nx_dot(gap, gap) : nx_fma(gap.x, gap.x, gap.y * gap.y);
    case NX_TILT: // the body's z points down, so this is -1 when it is level
        return self->motion->rotation.z.z;
    case NX_WAYPOINT:
        return nx_to_real(*self->reached);
    case NX_BATTERY:
        return self->battery->remaining;
    case NX_OUTSIDE:
        return past_box(pose->position, gauge);
    default:
        return nx_to_real(self->contact->touching);
    }
}

NX_INLINE nx_mask holds(const watcher *self, const nx_condition *condition) {
    nx_real now = read_gauge(self, &condition->gauge), bound = nx_lit(condition->reading);
    nx_real lower = condition->below ? now : bound, higher = condition->below ? bound : now;
    return condition->or_equal ? nx_at_most(lower, higher) : nx_less(lower, higher);
}

NX_KERNEL(await_conditions, watcher) {
    nx_mask fires = nx_is_zero(*self->cue);
    if (self->epoch_tick)
        fires = nx_and(fires, nx_not(nx_int_less(self->world->tick, *self->epoch_tick)));
    for (size_t i = 0; i < self->trigger.count; i++)
        fires = nx_and(fires, holds(self, &self->trigger.conditions[i]));
    *self->cue = nx_int_select(fires, nx_int_add(self->world->tick, nx_int_lit(self->trigger.delay)), *self->cue);
}

NX_KERNEL(keep_reading, watcher) {
    nx_real now = read_gauge(self, &self->meter.gauge);
    nx_mask replaces = nx_is_zero(self->world->tick);
    if (self->meter.keeps == NX_KEEP_MOST)
        now = nx_select(replaces, now, nx_max(now, *self->kept));
    if (self->meter.keeps == NX_KEEP_LEAST)
        now = nx_select(replaces, now, nx_min(now, *self->kept));
    *self->kept = now;
}

#if NX_HOST
#define DEGREE ((float)(NX_PI / 180))

static bool is_squared(nx_quantity quantity) {
    return quantity == NX_SPEED || quantity == NX_DISTANCE || quantity == NX_RANGE;
}

float nx_reading_of(nx_quantity quantity, double value, int64_t tick_ns) {
    if (quantity == NX_TIME)
        return (float)(value * 1e9 / (double)tick_ns);
    if (quantity == NX_TILT)
        return -nx_sin_cos((float)value * DEGREE).cosine;
    return (float)(is_squared(quantity) ? value * value : value);
}

float nx_value_of(nx_quantity quantity, float reading) {
    if (quantity == NX_TILT)
        return nx_atan2(nx_sqrt(nx_max((1 - reading) * (1 + reading), 0)), -reading) / DEGREE;
    return is_squared(quantity) ? nx_sqrt(reading) : reading;
}

static nx_status build_trigger(void *self, const nx_build *build) {
    ((watcher *)self)->trigger = *(const nx_trigger *)build->context;
    return NX_OK;
}

static nx_status build_meter(void *self, const nx_build *build) {
    ((watcher *)self)->meter = *(const nx_meter *)build->context;
    return NX_OK;
}

// clang-format off
#define TRUTH_PORTS                                                                                                    \
    {NX_INPUT(watcher, world, nx_world_type)},                                                                         \
    {NX_INPUT(watcher, pose, nx_pose_twist_type)},                                                                     \
    {NX_INPUT(watcher, motion, nx_motion_type)},                                                                       \
    {NX_INPUT(watcher, reached, nx_count_type), .optional = true},                                                     \
    {NX_INPUT(watcher, epoch_tick, nx_count_type), .optional = true},                                                  \
    {NX_INPUT(watcher, battery, nx_battery_sample_type), .optional = true},                                            \
    {NX_INPUT(watcher, contact, nx_contact_type), .optional = true}
// clang-format on

static const nx_port trigger_ports[] = {{NX_STATE(watcher, cue)}, TRUTH_PORTS};
static const nx_stage trigger_stages[] = {{.name = "await", .kernel = &await_conditions}};
const nx_component nx_trigger_part = {.name = "trigger",
                                      .role = NX_ROLE_CHECK,
                                      .size = sizeof(watcher),
                                      NX_TABLE(port, trigger_ports),
                                      NX_TABLE(stage, trigger_stages),
                                      .build = build_trigger};

static const nx_port meter_ports[] = {{NX_STATE(watcher, kept)}, TRUTH_PORTS};
static const nx_stage meter_stages[] = {{.name = "keep", .kernel = &keep_reading}};
const nx_component nx_meter_part = {.name = "meter",
                                    .role = NX_ROLE_CHECK,
                                    .size = sizeof(watcher),
                                    NX_TABLE(port, meter_ports),
                                    NX_TABLE(stage, meter_stages),
                                    .build = build_meter};
#endif
