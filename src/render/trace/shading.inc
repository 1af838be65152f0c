// The light that comes back along a ray: matt surfaces under a sun and a sky.

SMALL vec at_corners(const spot *on, vec a, vec b, vec c) {
    return stepped(stepped(a, minus(b, a), on->at.u), minus(c, a), on->at.v);
}

SMALL vec texture_on(const eye *from, const rays *cast, const spot *on, mask textured) {
    const real *uv = on->facet.paint;
    vec place =
        at_corners(on, vec_of(uv[0], uv[1], lit(0)), vec_of(uv[2], uv[3], lit(0)), vec_of(uv[4], uv[5], lit(0)));
    lookup at = {place.x,
                 place.y,
                 pick_whole(textured, on->finish.first_level, same(0)),
                 pick_whole(textured, on->finish.texture_size, same(0)),
                 on->finish.flags & 3,
                 on->finish.flags >> 2 & 3};
    // A slanted pixel covers a long strip. This width lies between the strip's length and the side of its area.
    real facing = root(absolute(dot(on->normal, cast->direction)) + 1e-4f);
    real width = on->at.t * from->shot->sight.pitch[0] / (facing * root(facing));
    return filter_texture(&from->shot->scene, at, width * on->scale * on->facet.density);
}

SMALL vec albedo_of(const eye *from, const rays *cast, const spot *on) {
    vec albedo = take(on->finish.colour);
    mask painted = on->on_mesh & ((on->finish.flags & PAINTED) != 0);
    mask textured = on->on_mesh & ((on->finish.flags & TEXTURED) != 0);
    if (from->shot->scene.features & PAINTED && any(painted)) {
        const real *paint = on->facet.paint;
        vec own = at_corners(on, colour_in(bits(paint[0])), colour_in(bits(paint[1])), colour_in(bits(paint[2])));
        albedo = pick_vec(painted, scaled(own, lit(COLOUR_STEP)), albedo);
    }
    return from->shot->scene.features & TEXTURED && any(textured)
               ? pick_vec(textured, texture_on(from, cast, on, textured), albedo)
               : albedo;
}

SMALL vec shading_normal(const eye *from, const spot *on) {
    mask rounded = on->on_mesh & ((on->finish.flags & ROUNDED) != 0);
    if (!(from->shot->scene.features & ROUNDED) || !any(rounded))
        return on->normal;
    const whole *packed = on->facet.normals;
    vec own = at_corners(on, unpacked(packed[0]), unpacked(packed[1]), unpacked(packed[2]));
    own = vec_of(own.x - 512.f, own.y - 512.f, own.z - 512.f);
    vec normal = to_world(from, on, unit(applied_back(on->form.inverse, own)));
    return pick_vec(rounded, scaled(normal, with_sign(lit(1), dot(normal, on->normal))), on->normal);
}

SMALL vec surface_light(const eye *from, const rays *cast, const spot *on, mask *lit_up) {
    const lighting *light = &from->shot->scene.light;
    vec albedo = albedo_of(from, cast, on), normal = shading_normal(from, on), sun = spread(light->sun);
    // A rounded mesh fades out where its flat facets turn from the sun, since they would shade it in steps.
    real sunshine = least(dot(normal, sun), 8.f * dot(on->normal, sun));
    *lit_up = on->met & (sunshine > 0.f);
    vec ambient = between(spread(light->from_below), spread(light->from_above), 0.5f + 0.5f * normal.z);
    vec glow = take(on->finish.glow);
    if (from->shot->scene.features & GLOWS) {
        glow = pick_vec(on->on_mesh & ((on->finish.flags & GLOWS) != 0), albedo, glow);
        albedo = pick_vec(on->on_mesh & ((on->finish.flags & ONLY_GLOWS) != 0), take(on->finish.colour), albedo);
    }
    vec in_shade = plus(times(albedo, ambient), glow);
    if (from->shot->sight.shadows && any(*lit_up))
        sunshine *= sunlight_on(from, cast, on, *lit_up);
    *lit_up &= sunshine > 0.f;
    return stepped(in_shade, times(albedo, spread(light->sunlight)), pick(*lit_up, sunshine, lit(0)));
}

SMALL vec sky_light(const eye *from, vec direction) {
    const lighting *light = &from->shot->scene.light;
    if (!(from->shot->scene.features & SKY_TEXTURE)) {
        real low = 1.f - most(direction.z, lit(0)), haze = low * low;
        return between(spread(light->zenith), spread(light->horizon), haze * haze);
    }
    real level = root(direction.x * direction.x + direction.y * direction.y);
    lookup at = {light->sky_turn - 0.15915494f * arctangent(direction.y, direction.x),
                 0.5f + 0.31830989f * arctangent(direction.z, level),
                 same(light->sky_level),
                 same(light->sky_size),
                 same(WRAP_REPEAT),
                 same(WRAP_CLAMP)};
    return times(spread(light->zenith),
                 filter_texture(&from->shot->scene, at, lit(0.225f * from->shot->sight.pitch[0])));
}

// From 0 to 255. The polynomial is a fit in the fourth root, good to a twentieth of a step.
SMALL whole srgb(real light) {
    real x = clamped(light, lit(0), lit(1)), s = root(root(x));
    real curve = -16.63286f + s * (51.12630f + s * (283.57845f + s * (-82.83668f + s * 19.77870f)));
    return to_whole(pick(x < 0.0031308f, x * (12.92f * 255), curve) + 0.5f);
}

// The way back, good to a fifth of a step.
SMALL real linear(whole tone) {
    real x = to_real(tone), v = x * (1 / (255 * 1.055f)) + 0.055f / 1.055f, s = root(v);
    return pick(x < 10.5f, x * (1 / (12.92f * 255)), v * v * (0.08028f + s * (1.05439f + s * -0.13560f)));
}

SMALL real kelvin_of(const tables *scene, real radiance) {
    real place = least(root(root(radiance)) * (float)KELVIN_STEPS_A_UNIT, lit(KELVIN_STEPS - 2));
    whole step = to_whole(place);
    const int *table = (const int *)scene->kelvins;
    real low = from_bits(gather(table, step)), high = from_bits(gather(table + 1, step));
    return low + (high - low) * (place - to_real(step));
}

// The coldest and the hottest of an image's packets from `first` on, `step` pixels apart, and of its first pixel.
SMALL void find_extremes(const float *kelvin, int pixels, int first, int step, float *coldest, float *hottest) {
    real low = lit(kelvin[0]), high = low;
    for (; first < pixels; first += step) {
        whole pixel = first + lane();
        real own = from_bits(gather((const int *)kelvin, pick_whole(pixel < pixels, pixel, same(0))));
        low = least(own, low), high = most(own, high);
    }
    *coldest = least_lane(low), *hottest = -least_lane(-high);
}

SMALL unsigned char grey_of(float kelvin, float coldest, float hottest) {
    float share = (kelvin - coldest) / (hottest - coldest + 1e-6f);
    return (unsigned char)(share > 1 ? 255 : share > 0 ? share * 255 + 0.5f : 0);
}
