// The gap between two convex shapes, by the method of Gilbert, Johnson and Keerthi, and when a moving one closes it.

typedef struct gap {
    double size;   // m, negative where they overlap
    vector normal; // from the second toward the first
    vector point;  // of the first. The second's lies `size` back along the normal
} gap;

// Up to four differences between a point of the first shape and one of the second.
typedef struct simplex {
    int count;
    vector differences[4], points[4];
} simplex;

// Where the origin falls on the line or plane from `a` along `u` and `v`, as shares of those. False if outside.
WALK int project_origin(vector a, vector u, vector v, int on_line, double *shares) {
    vector normal = cross(u, v);
    double size = on_line ? dot(u, u) : dot(normal, normal);
    if (!(size > 0))
        return 0;
    shares[0] = (on_line ? -dot(a, u) : dot(cross(v, a), normal)) / size;
    shares[1] = on_line ? 0 : dot(cross(a, u), normal) / size;
    return shares[0] > 0 && (on_line || shares[1] > 0) && shares[0] + shares[1] < 1;
}

WALK int holds_origin(const simplex *s) {
    vector a = s->differences[3];
    vector u = minus(s->differences[0], a), v = minus(s->differences[1], a), w = minus(s->differences[2], a);
    double volume = -dot(u, cross(v, w));
    if (!(volume * volume > 1e-24 * dot(u, u) * dot(v, v) * dot(w, w)))
        return 0;
    double x = dot(a, cross(v, w)) / volume, y = dot(a, cross(w, u)) / volume, z = dot(a, cross(u, v)) / volume;
    return x >= 0 && y >= 0 && z >= 0 && x + y + z <= 1;
}

// Keeps the corner, edge or face that is nearest the origin, which has the newest corner. Gives the nearest difference.
WALK vector shrink_simplex(simplex *s, vector *point) {
    int newest = s->count - 1, kept[2] = {-1, -1};
    vector a = s->differences[newest], from = s->points[newest], nearest = a;
    *point = from;
    for (int i = 0; i < newest; i++) {
        for (int k = i; k < newest; k++) {
            vector u = minus(s->differences[i], a), v = minus(s->differences[k], a);
            double shares[2];
            if (!project_origin(a, u, v, i == k, shares))
                continue;
            vector at = stepped(stepped(a, u, shares[0]), v, shares[1]);
            if (!(dot(at, at) < dot(nearest, nearest)))
                continue;
            nearest = at, kept[0] = i, kept[1] = i == k ? -1 : k;
            *point = stepped(stepped(from, minus(s->points[i], from), shares[0]), minus(s->points[k], from), shares[1]);
        }
    }
    for (s->count = 0; s->count < 2 && kept[s->count] >= 0; s->count++)
        s->differences[s->count] = s->differences[kept[s->count]], s->points[s->count] = s->points[kept[s->count]];
    s->differences[s->count] = a;
    s->points[s->count++] = from;
    return nearest;
}

// Between their cores, with the first moved by `shift`. Its size is 0 where they overlap.
LARGE gap core_gap(const shape *a, const shape *b, vector shift) {
    const double precision = 1e-9, touching = 1e-6; // m
    simplex s;
    s.count = 0;
    vector nearest = minus(plus(a->origin, shift), b->origin);
    gap found = {1e30, basis(2), a->origin};
    for (int step = 0; step < 64 && s.count < 4; step++) {
        vector point = farthest(a, scaled(nearest, -1)), difference = minus(plus(point, shift), farthest(b, nearest));
        if (step && found.size - dot(found.normal, difference) < precision)
            break;
        s.differences[s.count] = difference;
        s.points[s.count++] = point;
        nearest = s.count == 4 && holds_origin(&s) ? vec(0, 0, 0) : shrink_simplex(&s, &point);
        double size = length(nearest);
        if (size < touching) {
            found.size = 0;
            break;
        }
        if (!(size < found.size))
            break;
        found.size = size, found.normal = scaled(nearest, 1 / size), found.point = point;
    }
    return found;
}

WALK double gap_along(const shape *a, const shape *b, vector normal) {
    return -extent(a, scaled(normal, -1)) - extent(b, normal);
}

LARGE void try_both_ways(const shape *a, const shape *b, vector direction, gap *best) {
    for (int side = -1; side <= 1 && dot(direction, direction) > 1e-40; side += 2) {
        vector normal = scaled(unit(direction), side);
        double size = gap_along(a, b, normal);
        if (size > best->size)
            best->size = size, best->normal = normal;
    }
}

LARGE void try_faces(const shape *a, const shape *b, const shape *owner, gap *best) {
    if (owner->kind == TRIANGLE)
        try_both_ways(a, b, triangle_normal(owner), best);
    matrix map = normal_map(owner);
    for (int i = 0; owner->kind != TRIANGLE && i < 3; i++)
        try_both_ways(a, b, times(&map, basis(i)), best);
    for (int i = 0; owner->kind == POLYTOPE && i < owner->body->face_count; i += 1 + owner->body->face_count / 64)
        try_both_ways(a, b, times(&map, faces_of(owner)[i].normal), best);
}

// The shortest way out. The best of some likely directions is a start: with the shapes drawn just apart along it,
// their nearest points give one that is no worse.
LARGE gap overlap(const shape *a, const shape *b) {
    const double apart = 1e-4; // m
    gap best = {-1e30, basis(2), a->origin};
    vector between = minus(a->origin, b->origin);
    try_faces(a, b, b, &best);
    try_faces(a, b, a, &best);
    try_both_ways(a, b, between, &best);
    try_both_ways(a, b, cross(cross(edge_direction(b, 2), between), edge_direction(b, 2)), &best);
    for (int i = 0; i < 9; i++)
        try_both_ways(a, b, cross(edge_direction(a, i / 3), edge_direction(b, i % 3)), &best);
    for (int step = 0; step < 12; step++) {
        gap drawn = core_gap(a, b, scaled(best.normal, apart - best.size - a->ball - b->ball));
        double size = gap_along(a, b, drawn.normal), gain = size - best.size;
        best.point = stepped(drawn.point, drawn.normal, -a->ball);
        if (!(gain > 1e-8))
            break;
        best.size = size, best.normal = drawn.normal;
    }
    return best;
}

LARGE gap gap_between(const shape *a, const shape *b) {
    gap found = core_gap(a, b, vec(0, 0, 0));
    if (found.size == 0)
        return overlap(a, b);
    found.size -= a->ball + b->ball;
    found.point = stepped(found.point, found.normal, -a->ball);
    return found;
}

// A limb's path through one substep, about its centre of mass at the start: world axes, m and rad.
typedef struct path {
    vector travel, turn;
} path;

// Cayley's form of a turn, with the first terms of the tangent of half the angle.
WALK vector turned(vector turn, vector v) {
    vector half = scaled(turn, 0.5 + dot(turn, turn) / 24), swing = cross(half, v);
    return stepped(v, plus(swing, cross(half, swing)), 2 / (1 + dot(half, half)));
}

// `time` runs from 0 to 1.
LARGE shape moved(const shape *s, const path *way, double time) {
    shape made = *s;
    vector turn = scaled(way->turn, time);
    vector x = turned(turn, edge_direction(s, 0)), y = turned(turn, edge_direction(s, 1));
    vector z = turned(turn, edge_direction(s, 2));
    matrix linear = {vec(x.x, y.x, z.x), vec(x.y, y.y, z.y), vec(x.z, y.z, z.z)};
    made.linear = linear;
    made.origin = stepped(turned(turn, s->origin), way->travel, time);
    return made;
}

// How far turning can take any point of a solid.
WALK double swing_of(const shape *s, const path *way) {
    return length(way->turn) * (length(s->origin) + s->body->reach);
}

#define SKIN 2e-4 // m: shapes as near as this have met

// The time at which a moving solid meets a still shape, or 2. `at` comes as their gap at the start, and leaves as the
// one then. Each step is one in which no point can cross the gap.
LARGE double time_of_meeting(const shape *mover, const path *way, const shape *still, gap *at) {
    double time = 0, swing = swing_of(mover, way);
    for (int step = 0; step < 200 && at->size > SKIN; step++) {
        double closing = swing - dot(way->travel, at->normal);
        if (!(closing * (1 - time) > at->size - SKIN / 2))
            return 2;
        time += (at->size - SKIN / 2) / closing;
        shape later = moved(mover, way, time);
        *at = gap_between(&later, still);
    }
    return time;
}
