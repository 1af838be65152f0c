// WGS84 and the World Magnetic Model. Kernels take these results and promise the same bits on every machine, so
// only exactly specified functions of libm are called here.
#include <nexus/earth.h>

#include <math.h>
#include <stddef.h>

static const double EQUATOR_RADIUS = 6378137.0;                 // m
static const double ECCENTRICITY_SQUARED = 6.69437999014132e-3; // f (2 - f), with 1 / f = 298.257223563
static const double RADIANS_PER_DEGREE = 3.14159265358979323846 / 180;

typedef struct angle {
    double sine, cosine;
} angle;

// Exact at multiples of 90 degrees. On the remaining 45, Taylor's series reaches rounding error by its 18th power.
static angle angle_of(double degrees) {
    double turn = fmod(degrees, 360);
    double quarters = floor(turn / 90 + 0.5);
    double x = (turn - 90 * quarters) * RADIANS_PER_DEGREE;
    double sine = 1, cosine = 1;
    for (int power = 18; power > 0; power -= 2) {
        sine = 1 - sine * x * x / (power * (power + 1));
        cosine = 1 - cosine * x * x / (power * (power - 1));
    }
    angle result = {x * sine, cosine};
    for (int quarter = 0; quarter < fmod(quarters + 4, 4); quarter++)
        result = (angle){result.cosine, -result.sine};
    return result;
}

// The ellipsoid's radius of curvature from east to west, in metres.
static double prime_vertical_radius(angle latitude) {
    return EQUATOR_RADIUS / sqrt(1 - ECCENTRICITY_SQUARED * latitude.sine * latitude.sine);
}

// Degrees of latitude for each metre flown north.
static double latitude_per_metre(double latitude, double altitude) {
    double across = prime_vertical_radius(angle_of(latitude));
    double ratio = across / EQUATOR_RADIUS;
    double meridian_radius = across * ratio * ratio * (1 - ECCENTRICITY_SQUARED);
    return 1 / ((meridian_radius + altitude) * RADIANS_PER_DEGREE);
}

// One Runge-Kutta step along the meridian: good to micrometres over 100 km. Past a pole the result exceeds 90.
static double latitude_after(nx_geodetic origin, double north) {
    double k1 = north * latitude_per_metre(origin.latitude, origin.altitude);
    double k2 = north * latitude_per_metre(origin.latitude + k1 / 2, origin.altitude);
    double k3 = north * latitude_per_metre(origin.latitude + k2 / 2, origin.altitude);
    double k4 = north * latitude_per_metre(origin.latitude + k3, origin.altitude);
    return origin.latitude + (k1 + 2 * k2 + 2 * k3 + k4) / 6;
}

// Degrees of longitude for each metre flown east; none on a pole, which has no east.
static double longitude_per_metre(nx_geodetic place) {
    angle latitude = angle_of(place.latitude);
    double parallel_radius = (prime_vertical_radius(latitude) + place.altitude) * latitude.cosine;
    return parallel_radius > 0 ? 1 / (parallel_radius * RADIANS_PER_DEGREE) : 0;
}

// Longitude is scaled on the origin's parallel wherever the vehicle is, so that flying north never changes it.
nx_geodetic nx_geodetic_at(nx_geodetic origin, const double offset[3]) {
    double latitude = remainder(latitude_after(origin, offset[0]), 360);
    double longitude = origin.longitude - offset[1] * longitude_per_metre(origin);
    if (fabs(latitude) > 90) { // over a pole and down the far side
        latitude = copysign(180, latitude) - latitude;
        longitude += 180;
    }
    return (nx_geodetic){latitude, remainder(longitude, 360), origin.altitude + offset[2]};
}

// Newton's method, as latitude depends on north alone and longitude on west alone.
void nx_offset_to(nx_geodetic origin, nx_geodetic place, double offset[3]) {
    offset[0] = offset[1] = 0;
    offset[2] = place.altitude - origin.altitude;
    for (int round = 0; round < 3; round++) {
        nx_geodetic here = nx_geodetic_at(origin, offset);
        nx_geodetic next = nx_geodetic_at(origin, (double[]){offset[0] + 1, offset[1] + 1, 0});
        offset[0] += (place.latitude - here.latitude) / (next.latitude - here.latitude);
        offset[1] += remainder(place.longitude - here.longitude, 360) / remainder(next.longitude - here.longitude, 360);
    }
}

// The magnetic model follows section 1.2 of "The US/UK World Magnetic Model for 2025-2030: Technical Report".
static const double EPOCH = 2025.0;
static const double REFERENCE_RADIUS = 6371200.0; // m
static const double GAUSS_PER_NANOTESLA = 1e-5;

static const struct harmonic {
    int degree, order;
    double g, h, g_rate, h_rate;
} HARMONICS[] = {
#include "physics/scene/wmm2025.inc"
};

// A place as the Earth's centre sees it.
typedef struct geocentric {
    angle latitude;
    double radius; // m
} geocentric;

static geocentric geocentric_of(angle latitude, double altitude) {
    double across = prime_vertical_radius(latitude);
    double from_axis = (across + altitude) * latitude.cosine;
    double from_equator = (across * (1 - ECCENTRICITY_SQUARED) + altitude) * latitude.sine;
    double radius = sqrt(from_axis * from_axis + from_equator * from_equator);
    return (geocentric){{from_equator / radius, from_axis / radius}, radius};
}

// A Schmidt semi-normalised Legendre function of sin(latitude).
typedef struct legendre {
    double value;
    double slope;       // per radian of latitude
    double over_cosine; // value / cos(latitude) for orders above 0: never found by dividing, so right at the poles
} legendre;

static legendre sectoral_legendre(int order, angle latitude) {
    if (order == 0)
        return (legendre){1, 0, 0};
    double over_cosine = 1;
    for (int m = 2; m <= order; m++)
        over_cosine *= sqrt((2.0 * m - 1) / (2.0 * m)) * latitude.cosine;
    return (legendre){over_cosine * latitude.cosine, -order * latitude.sine * over_cosine, over_cosine};
}

static legendre legendre_of(int degree, int order, angle latitude) {
    legendre before = {0, 0, 0}, last = sectoral_legendre(order, latitude);
    for (int n = order + 1; n <= degree; n++) {
        double norm = sqrt(n * n - order * order);
        double a = (2 * n - 1) / norm, b = sqrt((n - 1) * (n - 1) - order * order) / norm;
        legendre next = {
            a * latitude.sine * last.value - b * before.value,
            a * (latitude.sine * last.slope + latitude.cosine * last.value) - b * before.slope,
            a * latitude.sine * last.over_cosine - b * before.over_cosine,
        };
        before = last;
        last = next;
    }
    return last;
}

// Adds one harmonic's field, in nT on geocentric axes: north, east, down.
static void add_harmonic(const struct harmonic *term, geocentric place, double longitude, double year, double sum[3]) {
    double g = term->g + (year - EPOCH) * term->g_rate, h = term->h + (year - EPOCH) * term->h_rate;
    double falloff = 1;
    for (int power = 0; power < term->degree + 2; power++)
        falloff *= REFERENCE_RADIUS / place.radius;
    angle phase = angle_of(term->order * longitude);
    legendre p = legendre_of(term->degree, term->order, place.latitude);
    double in_phase = falloff * (g * phase.cosine + h * phase.sine);
    double quadrature = falloff * (g * phase.sine - h * phase.cosine);
    sum[0] -= in_phase * p.slope;
    sum[1] += term->order * quadrature * p.over_cosine;
    sum[2] -= (term->degree + 1) * in_phase * p.value;
}

// Sea level stands in for the ellipsoid: the 100 m between them, at most, change the field by 3 nT.
void nx_magnetic_field(nx_geodetic place, double year, double field[3]) {
    angle latitude = angle_of(place.latitude);
    geocentric central = geocentric_of(latitude, place.altitude);
    double sum[3] = {0, 0, 0};
    for (size_t i = 0; i < NX_COUNT(HARMONICS); i++)
        add_harmonic(&HARMONICS[i], central, place.longitude, year, sum);
    // Geocentric less geodetic latitude: the turn from the sphere's vertical to the ellipsoid's.
    angle tilt = {central.latitude.sine * latitude.cosine - central.latitude.cosine * latitude.sine,
                  central.latitude.cosine * latitude.cosine + central.latitude.sine * latitude.sine};
    field[0] = GAUSS_PER_NANOTESLA * (sum[0] * tilt.cosine - sum[2] * tilt.sine);
    field[1] = GAUSS_PER_NANOTESLA * sum[1];
    field[2] = GAUSS_PER_NANOTESLA * (sum[0] * tilt.sine + sum[2] * tilt.cosine);
}
