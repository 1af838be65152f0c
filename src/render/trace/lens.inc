// From a place in the image to its ray, by Newton's method on OpenCV's laws of distortion.

enum { LENS_STEPS = 20 };
#define LENS_TOLERANCE 1e-5f // of the focal length, before a last step

// Past where the law folds back on itself, a pixel has no ray and is taken out of `seen`.
LARGE vec through_pinhole(const float *k, real seen_x, real seen_y, mask *seen) {
    real x = seen_x, y = seen_y;
    mask open = *seen;
    for (int step = 0; step < LENS_STEPS && any(open); step++) {
        real r = x * x + y * y, under = 1.f / (1.f + r * (k[5] + r * (k[6] + r * k[7])));
        real gain = (1.f + r * (k[0] + r * (k[1] + r * k[4]))) * under;
        real slope =
            2.f * under * (k[0] + r * (2 * k[1] + r * (3 * k[4])) - gain * (k[5] + r * (2 * k[6] + r * (3 * k[7]))));
        real miss_x = x * gain + 2 * k[2] * x * y + k[3] * (r + 2.f * x * x) + r * (k[8] + r * k[9]) - seen_x;
        real miss_y = y * gain + 2 * k[3] * x * y + k[2] * (r + 2.f * y * y) + r * (k[10] + r * k[11]) - seen_y;
        real prism_x = 2 * k[8] + 4 * k[9] * r, prism_y = 2 * k[10] + 4 * k[11] * r;
        real mixed = x * y * slope + 2 * k[2] * x + 2 * k[3] * y, xy = mixed + prism_x * y, yx = mixed + prism_y * x;
        real xx = gain + x * x * slope + 2 * k[2] * y + 6 * k[3] * x + prism_x * x;
        real yy = gain + y * y * slope + 6 * k[2] * y + 2 * k[3] * x + prism_y * y;
        real area = xx * yy - xy * yx, pace = pick(open, 1.f / area, lit(0));
        x -= (yy * miss_x - xy * miss_y) * pace;
        y -= (xx * miss_y - yx * miss_x) * pace;
        *seen &= (open == 0) | ((area > 0.f) & (gain > 0.f));
        open &= *seen & (absolute(miss_x) + absolute(miss_y) > LENS_TOLERANCE);
    }
    *seen &= open == 0;
    return unit(vec_of(pick(*seen, x, lit(0)), pick(*seen, y, lit(0)), lit(1)));
}

LARGE vec through_fisheye(const float *k, real x, real y, mask *seen) {
    real radius = root(x * x + y * y + 1e-30f), angle = least(radius, lit(1.5f));
    mask open = *seen;
    for (int step = 0; step < LENS_STEPS && any(open); step++) {
        real s = angle * angle, miss = angle * (1.f + s * (k[0] + s * (k[1] + s * (k[2] + s * k[3])))) - radius;
        real slope = 1.f + s * (3 * k[0] + s * (5 * k[1] + s * (7 * k[2] + s * (9 * k[3]))));
        angle -= pick(open, miss / slope, lit(0));
        *seen &= (open == 0) | (slope > 0.f);
        open &= *seen & (absolute(miss) > LENS_TOLERANCE);
    }
    *seen &= (open == 0) & (angle >= 0.f) & (angle < 3.1415927f);
    angle = pick(*seen, angle, lit(0));
    real across = sine(angle) / radius;
    return vec_of(x * across, y * across, cosine(angle));
}

// A unit direction in the lens's axes.
SMALL vec through_lens(const optics *sight, real column, real row, mask *seen) {
    real x = (column - sight->centre[0]) * sight->pitch[0], y = (row - sight->centre[1]) * sight->pitch[1];
    if (sight->lens == LENS_DISTORTED)
        return through_pinhole(sight->distortion, x, y, seen);
    return sight->lens == LENS_FISHEYE ? through_fisheye(sight->distortion, x, y, seen) : unit(vec_of(x, y, lit(1)));
}
