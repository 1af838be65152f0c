#include <nexus/authored.h>
#include <nexus/landing.h>

static const nx_field deviation[] = {{NULL, NX_FIELD_REAL, 6, 0}};
const nx_type nx_estimate_deviation_type = {"deviation", sizeof(nx_estimate_deviation), NX_TABLE(field, deviation)};

const nx_obstacles *nx_terrain_of(const nx_build *build) {
    const nx_obstacles *obstacles = build->scene->obstacles;
    return obstacles && obstacles->can_touch ? obstacles : NULL;
}

void nx_build_landing(nx_landing *self, const nx_build *build) {
    self->obstacles = nx_terrain_of(build);
    self->over_terrain = self->obstacles != NULL;
    self->by_feel = self->over_terrain || nx_authored_writer(build, "estimate_deviation").prim;
    self->landed_below = (float)(build->vehicle->standing_height + 0.01);
    self->tick = (float)build->tick;
}
