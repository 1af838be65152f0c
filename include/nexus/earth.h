// The Earth under a scene. World axes are +X north, +Y west, +Z up, and the ground is flat.
#ifndef NEXUS_EARTH_H
#define NEXUS_EARTH_H

#include <nexus/error.h>

typedef struct nx_geodetic {
    double latitude, longitude; // degrees
    double altitude;            // m above sea level
} nx_geodetic;

// The place that lies `offset` (m, world axes) from `origin`, on the WGS84 ellipsoid.
NX_API nx_geodetic nx_geodetic_at(nx_geodetic origin, const double offset[3]);
// Its inverse, for a place on the origin's side of the poles.
NX_API void nx_offset_to(nx_geodetic origin, nx_geodetic place, double offset[3]);

// The World Magnetic Model 2025 at a place and a decimal year, in gauss: north, east, down.
NX_API void nx_magnetic_field(nx_geodetic place, double year, double field[3]);

#endif
