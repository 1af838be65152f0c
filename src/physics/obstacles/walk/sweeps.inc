// Where a limb's colliders meet the scene's on their path through a substep.

// Keeps the part of an outline that lies over a face, seen along a normal.
LARGE void clip(outline *subject, const outline *window, vector normal) {
    double side =
        dot(cross(minus(window->corners[1], window->corners[0]), minus(window->corners[2], window->corners[1])),
            normal) < 0
            ? -1
            : 1;
    for (int edge = 0; edge < window->count && subject->count; edge++) {
        vector from = window->corners[edge], kept[2 * MOST_FACE_CORNERS + 2];
        vector inward = scaled(cross(normal, minus(window->corners[(edge + 1) % window->count], from)), side);
        int count = 0;
        for (int i = 0; i < subject->count && count < 2 * MOST_FACE_CORNERS; i++) {
            vector a = subject->corners[i], b = subject->corners[(i + 1) % subject->count];
            double here = dot(inward, minus(a, from)), there = dot(inward, minus(b, from));
            if (here >= 0)
                kept[count++] = a;
            if ((here >= 0) != (there >= 0) && (subject->count > 2 || i == 0))
                kept[count++] = stepped(a, minus(b, a), here / (here - there));
        }
        for (subject->count = 0; subject->count < count; subject->count++)
            subject->corners[subject->count] = kept[subject->count];
    }
}

// One of the limb's colliders against one of the scene's.
typedef struct pairing {
    patches *found;
    const path *way;
    shape mover, still; // the first as it is at `time`
    double time;
    int meets;
    vector normal, pushes; // as the two lie at `time`, and for the solver
} pairing;

// `point` is the mover's, and `apart` its gap, both at the pairing's time.
LARGE void offer(const pairing *p, vector point, double apart, int corner) {
    vector start = turned(scaled(p->way->turn, -p->time), stepped(point, p->way->travel, -p->time));
    double size = apart + dot(p->pushes, minus(start, point));
    double rise = dot(p->pushes, plus(p->way->travel, cross(p->way->turn, start)));
    spot s = {start, p->pushes, size, size + least(rise, 0), p->mover.surface, p->still.surface};
    // What the path misses counts in case a blow turns the limb toward it, but it must not stop the limb as it is.
    if (p->meets || s.urgency > 0)
        add_spot(p->found, &s, corner);
}

// Offers the corners of where the two shapes' faces lie over each other, unless none is within `range`. Says if it did.
LARGE int offer_overlap(const pairing *p, double range) {
    outline own, other;
    outline_toward(&p->mover, scaled(p->normal, -1), &own);
    outline_toward(&p->still, p->normal, &other);
    int on_other = other.count > 2 && dot(other.normal, p->normal) > 0.3;
    if (!on_other && !(own.count > 2 && dot(own.normal, p->normal) < -0.3))
        return 0;
    outline *subject = on_other ? &own : &other;
    const outline *window = on_other ? &other : &own;
    vector rise = scaled(window->normal, 1 / fabs(dot(window->normal, p->normal)));
    clip(subject, window, p->normal);
    int within = 0;
    for (int i = 0; i < subject->count; i++)
        within |= dot(rise, minus(subject->corners[i], window->corners[0])) <= range;
    for (int i = 0; i < subject->count && within; i++) {
        double apart = dot(rise, minus(subject->corners[i], window->corners[0]));
        offer(p, stepped(subject->corners[i], p->normal, on_other ? 0 : apart), apart, 1);
    }
    return within;
}

#define STEP 1e-3 // m: the highest edge that a mover rides over

// The plane of one of the still shape's faces, and the mover's height over it.
typedef struct plane {
    vector normal;
    double level, height;
} plane;

WALK plane plane_under(const pairing *p, vector normal, vector point) {
    plane made = {normal, dot(normal, point), -extent(&p->mover, scaled(normal, -1)) - dot(normal, point)};
    return made;
}

// At an edge, a floor goes before a wall, and a wall that the mover slides along before one that would stop it.
WALK double ease_of(const pairing *p, plane flat) { return flat.normal.z + dot(flat.normal, unit(p->way->travel)) / 2; }

// The face that the mover is clearest of. For a round shape, its height is far below zero.
LARGE plane choose_plane(const pairing *p) {
    const shape *still = &p->still;
    if (still->kind == TRIANGLE) {
        // A thin mover may have sunk through, so the side that it is on is judged nearer the limb's centre.
        vector normal = triangle_normal(still), inner = stepped(p->mover.origin, unit(p->mover.origin), -STEP);
        return plane_under(p, scaled(normal, dot(normal, minus(inner, still->origin)) < 0 ? -1 : 1), still->origin);
    }
    plane best = {{0, 0, 0}, 0, -1e30};
    matrix map = normal_map(still);
    for (int pass = 0; pass < 2 && (!pass || (best.height > -STEP && best.height < STEP)); pass++) {
        for (const face *flat = faces_of(still); flat < faces_of(still) + still->body->face_count; flat++) {
            plane each =
                plane_under(p, unit(times(&map, flat->normal)), placed(still, scaled(flat->normal, flat->offset)));
            int eases =
                each.height > -STEP && dot(each.normal, best.normal) < 0.75 && ease_of(p, each) > ease_of(p, best);
            if (pass ? eases : each.height > best.height)
                best = each;
        }
    }
    return best;
}

// Offers a rim's lowest point, which its octagon lacks, if that is over the still shape's face.
WALK void offer_rim(const pairing *p, double level) {
    outline rim, other;
    rim.count = 1;
    rim.corners[0] = outermost(&p->mover, scaled(p->normal, -1));
    outline_toward(&p->still, p->normal, &other);
    clip(&rim, &other, p->normal);
    if (rim.count)
        offer(p, rim.corners[0], dot(p->normal, rim.corners[0]) - level, 0);
}

// A mover that rolls touches a plane at its lowest points as it is now: any other would brake it. False for one that
// has a face down.
WALK int offer_rolling(const pairing *p, plane flat, vector near, double apart) {
    outline own;
    outline_toward(&p->mover, scaled(flat.normal, -1), &own);
    if (own.count > 2)
        return 0;
    vector line = minus(own.corners[1], own.corners[0]);
    double share = dot(line, line) > 0 ? dot(minus(near, own.corners[0]), line) / dot(line, line) : 0;
    vector point = stepped(own.corners[0], line, most(0, least(1, share)));
    offer(p, point, most(dot(flat.normal, point) - flat.level, least(apart, 0)), !offer_overlap(p, 1e30));
    return 1;
}

// Against an edge or something round, the normal turns with the mover. What keeps the two apart as they slide is the
// normal at the substep's end. Rolling about its own axis does not turn it.
WALK vector final_normal(const pairing *p) {
    vector turn = scaled(p->way->turn, 1 - p->time), axis = unit(edge_direction(&p->mover, 2));
    if (p->mover.kind == CAPSULE || p->mover.kind == FRUSTUM)
        turn = p->mover.body->half_height > 0 ? stepped(turn, axis, -dot(turn, axis)) : vec(0, 0, 0);
    return turned(turn, p->normal);
}

// A mover that is all but clear of the plane of a face takes that face's normal, even where it meets an edge. So it
// does not catch on a mesh's inner edges, or on the seam between two slabs.
WALK void touch_pair(pairing *p, double margin) {
    plane flat = choose_plane(p);
    if (flat.height > margin)
        return;
    p->normal = p->pushes = flat.normal, p->meets = 1;
    if (flat.height > -STEP && flat.height < SKIN && offer_overlap(p, SKIN)) {
        if (p->mover.kind == FRUSTUM || p->mover.kind == POLYTOPE)
            offer_rim(p, flat.level);
        return;
    }
    gap start = gap_between(&p->mover, &p->still), at = start;
    if (start.size > margin)
        return;
    pairing later = *p;
    later.time = time_of_meeting(&p->mover, p->way, &p->still, &at);
    p->meets = later.meets = later.time <= 1;
    if (!later.meets)
        later.time = 0, at = start;
    later.mover = moved(&p->mover, p->way, later.time);
    if (later.time > 0 && p->still.kind != TRIANGLE)
        flat = choose_plane(&later);
    if (flat.height > -STEP) {
        p->normal = p->pushes = later.normal = later.pushes = flat.normal;
        if (offer_rolling(p, flat, stepped(at.point, p->way->travel, -later.time), start.size))
            return;
        at.size = dot(flat.normal, at.point) - flat.level;
    } else {
        later.normal = at.normal;
        later.pushes = later.meets ? final_normal(&later) : at.normal;
    }
    offer(&later, at.point, at.size, !offer_overlap(&later, 1e30));
}

typedef struct limb {
    vector position;
    matrix rotation;
    path way;
} limb;

WALK limb read_limb(const float *asked) {
    const float *rows = asked + ASKED_ROTATION;
    matrix rotation = {load(rows), load(rows + 3), load(rows + 6)};
    limb made = {plus(load(asked), load(asked + ASKED_LOW)),
                 rotation,
                 {load(asked + ASKED_TRAVEL), times(&rotation, load(asked + ASKED_TURN))}};
    return made;
}

// A solid of the vehicle frame, about the limb's centre of mass and in world axes.
WALK shape carried(const table *scene, const solid *body, const limb *by, vector centre) {
    shape made = solid_shape(scene, body, centre);
    const matrix *turn = &by->rotation;
    matrix linear = {transposed_times(&body->linear, turn->x), transposed_times(&body->linear, turn->y),
                     transposed_times(&body->linear, turn->z)};
    made.linear = linear;
    made.origin = times(turn, made.origin);
    return made;
}

WALK void touch_scene(const shape *mover, const limb *by, patches *found) {
    double margin = 1.5 * (length(by->way.travel) + swing_of(mover, &by->way)) + 1e-3;
    double range = margin + length(mover->origin) + mover->body->reach;
    walker w;
    start_walk_around(&w, mover, by->position, margin);
    for (int item; next_item(&w, 0, &item);) {
        pairing p = {found, &by->way, *mover,    item_shape(mover->scene, item, by->position, range),
                     0,     0,        {0, 0, 0}, {0, 0, 0}};
        if (!passes_through(mover->scene, mover->surface, p.still.surface))
            touch_pair(&p, margin);
    }
}

WALK void store_materials(float *slot, material own, material other) {
    float weight = own.friction < 0 ? 1.0F : 0.5F;
    if (own.friction >= 0)
        slot[SLOT_FRICTION] = own.friction / 2, slot[SLOT_STATIC] = own.static_friction / 2;
    if (other.friction >= 0)
        slot[SLOT_FRICTION] += weight * other.friction, slot[SLOT_STATIC] += weight * other.static_friction;
    else
        slot[SLOT_SHARE] = weight;
    slot[SLOT_BOUNCE] = (own.restitution + other.restitution) / 2;
}

// Found: the position as asked, then the slots, each with a point of the vehicle frame and a plane about that position.
LARGE void search_touches(const void *bytes, const float *asked, float *found) {
    const table *scene = (const table *)bytes;
    vector centre = load(asked + TOUCHES_CENTRE);
    const solid *pieces = SECTION(scene, solid, SOLIDS) + (int)asked[TOUCHES_FIRST_SOLID];
    limb by = read_limb(asked);
    patches touched;
    touched.count = 0;
    for (int k = 0; k < PATCH_POINTS; k++)
        touched.handicaps[k] = k < CORNERS ? times(&by.rotation, load(&asked[TOUCHES_HANDICAPS + 3 * k])) : vec(0, 0, 0);
    for (int k = 0; k < CORNERS; k++)
        touched.handicaps[PATCH_POINTS + k] = plus(touched.handicaps[k / 2], touched.handicaps[2 + k % 2]);
    for (int i = 0; i < (int)asked[TOUCHES_SOLID_COUNT]; i++) {
        shape mover = carried(scene, &pieces[i], &by, centre);
        touch_scene(&mover, &by, &touched);
    }
    const spot *slots[SLOTS] = {0};
    choose_spots(&touched, slots);
    store(found, load(asked));
    for (int k = 0; k < SLOTS; k++) {
        const spot *s = slots[k];
        float *slot = &found[FOUND_SLOTS + k * SLOT_SIZE];
        if (!s)
            continue;
        store(slot, plus(transposed_times(&by.rotation, s->point), centre));
        store(slot + SLOT_NORMAL, s->normal);
        slot[SLOT_LEVEL] = (float)(dot(s->normal, s->point) - s->gap);
        slot[SLOT_SURFACE] = (float)s->surface;
        store_materials(slot, SECTION(scene, material, MATERIALS)[s->own],
                        SECTION(scene, material, MATERIALS)[s->surface]);
    }
}

// The first surface that a mover meets on its path, or 0. `soonest` comes as the latest time that counts.
WALK int first_met(const shape *mover, const limb *by, double *soonest) {
    double margin = length(by->way.travel) + swing_of(mover, &by->way) + SKIN;
    int surface = 0;
    walker w;
    start_walk_around(&w, mover, by->position, margin);
    for (int item; *soonest > 0 && next_item(&w, 0, &item);) {
        shape still = item_shape(mover->scene, item, by->position, margin + length(mover->origin) + mover->body->reach);
        if (passes_through(mover->scene, mover->surface, still.surface))
            continue;
        gap at = gap_between(mover, &still);
        double time = time_of_meeting(mover, &by->way, &still, &at);
        if (time <= *soonest)
            *soonest = time, surface = still.surface;
    }
    return surface;
}

// Found: the surface that it strikes, or 0.
LARGE void search_strike(const void *bytes, const float *asked, float *found) {
    double radius = asked[STRIKE_RADIUS];
    vector z = load(asked + STRIKE_AXIS), x = unit(cross(z, basis(fabs(z.x) > 0.6))), y = cross(z, x);
    matrix axes = {vec(x.x, y.x, z.x), vec(x.y, y.y, z.y), vec(x.z, y.z, z.z)};
    solid disc = {axes, {x, y, z}, load(asked + STRIKE_ARM), radius, 0, {radius, radius}, 0, FRUSTUM,
                  (int)asked[STRIKE_DISC], 0, 0, 0, 0};
    limb by = read_limb(asked);
    shape mover = carried((const table *)bytes, &disc, &by, vec(0, 0, 0));
    double soonest = 1;
    found[0] = (float)first_met(&mover, &by, &soonest);
}
