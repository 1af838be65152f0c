// How kernels ask, and how the searches answer.

// As in <nexus/obstacles.h>, which a GPU's text cannot include.
enum { RAY_DIRECTION = 3, RAY_RANGE = 6, NEAREST_RANGE = 3, NEAREST_SHAPES = 4, PLANE_POINT = 3, PLANE_HEIGHT = 6 };

// First come a limb's position and its low part, its rotation, its travel in a substep, and its turn in its own axes.
enum { ASKED_LOW = 3, ASKED_ROTATION = 6, ASKED_TRAVEL = 15, ASKED_TURN = 18, ASKED_MORE = 21 };

enum { CORNERS = 4, PATCH_POINTS = CORNERS + 1, SLOTS = 2 * PATCH_POINTS };

// A slot starts with its point. Its frictions lack a share of the ground's, which stands in for a missing material.
enum { SLOT_NORMAL = 3, SLOT_LEVEL = 6, SLOT_SURFACE, SLOT_FRICTION, SLOT_STATIC, SLOT_SHARE, SLOT_BOUNCE, SLOT_SIZE };

// Of touches: the limb's centre of mass, its solids, and each corner's handicap for a metre along each axis.
enum {
    TOUCHES_CENTRE = ASKED_MORE,
    TOUCHES_FIRST_SOLID = TOUCHES_CENTRE + 3,
    TOUCHES_SOLID_COUNT,
    TOUCHES_HANDICAPS,
    TOUCHES_ASKED = TOUCHES_HANDICAPS + 3 * CORNERS,
};
enum { FOUND_SLOTS = 3, TOUCHES_FOUND = FOUND_SLOTS + SLOTS * SLOT_SIZE };

// Of a strike: a rotor, and its disc's number.
enum { STRIKE_ARM = ASKED_MORE, STRIKE_AXIS = STRIKE_ARM + 3, STRIKE_RADIUS = STRIKE_AXIS + 3, STRIKE_DISC, STRIKE_ASKED };
