// The table that searches read: the scene's shapes in two hierarchies, and the vehicle's. It holds offsets and no
// pointers, so a copy serves a GPU. Like the other files of this folder, it is both C and CUDA, and includes nothing.

typedef struct vector {
    double x, y, z;
} vector;

typedef struct matrix {
    vector x, y, z; // rows
} matrix;

// All are convex. A plane is the half-space z <= 0, a box a polytope from -1 to 1, and the round ones lie along z.
enum { TRIANGLE, PLANE, BOX, POLYTOPE, CAPSULE, FRUSTUM };
enum { MOST_FACE_CORNERS = 16, MOST_LEVELS = 64 };

typedef struct solid {
    matrix linear, inverse; // from its own coordinates, and back
    vector origin;          // a point inside it
    double reach;           // m from there
    double half_height, radii[2];
    double ball; // m: the radius of a capsule that is not stretched, else 0
    int kind, surface;
    int first_point, point_count, first_face, face_count; // the table's first six faces are a box's
} solid;

typedef struct face {
    vector normal;
    double offset;
    int first_point, point_count; // its corners, in turn
} face;

typedef struct triangle {
    float corners[3][3];
    int surface;
} triangle;

// A leaf holds `count` items from `first` on. Any other node has a count of 0, and the children `first` and the next.
typedef struct node {
    float low[3], high[3];
    int first, count;
} node;

typedef struct material {
    float friction, static_friction; // negative where it has none
    float restitution;
} material;

// An item is a triangle's index, or -1 - a solid's. Planes have no bounds, so they stay out of the hierarchy.
typedef struct hierarchy {
    int root; // -1 for none
    int first_plane, plane_count;
} hierarchy;

enum { NODES, ITEMS, TRIANGLES, SOLIDS, POINTS, FACES, MATERIALS, FILTERS, SECTIONS };
enum { TOUCHABLE, UNTOUCHABLE, HIERARCHIES };

// The scene's surfaces are numbered from 1 to `surface_count`. The vehicle's colliders follow, then its rotors' discs,
// and each of those has a row of `filter_words` in FILTERS, with a bit set for each surface that it passes through.
typedef struct table {
    unsigned long long sections[SECTIONS]; // bytes from the table's start
    hierarchy hierarchies[HIERARCHIES];
    int surface_count, filter_words;
} table;

#define SECTION(scene, type, which) ((const type *)((const char *)(scene) + (scene)->sections[which]))
