#include "launch/scenario/settling.h"

#include "launch/attributes/variations.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const double PX4_ALLOWANCE = 120; // s: it flies and lands in its own time

// What the caller has changed stays.
static void hand_to_px4(const nx_scenario *scenario, nx_launch *launch) {
    const nx_launch *own = &scenario->launch, *under_px4 = &scenario->under_px4;
    launch->set = launch->set.items == own->set.items ? under_px4->set : launch->set;
    launch->vary = launch->vary.items == own->vary.items ? under_px4->vary : launch->vary;
    launch->at = launch->at.items == own->at.items ? under_px4->at : launch->at;
    launch->guidance = launch->guidance == own->guidance ? NULL : launch->guidance;
    launch->policy = launch->policy == own->policy ? NULL : launch->policy;
    launch->max_steps += launch->max_steps == own->max_steps ? llround(PX4_ALLOWANCE / launch->dt) : 0;
}

static bool is_px4(const char *controller) { return controller && strcmp(controller, "px4") == 0; }

nx_status nx_settle_launch(const nx_launch *given, nx_launch *launch, nx_error *error) {
    if (given->size != sizeof *given || !given->scenario)
        return nx_fail(error, NX_INVALID, "nx_launch: it is no scenario's; start from nx_scenario_launch()");
    const nx_launch *own = &given->scenario->launch;
    *launch = *given;
    if (launch->model && !own->model) {
        launch->vehicle = launch->scene = NULL;
        launch->layers = (nx_texts){0};
    }
    bool to_px4 = is_px4(launch->controller) && !is_px4(own->controller);
    if (to_px4)
        hand_to_px4(given->scenario, launch);
    launch->worlds = launch->worlds ? launch->worlds : 1;
    return NX_OK;
}

static bool is_on(const nx_part *part, const char *prim) {
    return part->declared.prim && strcmp(part->declared.prim, prim) == 0;
}

static bool reads_from(const nx_part *reader, const nx_part *sensor) {
    const nx_component *component = sensor->declared.component;
    const nx_binding *first = reader->instance.bindings;
    for (size_t i = 0; i < component->port_count; i++) {
        nx_slots output = component->ports[i].kind == NX_PORT_OUTPUT ? sensor->ports[i] : (nx_slots){0};
        for (const nx_binding *each = first; each < first + reader->instance.binding_count; each++)
            if (each->count && each->first >= output.first && each->first < output.first + output.count)
                return true;
    }
    return false;
}

// A sensor may be several parts on one prim.
static bool is_read(const nx_assembly *assembly, const char *prim) {
    nx_part *const *end = assembly->parts + assembly->part_count;
    for (nx_part *const *sensor = assembly->parts; sensor < end; sensor++)
        for (nx_part *const *reader = assembly->parts; reader < end && is_on(*sensor, prim); reader++)
            if ((!is_on(*reader, prim) || (*reader)->declared.component->role > NX_ROLE_SENSOR) &&
                reads_from(*reader, *sensor))
                return true;
    return false;
}

nx_status nx_find_facts(const nx_built *built, nx_scenario_facts *facts, nx_error *error) {
    *facts = (nx_scenario_facts){.grid_size = nx_grid_size(built)};
    for (size_t i = 0; i < built->assembly->part_count; i++) {
        const nx_declaration *declared = &built->assembly->parts[i]->declared;
        facts->has_peer |= declared->component->peer || declared->component->talks_to;
        facts->has_made_part |= declared->made != NULL;
    }
    for (const nx_live *live = built->live; live; live = live->next) {
        const nx_component *component = live->part->declared.component;
        if (component->role == NX_ROLE_SENSOR && !nx_gives_frames(component) && !is_read(built->assembly, live->prim))
            return nx_fail(error, NX_INVALID,
                           "%s: no flight could feel a change of it, as nothing reads that sensor; give the vehicle a "
                           "reader, such as `estimator: ekf` or PX4",
                           live->path);
    }
    return NX_OK;
}

nx_status nx_fill_grids(int64_t *worlds, int64_t grid_size, const nx_yaml *where, nx_error *error) {
    static const char format[] =
        "%s: %" PRId64 " would leave out some of the grid's %" PRId64 " points; give that many or more";
    if (*worlds < grid_size)
        return where ? nx_yaml_fail(where, error, format, "worlds", *worlds, grid_size)
                     : nx_fail(error, NX_INVALID, format, "--worlds", *worlds, grid_size);
    *worlds += *worlds > INT32_MAX ? 0 : (grid_size - *worlds % grid_size) % grid_size;
    return NX_OK;
}
