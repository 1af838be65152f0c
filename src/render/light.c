// The sun, the sky, textures' levels, and Planck's law.
#include "model/prim_values.h"
#include "render/visual.h"

#define ZERO_CELSIUS 273.15
#define SKY_CHILL 30      // K: how much colder than the air a sky is, unless it says
#define GROUND_ALBEDO 0.2 // of what lights surfaces from below
#define GLARE 2           // light that is stronger than this is in other units,
#define DAYLIGHT 1.2      // and is scaled to this

// The sun's map is as fine as the scene is rich. A plain scene has none, since its rays are cheap.
enum { CELLS_AN_ITEM = 32, PRIMITIVE_WEIGHT = 128, MIN_CELLS = 1 << 18, MAX_CELLS = 1 << 25, MAX_MAP_SIDE = 1 << 15 };

double nx_band_radiance(double celsius) {
    const double first = 1.191042972e8, second = 14387.76877; // 2hc^2 and hc/k, with lengths in um
    const double from = 8, to = 14;
    enum { STEPS = 24 }; // of Simpson's rule
    double sum = 0;
    for (int i = 0; i <= STEPS; i++) {
        double length = from + (to - from) * i / STEPS, weight = i == 0 || i == STEPS ? 1 : 2 + 2 * (i % 2);
        sum += weight * first / pow(length, 5) / expm1(second / (length * (celsius + ZERO_CELSIUS)));
    }
    return sum * (to - from) / STEPS / 3;
}

// The fourth root of the radiance rises smoothly with the temperature, so one march over both finds every entry.
static void fill_kelvins(float *kelvins) {
    double kelvin = 1, root = 0, next_kelvin = 1, next_root = 0;
    for (int i = 1; i < KELVIN_STEPS; i++) {
        double wanted = (double)i / KELVIN_STEPS_A_UNIT;
        while (next_root < wanted) {
            kelvin = next_kelvin, root = next_root;
            next_kelvin *= 1.004;
            next_root = sqrt(sqrt(nx_band_radiance(next_kelvin - ZERO_CELSIUS)));
        }
        kelvins[i] = (float)(kelvin + (next_kelvin - kelvin) * (wanted - root) / (next_root - root));
    }
}

// Levels past a texture's last repeat that one. The first TEXTURE_LEVELS entries are for rays that have no texture.
static bool fill_levels(const nx_visuals *all, int *levels) {
    size_t start = 0;
    for (size_t texture = 0; texture < all->texture_count && start <= all->texel_count; texture++) {
        size_t width = (size_t)all->textures[texture][0], height = (size_t)all->textures[texture][1];
        for (size_t level = 0; level < TEXTURE_LEVELS; level++) {
            levels[(texture + 1) * TEXTURE_LEVELS + level] = (int)start;
            start += width * height > 1 ? width * height : 0;
            width = width > 1 ? width / 2 : 1, height = height > 1 ? height / 2 : 1;
        }
        start++;
    }
    return start == all->texel_count;
}

// What a sky's texture shines on level ground, as a share of a white sky's light.
static void weigh_sky(const tables *scene, double share[3]) {
    int width = scene->light.sky_size & 0xffff, height = scene->light.sky_size >> 16, level = 0;
    for (; width > 128 && height > 64; level++)
        width /= 2, height /= 2;
    const int *texel = scene->texels + scene->levels[scene->light.sky_level + level];
    double sums[3] = {0}, total = 0;
    for (int row = 0; row < height; row++)
        for (int column = 0; column < width; column++, texel++) {
            double weight = fmax(sin(2 * M_PI * ((row + 0.5) / height - 0.5)), 1e-9);
            total += weight;
            for (int i = 0; i < 3; i++)
                sums[i] += weight * pow((*texel >> 10 * i & 1023) / 1023., 2);
        }
    for (int i = 0; i < 3; i++)
        share[i] = sums[i] / total;
}

static nx_dvec axis_of(const nx_model *model, const nx_prim *prim, int axis) {
    nx_affine placement = nx_affine_mul(nx_stage_to_world(&model->scene), nx_affine_load(prim->transform));
    return nx_dvec_unit(nx_dmat_column(placement.linear, axis));
}

static void set_sky(const nx_model *model, tables *scene) {
    const nx_light *sky = &model->visuals->sky;
    lighting *light = &scene->light;
    double share[3] = {1, 1, 1};
    if (sky->texture >= 0) {
        const int *size = model->visuals->textures[sky->texture];
        nx_dvec x = axis_of(model, sky->prim, 0);
        light->sky_level = (sky->texture + 1) * TEXTURE_LEVELS;
        light->sky_size = size[0] | size[1] << 16;
        light->sky_turn = (float)(0.25 + atan2(x.y, x.x) / (2 * M_PI));
        scene->features |= SKY_TEXTURE;
        weigh_sky(scene, share);
    }
    for (int i = 0; i < 3; i++) {
        light->zenith[i] = light->horizon[i] = (float)sky->values[i];
        light->from_above[i] = (float)(sky->values[i] * share[i]);
        light->sunlight[i] = 0;
    }
}

static void set_sun(const nx_model *model, lighting *light) {
    const nx_light *sun = &model->visuals->sun;
    double towards[3];
    nx_dvec_store(towards, axis_of(model, sun->prim, 2));
    for (int i = 0; i < 3; i++) {
        light->sun[i] = (float)towards[i];
        light->sunlight[i] = (float)(sun->values[i] / M_PI);
    }
}

static float brightest(const float colour[3]) { return fmaxf(colour[0], fmaxf(colour[1], colour[2])); }

static void expose(const nx_visuals *all, tables *scene) {
    lighting *light = &scene->light;
    float white = brightest(light->sunlight) + (all->sky.prim ? brightest(light->from_above) : 0);
    float scale = white > GLARE ? (float)DAYLIGHT / white : 1, sky_scale = all->sky.prim ? scale : 1;
    for (int i = 0; i < 3; i++) {
        light->sunlight[i] *= scene->has_ground && light->sun[2] < 0 ? 0 : scale;
        light->zenith[i] *= sky_scale, light->horizon[i] *= sky_scale, light->from_above[i] *= sky_scale;
        light->from_below[i] =
            (float)GROUND_ALBEDO * (light->from_above[i] + light->sunlight[i] * fmaxf(light->sun[2], 0));
    }
}

nx_status nx_add_light(nx_visual *self, nx_arena *arena, nx_error *error) {
    const nx_model *model = self->setting.model;
    const nx_visuals *all = model->visuals;
    tables *scene = &self->tables;
    self->level_count = (all->texture_count + 1) * TEXTURE_LEVELS;
    int *levels = NX_NEW(arena, int, self->level_count);
    float *kelvins = NX_NEW(arena, float, KELVIN_STEPS);
    if (!levels || !kelvins)
        return nx_out_of_memory(error);
    if (!fill_levels(all, levels))
        return nx_fail(error, NX_INVALID, "%s: the model file's textures are corrupt; import the USD files again",
                       model->scene.file);
    fill_kelvins(kelvins);
    scene->has_ground = true;
    for (size_t i = 0; i < model->scene.prim_count; i++)
        if (nx_has_schema(model->scene.prims[i], "NexusSceneAPI"))
            scene->has_ground = nx_prim_flag(model->scene.prims[i], "nexus:ground", true);
    scene->levels = levels, scene->kelvins = kelvins, scene->texels = (const int *)all->texels;
    bool own_chill = all->sky.prim && !isnan(all->sky.values[3]);
    scene->light = (lighting){
        .sun = {-0.4545195f, 0.4545195f, 0.7660444f}, // in the south-west, 50 degrees up
        .sunlight = {0.9f, 0.86f, 0.78f},
        .zenith = {0.16f, 0.32f, 0.72f},
        .horizon = {0.6f, 0.72f, 0.88f},
        .from_above = {0.28f, 0.34f, 0.46f},
        .sky_radiance = (float)nx_band_radiance(own_chill ? all->sky.values[3] : self->setting.air_celsius - SKY_CHILL),
    };
    if (all->sky.prim)
        set_sky(model, scene);
    if (all->sun.prim)
        set_sun(model, &scene->light);
    expose(all, scene);
    return NX_OK;
}

nx_status nx_describe_light(const nx_visual_setting *setting, nx_scene_light *light, nx_error *error) {
    nx_model model = *setting->model;
    model.visuals = model.visuals ? model.visuals : &(nx_visuals){0};
    nx_visual lit = {.setting = *setting};
    lit.setting.model = &model;
    nx_arena scratch = {0};
    nx_status status = nx_add_light(&lit, &scratch, error);
    nx_arena_free(&scratch);
    const lighting *own = &lit.tables.light;
    *light = (nx_scene_light){.sky = own->sky_size ? model.visuals->sky.prim->path : NULL,
                              .sky_centre = 2 * M_PI * (own->sky_turn - 0.5),
                              .ground = lit.tables.has_ground,
                              .ground_colour = {GROUND_COLOUR},
                              .ground_skin = GROUND_SKIN,
                              .air_radiance = nx_band_radiance(setting->air_celsius),
                              .sky_radiance = own->sky_radiance};
    for (int i = 0; i < 3; i++) {
        light->towards_sun[i] = own->sun[i], light->irradiance[i] = M_PI * own->sunlight[i];
        light->zenith[i] = own->zenith[i], light->horizon[i] = own->horizon[i];
    }
    return status;
}

// The scene's extent along each of the map's axes and the sun's, and how many triangles and primitives it has.
static size_t measure_scene(const nx_visual *self, const nx_dvec axes[3], nx_bounds *extent) {
    const group *scene = &self->tables.groups[0];
    size_t items = 0;
    for (const nx_placed_shape *each = self->shapes + scene->first; each < self->shapes + scene->first + scene->count;
         each++) {
        items +=
            each->skin < 0 ? PRIMITIVE_WEIGHT : self->setting.model->visuals->skins[each->skin].mesh.triangle_count;
        const float *sides[] = {each->bounds.low, each->bounds.high};
        for (int i = 0; i < 8; i++) {
            nx_dvec corner = {sides[i & 1][0], sides[i >> 1 & 1][1], sides[i >> 2][2]};
            nx_add_point(extent, (float[]){(float)nx_dvec_dot(corner, axes[0]), (float)nx_dvec_dot(corner, axes[1]),
                                           (float)nx_dvec_dot(corner, axes[2])});
        }
    }
    return items;
}

void nx_plan_sun_map(nx_visual *self) {
    sun_map *map = &self->tables.shade;
    const float *sun = self->tables.light.sun;
    nx_dvec axes[3] = {[2] = {sun[0], sun[1], sun[2]}};
    axes[0] =
        fabsf(sun[2]) < 0.999f ? nx_dvec_unit(nx_dvec_cross(nx_dvec_axis(2), axes[2])) : nx_dvec_perpendicular(axes[2]);
    axes[1] = nx_dvec_cross(axes[2], axes[0]);
    nx_bounds extent = nx_no_bounds();
    double cells = fmin(CELLS_AN_ITEM * (double)measure_scene(self, axes, &extent), MAX_CELLS);
    *map = (sun_map){.cell = INFINITY};
    if (cells < MIN_CELLS || brightest(self->tables.light.sunlight) <= 0)
        return;
    double sides[2] = {extent.high[0] - extent.low[0], extent.high[1] - extent.low[1]};
    double cell = fmax(sqrt(sides[0] * sides[1] / cells), fmax(sides[0], sides[1]) / MAX_MAP_SIDE);
    nx_dvec corner = nx_dvec_scale(axes[2], extent.high[2] + cell);
    for (int i = 0; i < 2; i++) {
        corner = nx_dvec_step(corner, axes[i], extent.low[i] - 2 * cell);
        map->size[i] = ((int)(sides[i] / cell) + 5 + 15) / 16 * 16; // whole packets, on any device
        map->axes[i][0] = (float)axes[i].x, map->axes[i][1] = (float)axes[i].y, map->axes[i][2] = (float)axes[i].z;
    }
    map->corner[0] = (float)corner.x, map->corner[1] = (float)corner.y, map->corner[2] = (float)corner.z;
    map->cell = (float)cell;
}
