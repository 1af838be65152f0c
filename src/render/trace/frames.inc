// A packet's share of a frame: pixels' centres, then more rays where there are edges; or a lidar's rays.

SMALL rays rays_from(const eye *from, const pose *sensor, vec direction, real near, mask active) {
    const float *anchor = from->placings->position;
    // A diverged world sees nothing.
    direction = unit(turned(sensor, direction));
    vec place = plus(spread(anchor), sensor->position);
    active &= (dot(direction, direction) > 0.5f) & (dot(place, place) < 1e24f);
    rays made = {{anchor[0], anchor[1], anchor[2]},
                 sensor->position,
                 direction,
                 near,
                 active,
                 from->shot->sight.lens == LENS_LIDAR ? UNRELATED : SHARED_ORIGIN};
    return made;
}

typedef struct sample {
    vec light; // linear colour; or radiance, in x
    real depth;
    whole label;
    whole key; // nearly equal across a textured surface, which is smooth already; else 0
} sample;

enum { KEY_SLACK = 8 }; // about 5% of the distance

SMALL sample sample_at(const eye *from, real column, real row, mask wanted, bool is_centre) {
    const job *shot = from->shot;
    vec own = through_lens(&shot->sight, column, row, &wanted);
    real stretch = shot->sight.lens == LENS_FISHEYE ? lit(1) : 1.f / own.z;
    pose sensor = pose_of(from, 0);
    rays cast = rays_from(from, &sensor, own, shot->sight.near * stretch, wanted);
    spot on;
    look(from, &cast, shot->sight.far * stretch, is_centre && shot->depth, &on);
    sample seen = {vec_of(lit(0), lit(0), lit(0)), ENDLESS, same(0), same(0)};
    mask open = cast.active & (on.met == 0);
    if (shot->sight.thermal)
        seen.light.x = lit(shot->scene.light.sky_radiance);
    else if (shot->colour && any(open))
        seen.light = pick_vec(open, sky_light(from, cast.direction), seen.light);
    if (!any(on.met))
        return seen;
    seen.depth = pick(on.met, on.at.t * own.z, ENDLESS);
    seen.label = pick_whole(on.met, on.finish.label, same(0));
    if (shot->sight.thermal) {
        seen.light.x = pick(on.met, on.finish.radiance, seen.light.x);
    } else if (shot->colour) {
        mask lit_up;
        seen.light = pick_vec(on.met, surface_light(from, &cast, &on, &lit_up), seen.light);
        whole key = ((on.at.shape & 0x3fff) << 17) + pick_whole(lit_up, same(1 << 16), same(0)) + (bits(on.at.t) >> 16);
        seen.key = pick_whole(on.met & ((on.finish.flags & TEXTURED) != 0), key, same(0));
    }
    return seen;
}

// Neighbours whose tones differ by more make a faint edge, or a strong one. Tones are sRGB steps, or 64ths of a kelvin.
enum { FAINT_EDGE = 24, STRONG_EDGE = 96, TONES_A_KELVIN = 64 };

// Returns the pixels' tones.
SMALL whole put_light(const eye *from, whole pixel, vec light, mask wanted) {
    const job *shot = from->shot;
    if (!shot->sight.thermal) {
        whole packed = srgb(light.x) | srgb(light.y) << 8 | srgb(light.z) << 16;
        put_colours(shot->colour + 3 * from->first_pixel, pixel, packed, wanted);
        return packed;
    }
    real kelvin = kelvin_of(&shot->scene, light.x);
    if (shot->radiance)
        put_words(shot->radiance + from->first_pixel, pixel, bits(light.x), wanted);
    if (shot->kelvin)
        put_words(shot->kelvin + from->first_pixel, pixel, bits(kelvin), wanted);
    return to_whole(kelvin * (float)TONES_A_KELVIN);
}

// The packet of pixels whose first is given.
SMALL void draw_centres(const eye *from, int first_column, int first_row) {
    const job *shot = from->shot;
    whole column = first_column + (lane() & (PACKET_WIDTH - 1)), row = first_row + lane() / PACKET_WIDTH;
    whole pixel = row * shot->sight.width + column;
    mask wanted = (column < shot->sight.width) & (row < shot->sight.height);
    sample seen = sample_at(from, to_real(column), to_real(row), wanted, true);
    if (shot->depth)
        put_words(shot->depth + from->first_pixel, pixel, bits(seen.depth), wanted);
    if (shot->label)
        put_words(shot->label + from->first_pixel, pixel, seen.label, wanted);
    if (!shot->colour && !shot->radiance && !shot->kelvin)
        return;
    whole tone = put_light(from, pixel, seen.light, wanted);
    if (shot->tones) {
        put_words(shot->tones + from->first_pixel, pixel, tone, wanted);
        put_words(shot->keys + from->first_pixel, pixel, seen.key, wanted);
    }
}

SMALL mask apart_by(whole a, whole b, int limit) { return (a - b > limit) | (b - a > limit); }

// A byte for each colour.
SMALL whole contrast_with(const job *shot, size_t pixel, int step, mask there) {
    whole a = load_row(shot->tones + pixel), b = pick_whole(there, load_row(shot->tones + pixel + step), a);
    if (shot->sight.thermal)
        return pick_whole(apart_by(a, b, FAINT_EDGE), same(255), same(0));
    whole key = load_row(shot->keys + pixel), other = pick_whole(there, load_row(shot->keys + pixel + step), key);
    whole top = greater_bytes(a, b);
    return pick_whole((key == 0) | apart_by(key, other, KEY_SLACK), (top - a) + (top - b), same(0));
}

// For a packet's worth of one row, a bit for each pixel on a faint edge, and for each on a strong one.
SMALL void find_edges(const eye *from, int first_column, int row, unsigned edges[2]) {
    const job *shot = from->shot;
    int width = shot->sight.width;
    size_t pixel = from->first_pixel + (size_t)(row * width + first_column);
    whole column = first_column + lane();
    mask inside = column < width;
    whole contrast = greater_bytes(contrast_with(shot, pixel, -1, inside & (column > 0)),
                                   contrast_with(shot, pixel, 1, column < width - 1));
    if (row > 0)
        contrast = greater_bytes(contrast, contrast_with(shot, pixel, -width, inside));
    if (row < shot->sight.height - 1)
        contrast = greater_bytes(contrast, contrast_with(shot, pixel, width, inside));
    contrast = greater_bytes(greater_bytes(contrast, contrast >> 8), contrast >> 16) & 255;
    edges[1] = lane_bits(contrast > STRONG_EDGE);
    edges[0] = lane_bits(contrast > FAINT_EDGE) & ~edges[1];
}

// More rays through the first of `count` places, each column + (row << 16). A strong edge takes four, on a turned grid.
// A faint one takes two beside its centre's. Returns how many places are done.
SMALL int draw_edges(const eye *from, const int *places, int count, int strong) {
    const job *shot = from->shot;
    whole which = lane() >> (1 + strong), corner = lane() & (strong ? 3 : 1);
    mask wanted = which < count;
    whole place = gather(places, pick_whole(wanted, which, same(0))), column = place & 0xffff, row = place >> 16;
    whole pixel = row * shot->sight.width + column;
    real across = to_real(corner & 1) - 0.5f, down = to_real(corner >> 1) - 0.5f;
    real x = strong ? 0.5f * across - 0.25f * down : across * (2.f / 3), y = strong ? 0.5f * down + 0.25f * across : x;
    vec light = sample_at(from, to_real(column) + x, to_real(row) + y, wanted, false).light;
    if (!shot->sight.thermal)
        light = vec_of(least(light.x, lit(1)), least(light.y, lit(1)), least(light.z, lit(1)));
    light = plus(light, vec_of(next_door(light.x), next_door(light.y), next_door(light.z)));
    if (strong) {
        light = scaled(plus(light, vec_of(next_pair(light.x), next_pair(light.y), next_pair(light.z))), lit(0.25f));
    } else {
        whole tone = gather(shot->tones + from->first_pixel, pixel);
        light =
            scaled(plus(light, vec_of(linear(tone & 255), linear(tone >> 8 & 255), linear(tone >> 16))), lit(1.f / 3));
    }
    put_light(from, pixel, light, wanted & (corner == 0));
    return LANES >> (1 + strong);
}

// ---- Lidar ----

SMALL whole mixed(whole word) {
    word = wrapped_product(word ^ (word >> 16 & 0xffff), 0x7feb352dU);
    word = wrapped_product(word ^ (word >> 15 & 0x1ffff), 0x846ca68bU);
    return word ^ (word >> 16 & 0xffff);
}

LARGE real gaussian(const range_noise *noise, whole ray, int draw) {
    ray = 4 * ray + draw;
    whole first = mixed(mixed(ray ^ noise->key[0]) ^ noise->key[1]), second = mixed(first ^ ray ^ 0x2545f491);
    real size = (to_real(first & 0x7fffff) + 0.5f) * (1.f / 0x800000);
    real angle = to_real((second & 0x7fffff) - 0x400000) * (3.1415927f / 0x400000);
    return root(most(-2.f * logarithm_of(size), lit(0))) * cosine(angle);
}

SMALL vec deflected(const range_noise *noise, whole ray, vec d) {
    if (!noise || (noise->azimuth == 0 && noise->elevation == 0))
        return d;
    real round = noise->azimuth * gaussian(noise, ray, 1), up = noise->elevation * gaussian(noise, ray, 2);
    real level = root(d.x * d.x + d.y * d.y + 1e-30f);
    d = stepped(scaled(d, cosine(up)), vec_of(-d.z * d.x / level, -d.z * d.y / level, level), sine(up));
    return turned_by(vec_of(lit(0), lit(0), sine(0.5f * round)), cosine(0.5f * round), d);
}

SMALL void draw_beams(const job *shot, size_t world, int first) {
    eye from = eye_of(shot, world);
    whole ray = first + lane();
    mask wanted = ray < shot->sight.width;
    real words[7];
    for (int i = 0; i < 7; i++)
        words[i] = from_bits(gather((const int *)shot->beams + i, pick_whole(wanted, 7 * ray, same(0))));
    real moment = words[3] * (float)(shot->sight.moments - 1);
    from.moment = to_whole(clamped(moment, lit(0), lit(fmaxf((float)shot->sight.moments - 2, 0))));
    from.share = moment - to_real(from.moment);
    const range_noise *noise = shot->noise ? shot->noise + world : shot->noise;
    pose sensor = pose_of(&from, 0);
    sensor.position = plus(sensor.position, turned(&sensor, take(words + 4)));
    rays cast = rays_from(&from, &sensor, deflected(noise, ray, take(words)), lit(shot->sight.near), wanted);
    spot on;
    look(&from, &cast, lit(shot->sight.far), true, &on);
    real range = noise ? most(on.at.t + noise->deviation * gaussian(noise, ray, 0), lit(0)) : on.at.t;
    if (shot->depth)
        put_words(shot->depth + from.first_pixel, ray, bits(pick(on.met, range, ENDLESS)), wanted);
    if (shot->label)
        put_words(shot->label + from.first_pixel, ray,
                  any(on.met) ? pick_whole(on.met, on.finish.label, same(0)) : same(0), wanted);
    vec point = plus(spread(cast.anchor), stepped(cast.origin, unit(turned(&sensor, take(words))), range));
    real parts[3] = {point.x, point.y, point.z};
    for (int i = 0; i < 3 && shot->points; i++)
        put_words(shot->points + 3 * from.first_pixel + i, 3 * ray,
                  pick_whole(on.met, bits(parts[i]), same(0x7fc00000)), wanted);
}
