// Rays against boxes, balls, capsules, cylinders and cones, in closed form.

// Where a line is inside a convex solid; nowhere if enter > leave.
typedef struct span {
    real enter, leave;
    whole enter_face, leave_face;
} span;

SMALL span span_of(real enter, real leave, int face) {
    span made = {enter, leave, same(face), same(face)};
    return made;
}

SMALL span slab(real origin, real direction, real low, real high, int face) {
    real pace = inverted(direction), a = (low - origin) * pace, b = (high - origin) * pace;
    return span_of(least(a, b), most(a, b), face);
}

SMALL span overlap(span a, span b) {
    span both = {most(a.enter, b.enter), least(a.leave, b.leave),
                 pick_whole(b.enter > a.enter, b.enter_face, a.enter_face),
                 pick_whole(b.leave < a.leave, b.leave_face, a.leave_face)};
    return both;
}

SMALL span through_box(vec o, vec d, vec low, vec high) {
    return overlap(overlap(slab(o.z, d.z, low.z, high.z, 2), slab(o.y, d.y, low.y, high.y, 1)),
                   slab(o.x, d.x, low.x, high.x, 0));
}

// The unit ball. The cross product keeps its precision from afar, where b^2 - ac would not.
SMALL span through_ball(vec o, vec d) {
    vec moment = cross(o, d);
    real a = dot(d, d), room = a - dot(moment, moment), pace = 1.f / a;
    real middle = -dot(o, d) * pace, half = pick(room < 0.f, lit(-1e30f), root(most(room, lit(0))) * pace);
    return span_of(middle - half, middle + half, ROUND_FACE);
}

SMALL span through_capsule(vec o, vec d, real half_height) {
    span tube = through_ball(vec_of(o.x, o.y, lit(0)), vec_of(d.x, d.y, d.z * 1e-9f));
    real first = clamped(o.z + d.z * tube.enter, -half_height, half_height);
    real last = clamped(o.z + d.z * tube.leave, -half_height, half_height);
    real enter = through_ball(vec_of(o.x, o.y, o.z - first), d).enter;
    real leave = through_ball(vec_of(o.x, o.y, o.z - last), d).leave;
    return span_of(pick(absolute(first) < half_height, tube.enter, enter),
                   pick(absolute(last) < half_height, tube.leave, leave), ROUND_FACE);
}

// Its radius is middle + slope z.
SMALL span through_frustum(vec o, vec d, float middle, float slope) {
    real radius = middle + slope * o.z, growth = slope * d.z, tiny = 1e-12f * dot(d, d);
    real a = d.x * d.x + d.y * d.y - growth * growth, b = o.x * d.x + o.y * d.y - growth * radius;
    real c = o.x * o.x + o.y * o.y - radius * radius;
    a = pick(absolute(a) < tiny, tiny, a);
    real room = b * b - a * c, q = -b - with_sign(root(most(room, lit(0))), b);
    real one = q / a, other = c * inverted(q), low = least(one, other), high = most(one, other);
    // A line that is steeper than the side passes through both halves of the double cone.
    mask steep = a < 0.f, widens = growth > 0.f;
    real enter = pick(steep, pick(widens, high, -ENDLESS), pick(room < 0.f, ENDLESS, low));
    real leave = pick(steep, pick(widens, ENDLESS, low), high);
    return overlap(slab(o.z, d.z, lit(-1), lit(1), 2), span_of(enter, leave, ROUND_FACE));
}

SMALL vec own_direction(const form *shape, vec d) {
    return vec_of(dot(spread(shape->inverse), d), dot(spread(shape->inverse + 3), d),
                  dot(spread(shape->inverse + 6), d));
}

SMALL vec own_origin(const form *shape, const rays *cast) {
    float apart[3];
    for (int i = 0; i < 3; i++)
        apart[i] = (cast->anchor[i] - shape->offset[i]) - shape->offset_low[i];
    return own_direction(shape, plus(spread(apart), cast->origin));
}

// Returns the rays that it is the nearest for so far, and gives them their `t`, `shape` and `face`.
SMALL mask meet_primitive(const tables *scene, int shape, const rays *cast, mask active, hit *found) {
    const finish *own = scene->finishes + shape;
    vec o = own_origin(scene->forms + shape, cast), d = own_direction(scene->forms + shape, cast->direction);
    real shift = lit(0);
    span inside;
    if (own->kind == KIND_BOX) {
        inside = through_box(o, d, vec_of(lit(-1), lit(-1), lit(-1)), vec_of(lit(1), lit(1), lit(1)));
    } else if (own->kind == KIND_BALL) {
        inside = through_ball(o, d);
    } else if (own->kind == KIND_CAPSULE) {
        inside = through_capsule(o, d, lit(own->sizes[0]));
    } else {
        shift = -dot(o, d) / dot(d, d);
        inside = through_frustum(stepped(o, d, shift), d, own->sizes[0], own->sizes[1]);
    }
    mask outside = inside.enter + shift >= cast->near;
    real t = pick(outside, inside.enter, inside.leave) + shift;
    mask nearest = active & (inside.enter <= inside.leave) & (t >= cast->near) & (t < found->t);
    found->t = pick(nearest, t, found->t);
    found->shape = pick_whole(nearest, same(shape), found->shape);
    found->face = pick_whole(nearest, pick_whole(outside, inside.enter_face, inside.leave_face), found->face);
    return nearest;
}
