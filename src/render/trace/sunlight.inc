// What the sun reaches. Near the eye a ray finds out. Further off, where such rays would scatter and a pixel is nearly
// as wide as a cell of the sun's map, the map tells of the scene; the vehicle's shadow is always traced.

#define PIXELS_A_CELL 2.f // at the distance where the map takes over
#define NOTHING_THERE (-1e30f)

// A packet's worth of the map's cells: the height, towards the sun, of the first surface over each one's centre.
SMALL void draw_sun_map(const eye *from, int first_column, int first_row) {
    const job *shot = from->shot;
    const sun_map *map = &shot->scene.shade;
    whole column = first_column + (lane() & (PACKET_WIDTH - 1)), row = first_row + lane() / PACKET_WIDTH;
    vec sun = spread(shot->scene.light.sun);
    vec origin = stepped(scaled(spread(map->axes[0]), to_real(column) * map->cell), spread(map->axes[1]),
                         to_real(row) * map->cell);
    rays down = {
        {map->corner[0], map->corner[1], map->corner[2]}, origin, scaled(sun, lit(-1)), lit(0), same(0) == 0, PARALLEL};
    hit found = no_hit(lit(FARTHEST));
    meet_tree(from, 0, &down, down.active, false, &found);
    put_words(shot->heights, row * map->size[0] + column,
              bits(pick(found.shape == NO_SHAPE, lit(NOTHING_THERE), -found.t)), down.active);
}

// From 0 to 1, of the four cells around the point. Each is held against the surface's own plane over that cell.
SMALL real mapped_sunlight(const job *shot, vec point, vec normal, mask wanted) {
    const tables *scene = &shot->scene;
    const sun_map *map = &scene->shade;
    vec sun = spread(scene->light.sun);
    real x = dot(point, spread(map->axes[0])) * (1 / map->cell), y = dot(point, spread(map->axes[1])) * (1 / map->cell);
    x = pick(wanted, clamped(x, lit(0), lit((float)map->size[0] - 1.5f)), lit(0));
    y = pick(wanted, clamped(y, lit(0), lit((float)map->size[1] - 1.5f)), lit(0));
    whole column = to_whole(x), row = to_whole(y), first = row * map->size[0] + column;
    x -= to_real(column), y -= to_real(row);
    real fall = -map->cell / most(dot(normal, sun), lit(0.1f));
    real rise_x = dot(normal, spread(map->axes[0])) * fall, rise_y = dot(normal, spread(map->axes[1])) * fall;
    real height = dot(point, sun) + 0.5f * map->cell, open[4];
    whole tops[4];
    gather_pairs((const int *)shot->heights, first, tops);
    gather_pairs((const int *)shot->heights + map->size[0], first, tops + 2);
    UNROLLED
    for (int i = 0; i < 4; i++) {
        real rise = rise_x * ((float)(i & 1) - x) + rise_y * ((float)(i >> 1) - y);
        open[i] = pick(from_bits(tops[i]) <= height + most(rise * 1.25f, lit(0)), lit(1), lit(0));
    }
    real lower = open[0] + (open[1] - open[0]) * x, upper = open[2] + (open[3] - open[2]) * x;
    return lower + (upper - lower) * y;
}

// From 0 to 1, for those that are `facing` the sun.
SMALL real sunlight_on(const eye *from, const rays *cast, const spot *on, mask facing) {
    const tables *scene = &from->shot->scene;
    const float *anchor = cast->anchor;
    float size = fabsf(anchor[0]) + fabsf(anchor[1]) + fabsf(anchor[2]);
    real lift = 1e-4f + 5e-7f * size + 4e-6f * on->at.t, share = lit(1); // m: clear of the rounding of the point
    rays up = {{anchor[0], anchor[1], anchor[2]},
               stepped(stepped(cast->origin, cast->direction, on->at.t), on->normal, lift),
               spread(scene->light.sun),
               lit(0),
               facing,
               PARALLEL};
    mask mapped = facing & (on->at.t * (PIXELS_A_CELL * from->shot->sight.pitch[0]) > scene->shade.cell);
    if (any(mapped)) {
        vec point = plus(minus(spread(anchor), spread(scene->shade.corner)), up.origin);
        share = pick(mapped, mapped_sunlight(from->shot, point, on->normal, mapped), share);
    }
    return pick(cast_rays(from, &up, facing & (mapped == 0), lit(FARTHEST), true).shape == NO_SHAPE, share, lit(0));
}
