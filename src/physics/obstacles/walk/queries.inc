// The first surface along a ray, and the nearest to a point.

// The stretch of a ray that is inside a convex solid, with the normal where it enters: the solid's own coordinates.
typedef struct stretch {
    vector origin, direction;
    double in, out;
    vector normal;
} stretch;

WALK void cut_by_plane(stretch *s, vector normal, double offset) {
    double height = dot(normal, s->origin) - offset, rise = dot(normal, s->direction);
    if (rise < 0 && -height / rise > s->in)
        s->in = -height / rise, s->normal = normal;
    else if (rise > 0)
        s->out = least(s->out, -height / rise);
    else if (rise == 0 && height > 0)
        s->out = -1;
}

// Keeps what has x^2 + y^2 + round z^2 <= (radius + slope z)^2, about a point on the z axis: a ball, or a cone's side.
// For a cone, the stretch must be clear of its mirror image already.
LARGE void cut_by_quadric(stretch *s, double height, double round, double radius, double slope) {
    vector o = minus(s->origin, vec(0, 0, height)), d = s->direction;
    double r = radius + slope * o.z, growth = slope * d.z;
    double a = d.x * d.x + d.y * d.y + round * d.z * d.z - growth * growth;
    double b = o.x * d.x + o.y * d.y + round * o.z * d.z - r * growth;
    double c = o.x * o.x + o.y * o.y + round * o.z * o.z - r * r, square = b * b - a * c;
    if (square < 0 || (a == 0 && b == 0)) {
        s->out = c > 0 ? -1 : s->out;
        return;
    }
    double q = b > 0 ? -b - sqrt(square) : -b + sqrt(square);
    double one = q != 0 ? c / q : 0, other = a != 0 ? q / a : q > 0 ? 1e300 : -1e300;
    double in = b > 0 ? other : one, out = b > 0 ? one : other;
    if (a < 0 && growth > 0)
        out = 1e300;
    else if (a < 0)
        in = -1e300;
    s->out = least(s->out, out);
    if (in > s->in) {
        vector at = stepped(o, d, in);
        s->in = in, s->normal = vec(at.x, at.y, round * at.z - slope * (radius + slope * at.z));
    }
}

WALK void cut_by_round(stretch *s, const solid *body) {
    stretch whole = *s;
    double half = body->half_height, low = body->radii[0], high = body->radii[1];
    cut_by_plane(s, vec(0, 0, 1), half);
    cut_by_plane(s, vec(0, 0, -1), half);
    cut_by_quadric(s, 0, 0, (low + high) / 2, half > 0 ? (high - low) / (2 * half) : 0);
    for (int end = 0; end < 2 && body->kind == CAPSULE; end++) {
        stretch cap = whole;
        cut_by_quadric(&cap, end ? half : -half, 1, low, 0);
        if (cap.in <= cap.out && (s->in > s->out || cap.in <= s->in))
            *s = cap;
    }
}

// `nearest` holds the distance so far, and gets a normal that faces the ray. Inside a solid the distance is 0.
WALK int hits_solid(const table *scene, const solid *body, vector origin, vector direction, gap *nearest) {
    stretch s = {times(&body->inverse, minus(origin, body->origin)), times(&body->inverse, direction), 0, nearest->size,
                 vec(0, 0, 0)};
    const face *faces = SECTION(scene, face, FACES) + body->first_face;
    if (body->kind == PLANE)
        cut_by_plane(&s, basis(2), 0);
    else if (body->kind == CAPSULE || body->kind == FRUSTUM)
        cut_by_round(&s, body);
    else
        for (int i = 0; i < body->face_count; i++)
            cut_by_plane(&s, faces[i].normal, faces[i].offset);
    if (!(s.in <= s.out && s.out > 0))
        return 0;
    vector normal = unit(transposed_times(&body->inverse, s.normal));
    nearest->size = s.in;
    nearest->normal = dot(normal, direction) < 0 ? normal : scaled(direction, -1);
    return 1;
}

// The triangle is placed about the ray's origin. Its edges are a hair wider than true, so that a mesh has no cracks.
WALK int hits_triangle(const shape *s, vector direction, gap *nearest) {
    const double hair = 1e-9;
    vector a = s->linear.x, u = minus(s->linear.y, a), v = minus(s->linear.z, a), normal = cross(u, v);
    double facing = dot(normal, direction);
    if (facing == 0)
        return 0;
    vector around = cross(a, direction);
    double first = dot(v, around) / facing, second = -dot(u, around) / facing, distance = dot(normal, a) / facing;
    if (!(first > -hair && second > -hair && first + second < 1 + hair && distance >= 0 && distance < nearest->size))
        return 0;
    nearest->size = distance;
    nearest->normal = scaled(unit(normal), facing < 0 ? 1 : -1);
    return 1;
}

WALK double reciprocal(double a) { return fabs(a) > 1e-30 ? 1 / a : 1e30; }

WALK void start_ray(walker *w, const table *scene, vector origin, vector direction) {
    start_walk(w, scene, TOUCHABLE, 1, origin,
               vec(reciprocal(direction.x), reciprocal(direction.y), reciprocal(direction.z)));
}

WALK int hits_item(const table *scene, int item, vector origin, vector direction, gap *nearest) {
    if (item < 0)
        return hits_solid(scene, &SECTION(scene, solid, SOLIDS)[-1 - item], origin, direction, nearest);
    shape flat = item_shape(scene, item, origin, 0);
    return hits_triangle(&flat, direction, nearest);
}

// Both queries find a plane: its normal (zero for none), the origin as asked, and that origin's height above it.
WALK void store_plane(float *found, const float *origin, vector normal, double height) {
    store(found, normal);
    store(found + PLANE_POINT, load(origin));
    found[PLANE_HEIGHT] = (float)height;
}

LARGE void search_ray(const void *bytes, const float *asked, float *found) {
    gap nearest = {least(asked[RAY_RANGE], 1e30), vec(0, 0, 0), vec(0, 0, 0)};
    vector origin = load(asked), direction = load(asked + RAY_DIRECTION);
    walker w;
    start_ray(&w, (const table *)bytes, origin, direction);
    for (int item; next_item(&w, nearest.size, &item);)
        if (hits_item(w.scene, item, origin, direction, &nearest))
            store_plane(found, asked, nearest.normal, -nearest.size * dot(nearest.normal, direction));
}

// The point nearest the origin, of a line that reaches both ways from `centre`.
WALK vector toward_origin(vector centre, vector half_edge) {
    double square = dot(half_edge, half_edge);
    return square > 0 ? stepped(centre, half_edge, most(-1, least(1, -dot(centre, half_edge) / square))) : centre;
}

WALK int is_right_angle(vector a, vector b) { return dot(a, b) * dot(a, b) <= 1e-20 * dot(a, a) * dot(b, b); }

// The point of a core that is nearest the origin, for a capsule, a ball, a box or a cylinder that is not sheared.
// Otherwise it is the origin itself, as it is from inside.
WALK vector nearest_of_plain(const shape *s) {
    vector x = edge_direction(s, 0), y = edge_direction(s, 1), z = edge_direction(s, 2);
    if (s->kind == CAPSULE && s->ball > 0)
        return toward_origin(s->origin, scaled(z, s->body->half_height));
    if (!(is_right_angle(x, y) && is_right_angle(y, z) && is_right_angle(z, x)))
        return vec(0, 0, 0);
    if (s->kind == BOX)
        return toward_origin(toward_origin(toward_origin(s->origin, x), y), z);
    if (s->kind != FRUSTUM || s->body->radii[0] != s->body->radii[1] || !is_right_angle(plus(x, y), minus(x, y)))
        return vec(0, 0, 0);
    vector across = stepped(scaled(x, dot(s->origin, x)), y, dot(s->origin, y));
    return toward_origin(toward_origin(s->origin, scaled(z, s->body->half_height)),
                         scaled(unit(across), s->body->radii[0] * length(x)));
}

// A planner asks this for each step of each rollout, and a closed form is several times quicker.
WALK gap gap_to_origin(const shape *s) {
    vector nearest = s->kind == TRIANGLE ? vec(0, 0, 0) : nearest_of_plain(s);
    double size = length(nearest);
    if (size > 1e-6) {
        gap found = {size - s->ball, scaled(nearest, -1 / size), vec(0, 0, 0)};
        return found;
    }
    shape point = point_shape(vec(0, 0, 0)), other = *s;
    return gap_between(&point, &other);
}

LARGE void search_nearest(const void *bytes, const float *asked, float *found) {
    const table *scene = (const table *)bytes;
    double distance = least(asked[NEAREST_RANGE], 1e30);
    for (int which = 0; which < (int)asked[NEAREST_SHAPES]; which++) {
        walker w;
        start_walk(&w, scene, which, 0, load(asked), vec(0, 0, 0));
        for (int item; next_item(&w, most(0, distance) * distance, &item);) {
            shape other = item_shape(scene, item, load(asked), 0);
            gap between = gap_to_origin(&other);
            if (between.size < distance) {
                distance = between.size;
                store_plane(found, asked, between.normal, distance);
            }
        }
    }
}

// Asked: a point. Found: a distance within which nothing can be touched. It need only be near the truth, so a leaf that
// is farther than it is wide counts as its box, and what could be but a little nearer is passed over.
LARGE void search_clearance(const void *bytes, const float *asked, float *found) {
    const double share = 0.95;
    shape point = point_shape(vec(0, 0, 0));
    double distance = 1e4;
    walker w;
    start_walk(&w, (const table *)bytes, TOUCHABLE, 0, load(asked), vec(0, 0, 0));
    for (int item; distance > 0 && next_item(&w, distance * distance * share * share, &item);) {
        vector size = w.leaf ? minus(load(w.leaf->high), load(w.leaf->low)) : vec(1e30, 0, 0);
        double remote = w.leaf ? remoteness(&w, w.leaf) : 0;
        if (dot(size, size) < remote) {
            distance = least(distance, sqrt(remote));
            w.item = w.end;
        } else {
            shape other = item_shape(w.scene, item, w.origin, 0);
            distance = least(distance, gap_between(&point, &other).size);
        }
    }
    found[0] = (float)(distance * share);
}
