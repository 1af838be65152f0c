// How kernels ask where a limb touches, and how the search answers.

// First come a limb's position and its low part, its rotation, its travel in a substep, and its turn in its own axes.
enum { ASKED_ROTATION = 6, ASKED_TRAVEL = 15, ASKED_TURN = 18, ASKED_MORE = 21 };

enum { CORNERS = 4, PATCH_POINTS = CORNERS + 1, SLOTS = 2 * PATCH_POINTS };

// A slot starts with its point. Its frictions lack a share of the ground's, which stands in for a missing material.
enum { SLOT_NORMAL = 3, SLOT_LEVEL = 6, SLOT_SURFACE, SLOT_FRICTION, SLOT_STATIC, SLOT_SHARE, SLOT_BOUNCE, SLOT_SIZE };

enum {
    TOUCHES_ASKED = ASKED_MORE + 5 + 3 * CORNERS,
    TOUCHES_FOUND = 3 + SLOTS * SLOT_SIZE,
    STRIKE_ASKED = ASKED_MORE + 8,
};
