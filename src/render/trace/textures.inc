// Packed colours, and textures filtered between their texels and their halvings.

SMALL vec unpacked(whole word) {
    return vec_of(to_real(word & 1023), to_real(word >> 10 & 1023), to_real(word >> 20 & 1023));
}

// Times 1023^2.
SMALL vec colour_in(whole word) {
    vec roots = unpacked(word);
    return times(roots, roots);
}
#define COLOUR_STEP (1.f / (1023 * 1023))

// A place in a texture, from 0 to 1 each way.
typedef struct lookup {
    real u, v;
    whole first_level, size, wrap_u, wrap_v;
} lookup;

// Whatever it is given, even NaN, the result is from 0 to 1.
SMALL real folded(real x, whole wrap) {
    real half = x * 0.5f, mirrored = 1.f - absolute(2.f * (half - below(half)) - 1.f);
    return clamped(pick(wrap == WRAP_REPEAT, x - below(x), pick(wrap == WRAP_MIRROR, mirrored, x)), lit(0), lit(1));
}

typedef struct taps {
    whole count, first, second;
    real share;
} taps;

SMALL taps taps_along(real x, whole count, whole wrap) {
    count = pick_whole(count < 1, same(1), count);
    real place = x * to_real(count) + 0.5f;
    whole second = to_whole(place), last = count - 1;
    mask repeats = wrap == WRAP_REPEAT;
    taps made = {count, pick_whole(second < 1, pick_whole(repeats, last, same(0)), second - 1),
                 pick_whole(second > last, pick_whole(repeats, same(0), last), second), place - to_real(second)};
    return made;
}

LARGE vec filter_level(const tables *scene, const lookup *at, whole level) {
    taps x = taps_along(at->u, (at->size & 0xffff) >> level, at->wrap_u);
    taps y = taps_along(at->v, at->size >> 16 >> level, at->wrap_v);
    whole entry = at->first_level + level;
    int first = bits_of(one_lane(from_bits(entry), 0));
    whole start = any(entry != first) ? gather(scene->levels, entry) : same(scene->levels[first]);
    whole lower = start + y.first * x.count, upper = start + y.second * x.count;
    whole texels[4];
    gather_pairs(scene->texels, lower + x.first, texels);
    gather_pairs(scene->texels, upper + x.first, texels + 2);
    if (any(x.second != x.first + 1))
        texels[1] = gather(scene->texels, lower + x.second), texels[3] = gather(scene->texels, upper + x.second);
    return between(between(colour_in(texels[0]), colour_in(texels[1]), x.share),
                   between(colour_in(texels[2]), colour_in(texels[3]), x.share), y.share);
}

// `blur` is the pixel's width, as a share of the texture's. A ray with no texture needs a size and a first level of 0.
SMALL vec filter_texture(const tables *scene, lookup at, real blur) {
    mask black = ((at.wrap_u == WRAP_BLACK) & (absolute(at.u - 0.5f) > 0.5f)) |
                 ((at.wrap_v == WRAP_BLACK) & (absolute(at.v - 0.5f) > 0.5f));
    at.u = folded(at.u, at.wrap_u);
    at.v = folded(at.v, at.wrap_v);
    real texels = blur * root(to_real((at.size & 0xffff) * (at.size >> 16)));
    // A float's bits are nearly its logarithm.
    whole logarithm = bits(clamped(texels, lit(1), lit(1 << (TEXTURE_LEVELS - 2)))) - bits(lit(1));
    // Two levels are blended only over the middle third of the way between them.
    whole level = (logarithm + 0x800000 / 3) >> 23;
    real share = most(to_real(logarithm - (level << 23)) * (3.f / 0x800000) - 1.f, lit(0));
    vec colour = filter_level(scene, &at, level);
    if (any(share > 0.f))
        colour = between(colour, filter_level(scene, &at, level + 1), share);
    return scaled(colour, pick(black, lit(0), lit(COLOUR_STEP)));
}
