// How a camera or a lidar sees, and what it can give. A sensor of your own hands these to <nexus/frames.h>.
#ifndef NEXUS_RENDER_H
#define NEXUS_RENDER_H

#include <nexus/component.h>
#include <nexus/worlds.h>

// OpenCV's two models. The lens's axes are x right, y down and z forward, and the first pixel's centre is (0, 0).
typedef enum nx_lens_model { NX_LENS_PINHOLE, NX_LENS_FISHEYE } nx_lens_model;

typedef struct nx_lens {
    nx_lens_model model;
    int width, height;
    double fx, fy, cx, cy; // px
    double distortion[12]; // k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4; a fisheye's k1 to k4
} nx_lens;

typedef struct nx_beam_ray {
    float direction[3]; // unit, in the sensor's axes
    float time;         // from 0, the scan's first moment, to 1, its last
    float origin[3];    // m, in the sensor's axes
} nx_beam_ray;

typedef struct nx_optics {
    nx_lens lens;            // unless there are rays
    const nx_beam_ray *rays; // a lidar's, which are copied
    size_t ray_count;
    size_t moments;   // how many poses a lidar gets, evenly spread over its scan; a lens gets one
    double near, far; // m: along a pinhole's axis, else along the ray
    bool shadows, smooth_edges;
    bool thermal; // it gives radiance, kelvin and grey in place of colour
} nx_optics;

// From a sensor's or a body's axes to the world's. A body's axes are those of its `pose` signal.
typedef struct nx_placing {
    float position[3], position_low[3]; // m: their sum
    float rotation[4];                  // x, y, z, w
} nx_placing;

// Gaussian, on each ray of one world's scan. The same key gives the same draws.
typedef struct nx_range_noise {
    uint32_t key[2];
    float deviation;          // m
    float azimuth, elevation; // rad: of the true ray, about the sensor's z and out of its xy plane. A point lies on the
                              // nominal ray
} nx_range_noise;

// What a sensor can give: for each world an image, row by row from the top, or a value for each ray.
typedef enum nx_channel {
    NX_CHANNEL_COLOUR,   // uint8[3]: sRGB
    NX_CHANNEL_DEPTH,    // float: m along the lens's axis, or a lidar's range; infinite where there is nothing
    NX_CHANNEL_LABEL,    // uint32: an index into its frames' `labels`
    NX_CHANNEL_RADIANCE, // float: W / (m^2 sr), from 8 to 14 um
    NX_CHANNEL_KELVIN,   // float: the temperature of a black body of that radiance
    NX_CHANNEL_GREY,     // uint8: linear in kelvin
    NX_CHANNEL_POINTS,   // float[3]: a lidar's returns, in world axes; NaN where there is none
    NX_CHANNELS
} nx_channel;

#endif
