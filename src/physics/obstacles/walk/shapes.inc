// Convex shapes, placed about a query's own origin, as their farthest points and their faces.

WALK vector vec(double x, double y, double z) {
    vector made = {x, y, z};
    return made;
}

WALK double least(double a, double b) { return a < b ? a : b; }
WALK double most(double a, double b) { return a > b ? a : b; }
WALK vector load(const float *v) { return vec(v[0], v[1], v[2]); }
WALK void store(float *to, vector v) { to[0] = (float)v.x, to[1] = (float)v.y, to[2] = (float)v.z; }
WALK vector plus(vector a, vector b) { return vec(a.x + b.x, a.y + b.y, a.z + b.z); }
WALK vector minus(vector a, vector b) { return vec(a.x - b.x, a.y - b.y, a.z - b.z); }
WALK vector scaled(vector a, double s) { return vec(a.x * s, a.y * s, a.z * s); }
WALK vector stepped(vector a, vector b, double s) { return plus(a, scaled(b, s)); }
WALK double dot(vector a, vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
WALK double length(vector a) { return sqrt(dot(a, a)); }
WALK vector unit(vector a) { return dot(a, a) > 0 ? scaled(a, 1 / length(a)) : a; }
WALK vector cross(vector a, vector b) {
    return vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}
WALK vector basis(int axis) { return vec(axis == 0, axis == 1, axis == 2); }
WALK vector times(const matrix *m, vector v) { return vec(dot(m->x, v), dot(m->y, v), dot(m->z, v)); }
WALK vector transposed_times(const matrix *m, vector v) {
    return stepped(stepped(scaled(m->x, v.x), m->y, v.y), m->z, v.z);
}

// A triangle has its corners as the rows of `linear`, and no solid.
typedef struct shape {
    const table *scene;
    const solid *body;
    int kind, surface;
    matrix linear;
    vector origin;
    double ball;
} shape;

WALK shape point_shape(vector at) {
    shape made = {0, 0, TRIANGLE, 0, {at, at, at}, at, 0};
    return made;
}

WALK shape solid_shape(const table *scene, const solid *body, vector about) {
    shape made = {scene, body, body->kind, body->surface, body->linear, minus(body->origin, about), body->ball};
    return made;
}

// Within `range` of `about`, a plane is no different from a large box.
LARGE shape item_shape(const table *scene, int item, vector about, double range) {
    if (item >= 0) {
        const triangle *flat = &SECTION(scene, triangle, TRIANGLES)[item];
        shape made = point_shape(minus(load(flat->corners[0]), about));
        made.linear.y = minus(load(flat->corners[1]), about);
        made.linear.z = minus(load(flat->corners[2]), about);
        made.surface = flat->surface;
        return made;
    }
    shape made = solid_shape(scene, &SECTION(scene, solid, SOLIDS)[-1 - item], about);
    if (made.kind == PLANE) {
        vector up = made.body->inverse.z;
        double level = dot(up, made.origin), half = 2 * (range + fabs(level)) + 1;
        matrix grown = {scaled(made.linear.x, half), scaled(made.linear.y, half), scaled(made.linear.z, half)};
        made.kind = BOX;
        made.linear = grown;
        made.origin = scaled(up, level - half);
    }
    return made;
}

WALK vector placed(const shape *s, vector own) { return plus(s->origin, times(&s->linear, own)); }

WALK vector triangle_normal(const shape *s) {
    return unit(cross(minus(s->linear.y, s->linear.x), minus(s->linear.z, s->linear.x)));
}

// The columns of a solid's placement, or a triangle's edges.
WALK vector edge_direction(const shape *s, int which) {
    if (s->kind != TRIANGLE)
        return times(&s->linear, basis(which));
    return minus(transposed_times(&s->linear, basis(which)), transposed_times(&s->linear, basis((which + 1) % 3)));
}

// What a normal of a solid's own coordinates becomes, up to its length.
WALK matrix normal_map(const shape *s) {
    const matrix *m = &s->linear;
    double side = dot(m->x, cross(m->y, m->z)) < 0 ? -1 : 1;
    matrix made = {scaled(cross(m->y, m->z), side), scaled(cross(m->z, m->x), side), scaled(cross(m->x, m->y), side)};
    return made;
}

// Of one end of a round solid, in its own coordinates.
WALK vector end_point(const shape *s, int end, vector way) {
    vector centre = vec(0, 0, end ? s->body->half_height : -s->body->half_height);
    if (s->kind == FRUSTUM)
        way.z = 0;
    return s->ball > 0 ? centre : stepped(centre, unit(way), s->body->radii[end]);
}

WALK vector farther(vector a, vector b, vector way) { return dot(b, way) > dot(a, way) ? b : a; }

// Of its core: the shape is that, grown by its `ball`.
LARGE vector farthest(const shape *s, vector direction) {
    if (s->kind == TRIANGLE)
        return farther(farther(s->linear.x, s->linear.y, direction), s->linear.z, direction);
    vector way = transposed_times(&s->linear, direction);
    if (s->kind == BOX)
        return placed(s, vec(way.x < 0 ? -1 : 1, way.y < 0 ? -1 : 1, way.z < 0 ? -1 : 1));
    if (s->kind != POLYTOPE)
        return placed(s, farther(end_point(s, 0, way), end_point(s, 1, way), way));
    const vector *points = SECTION(s->scene, vector, POINTS) + s->body->first_point;
    vector best = points[0];
    for (int i = 1; i < s->body->point_count; i++)
        best = farther(best, points[i], way);
    return placed(s, best);
}

// `direction` is a unit vector here, and from here on.
WALK vector outermost(const shape *s, vector direction) { return stepped(farthest(s, direction), direction, s->ball); }
WALK double extent(const shape *s, vector direction) { return dot(outermost(s, direction), direction); }

WALK const face *faces_of(const shape *s) { return SECTION(s->scene, face, FACES) + s->body->first_face; }

// A face, a line or a point of a shape's surface. Clipping adds corners.
typedef struct outline {
    vector normal; // of a face
    int count;
    vector corners[2 * MOST_FACE_CORNERS + 2];
} outline;

WALK void outline_face(const shape *s, const face *flat, outline *made) {
    matrix map = normal_map(s);
    made->normal = unit(times(&map, flat->normal));
    made->count = flat->point_count;
    for (int i = 0; i < flat->point_count; i++)
        made->corners[i] = placed(s, SECTION(s->scene, vector, POINTS)[flat->first_point + i]);
}

// A frustum's cap, as an octagon, if that lies flatter than its side. Else the line along its side.
WALK void outline_round(const shape *s, vector direction, outline *made) {
    vector way = transposed_times(&s->linear, direction);
    made->count = s->body->half_height > 0 ? 2 : 1;
    for (int end = 0; end < 2; end++)
        made->corners[end] = stepped(placed(s, end_point(s, end, way)), direction, s->ball);
    if (s->kind != FRUSTUM)
        return;
    matrix map = normal_map(s);
    int end = way.z > 0;
    made->normal = unit(times(&map, vec(0, 0, end ? 1 : -1)));
    double side = dot(unit(minus(made->corners[1], made->corners[0])), direction), cap = dot(made->normal, direction);
    if (s->body->radii[end] == 0 || (made->count == 2 && side * side < 1 - cap * cap))
        return;
    vector spoke = basis(0);
    for (made->count = 0; made->count < 8; made->count++) {
        made->corners[made->count] = placed(s, end_point(s, end, spoke));
        spoke = vec(spoke.x - spoke.y, spoke.x + spoke.y, 0);
    }
}

// What of a shape faces most nearly along a direction.
LARGE void outline_toward(const shape *s, vector direction, outline *made) {
    if (s->kind == TRIANGLE) {
        made->normal = triangle_normal(s);
        made->normal = scaled(made->normal, dot(made->normal, direction) < 0 ? -1 : 1);
        made->count = 3;
        made->corners[0] = s->linear.x, made->corners[1] = s->linear.y, made->corners[2] = s->linear.z;
    } else if (s->kind == CAPSULE || s->kind == FRUSTUM) {
        outline_round(s, direction, made);
    } else {
        matrix map = normal_map(s);
        const face *faces = faces_of(s), *best = faces;
        double closest = -2;
        for (int i = 0; i < s->body->face_count; i++) {
            double along = dot(unit(times(&map, faces[i].normal)), direction);
            if (along > closest)
                closest = along, best = &faces[i];
        }
        outline_face(s, best, made);
    }
}
