// What the tracing code reads and writes. The host fills it in for the CPU and for a GPU alike.

// The kinds of shape. Each but a mesh fills the cube from -1 to 1 of its own coordinates; a capsule is longer along z.
enum { KIND_BOX, KIND_BALL, KIND_CAPSULE, KIND_FRUSTUM, KIND_MESH };
enum { ROUND_FACE = 3 }; // a primitive's other faces are those across its axes 0, 1 and 2
enum { WRAP_REPEAT, WRAP_MIRROR, WRAP_CLAMP, WRAP_BLACK };
// A finish's flags, after two bits for each wrap.
enum { TEXTURED = 16, PAINTED = 32, ROUNDED = 64 };
enum { GLOWS = 512, ONLY_GLOWS = 1024 }; // its texture does; and leaves it its own colour
// The tables' features are those flags of any finish, and these.
enum { SKY_TEXTURE = 128, SCENE_MESHES = 256 };
enum { THE_GROUND = 0, NO_SHAPE = -1 };
#define GROUND_COLOUR 0.15f, 0.22f, 0.11f
#define GROUND_SKIN 0.05f // m
#define FARTHEST 1e12f // m
enum { TEXTURE_LEVELS = 16 };
// The table of temperatures has an entry for each step of the radiance's fourth root.
enum { KELVIN_STEPS = 2048, KELVIN_STEPS_A_UNIT = 256 };

// Three records of 16 words. Each is declared for one ray and for a packet of them.
#define FORM(real, whole)                                                                                              \
    {                                                                                                                  \
        real inverse[9], offset[3], offset_low[3]; /* own coordinates = inverse (point - offset) */                    \
        whole group;                                                                                                   \
    }
#define FINISH(real, whole)                                                                                            \
    {                                                                                                                  \
        whole kind, skin;                                                                                              \
        real sizes[2]; /* a capsule's half height; a frustum's middle radius and slope */                              \
        real colour[3], radiance, glow[3];                                                                             \
        whole label, flags, first_facet, first_level, texture_size; /* the last is width + (height << 16) */           \
    }
#define FACET(real, whole)                                                                                             \
    {                                                                                                                  \
        real corner[3], normal[3];                                                                                     \
        real paint[6]; /* each corner's u and v, or the bits of their three packed colours */                          \
        real density;  /* of u and v, for each unit of length */                                                       \
        whole normals[3];                                                                                              \
    }
typedef struct __attribute__((aligned(64))) form FORM(float, int) form;
typedef struct __attribute__((aligned(64))) finish FINISH(float, int) finish;
typedef struct __attribute__((aligned(64))) facet FACET(float, int) facet;

typedef struct __attribute__((aligned(16))) ball {
    float centre[3], radius;
} ball;

// Shapes that move together: the scene's in world axes, which is group 0, or a body's in its own. Meshes come first.
typedef struct group {
    ball around;
    float low[3], high[3]; // m
    int first, mesh_count, count;
} group;

typedef struct lighting {
    float sun[3];      // towards it
    float sunlight[3]; // what a white surface that faces it shows
    float zenith[3], horizon[3], from_above[3], from_below[3];
    float sky_radiance, sky_turn; // W / (m^2 sr); and its texture's azimuth, in turns
    int sky_level, sky_size;      // as a finish's; the size is 0 without a texture
} lighting;

// The scene as the sun sees it, with an empty rim.
typedef struct sun_map {
    int size[2];
    float cell;       // m; endless where there is no map
    float corner[3];  // of its first cell, and higher than all the scene
    float axes[2][3]; // of its rows and columns
} sun_map;

// Trees are rows of a word for each lane. A node's rows are its children's low x, y and z, their high ones, and the
// children. A leaf's are its triangles' x for each corner, their y and z, their shapes and their faces; a spare lane is
// NaN. A child is (a row or a shape << KIND_BITS) + its kind. A node's kind is the axis along which its children are
// sorted.
enum { NODE_ROWS = 7, LEAF_ROWS = 11, KIND_BITS = 3, TREE_DEPTH = 20 };
enum { A_LEAF = 3, A_PRIMITIVE, AN_INSTANCE, NO_CHILD = -1 };

typedef struct tables {
    const form *forms;
    const finish *finishes;
    const facet *facets;
    const group *groups;
    const int *texels, *levels;
    const float *kelvins;
    const float *rows;
    const int *roots; // of each group's tree; of a plain scene's meshes; then of each skin's
    int group_count, has_ground, features;
    int ball_count; // of a plain scene's primitives. The first rows are their x, y, z and radius, a packet at a time
    lighting light;
    sun_map shade;
} tables;

// As nx_placing, nx_beam_ray and nx_range_noise.
typedef struct placing {
    float position[3], position_low[3], rotation[4];
} placing;

typedef struct beam {
    float direction[3], time, origin[3];
} beam;

typedef struct range_noise {
    int key[2];
    float deviation, azimuth, elevation;
} range_noise;

enum { LENS_IDEAL, LENS_DISTORTED, LENS_FISHEYE, LENS_LIDAR };

typedef struct optics {
    int lens, thermal, shadows, smooth_edges;
    int width, height, moments; // a lidar's rays are one row
    float centre[2], pitch[2];  // px; and 1 / focal length
    float distortion[12];
    float near, far;
} optics;

// One shot. What is null is not wanted.
typedef struct job {
    tables scene;
    optics sight;
    const beam *beams;
    const placing *placings;
    const range_noise *noise;
    unsigned char *colour, *grey;
    float *depth, *radiance, *kelvin, *points;
    int *label;
    float *heights;    // of the sun's map
    int *tones, *keys; // of each pixel, by which edges are found; a row and a packet can be read past either end
    float coldest, hottest;
} job;
