// Choosing, from all the points at which a limb touches, the few that the solver has slots for.

enum { MOST_PATCHES = 4, RACES = PATCH_POINTS + CORNERS };
#define ALIKE 0.97 // the cosine between normals of one patch

typedef struct spot {
    vector point, normal; // the limb's point, at the substep's start
    double gap, urgency;  // m: at the start, and the least that the path would make of it
    int own, surface;
} spot;

// Of the spots that have much the same normal: the most urgent toward each corner of the limb, that of all, and those
// toward the sides between the corners.
typedef struct patch {
    spot spots[RACES];
    double scores[RACES];
} patch;

typedef struct patches {
    vector handicaps[RACES]; // world axes: what a metre that way adds to a spot's score
    int count;
    patch all[MOST_PATCHES];
} patches;

WALK double urgency_of(const patch *p) { return p->spots[CORNERS].urgency; }

// Null if there is no room for a spot so far off.
WALK patch *patch_for(patches *found, const spot *s, int *is_new) {
    patch *idlest = found->all;
    for (patch *each = found->all; each < found->all + found->count; each++) {
        if (dot(each->spots[CORNERS].normal, s->normal) > ALIKE)
            return each;
        idlest = urgency_of(each) > urgency_of(idlest) ? each : idlest;
    }
    *is_new = 1;
    if (found->count < MOST_PATCHES)
        return &found->all[found->count++];
    return s->urgency < urgency_of(idlest) ? idlest : 0;
}

// A point that wanders over a flat face is no `corner`, and can only be the most urgent of all.
LARGE void add_spot(patches *found, const spot *s, int corner) {
    int is_new = 0;
    patch *p = patch_for(found, s, &is_new);
    // On rough ground a corner may hang over a hollow, and must leave its slot to the bump nearby that bears it.
    double height = s->urgency + 200 * most(0, least(s->gap, s->urgency + SKIN));
    for (int k = 0; p && k < RACES; k++) {
        double score = height + dot(found->handicaps[k], s->point) + (corner || k == CORNERS ? 0 : 1e3);
        if (is_new || score < p->scores[k])
            p->spots[k] = *s, p->scores[k] = score;
    }
}

// Those that press come first, floors before walls, so that a limb at rest keeps its slots.
WALK double rank_of(const patch *p) {
    return urgency_of(p) < SKIN ? -2 - dot(p->spots[CORNERS].normal, vec(0.03, 0.07, 1)) : urgency_of(p);
}

// Five slots, as the ground fills them. The spare stays empty unless it is more urgent than every corner.
WALK void fill_slots(const patch *p, const spot **slots) {
    slots[CORNERS] = &p->spots[CORNERS];
    for (int k = 0; k < CORNERS; k++) {
        slots[k] = &p->spots[k];
        if (p->spots[k].urgency < urgency_of(p) + 1e-6)
            slots[CORNERS] = 0;
    }
}

// Several patches take turns at five slots. A patch's most urgent spot hops about at rest, so it only goes first when
// it is well ahead of the first corner.
WALK void share_slots(const patch *const *order, int count, const spot **slots) {
    int filled = 0;
    for (int turn = 0; turn < PATCH_POINTS * count && filled < PATCH_POINTS; turn++) {
        const patch *p = order[turn % count];
        int first = urgency_of(p) < p->spots[0].urgency - 5 * SKIN ? CORNERS : 0;
        const spot *s = &p->spots[(first + turn / count) % PATCH_POINTS];
        int is_new = 1;
        for (int i = 0; i < filled; i++)
            is_new &= length(minus(slots[i]->point, s->point)) > 1e-5 || dot(slots[i]->normal, s->normal) < ALIKE;
        if (is_new)
            slots[filled++] = s;
    }
}

// `slots` start null.
WALK void choose_spots(const patches *found, const spot **slots) {
    const patch *order[MOST_PATCHES];
    for (int i = 0; i < found->count; i++) {
        int at = i;
        for (; at > 0 && rank_of(&found->all[i]) < rank_of(order[at - 1]); at--)
            order[at] = order[at - 1];
        order[at] = &found->all[i];
    }
    int pressing = 0;
    while (pressing < found->count && urgency_of(order[pressing]) < SKIN)
        pressing++;
    if (found->count > 0)
        fill_slots(order[0], slots);
    if (pressing > 2) {
        share_slots(order + 1, found->count - 1, slots + PATCH_POINTS);
    } else if (pressing == 2) {
        fill_slots(order[1], slots + PATCH_POINTS);
    } else if (found->count > 0) {
        // A lone patch takes more slots: on rough ground, four points may not lie all round the weight.
        for (int k = PATCH_POINTS; k < RACES; k++)
            slots[k] = &order[0]->spots[k];
        slots[RACES] = found->count > 1 ? &order[1]->spots[CORNERS] : 0;
    }
}
