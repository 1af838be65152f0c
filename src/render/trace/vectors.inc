// The files of this folder are compiled for a packet of rays on the CPU's lanes, and for a warp of them on a GPU.
//
// A backend gives `real` and `whole`, which take C's operators, and a `mask`, which a comparison gives and which takes
// & and | alone. Control flow is the same for a whole packet: it depends on plain numbers, or on any().

#define ENDLESS from_bits(same(0x7f800000))

typedef struct vec {
    real x, y, z;
} vec;

SMALL vec vec_of(real x, real y, real z) {
    vec made = {x, y, z};
    return made;
}

SMALL vec spread(const float *v) { return vec_of(lit(v[0]), lit(v[1]), lit(v[2])); }
SMALL vec take(const real *v) { return vec_of(v[0], v[1], v[2]); }
SMALL vec plus(vec a, vec b) { return vec_of(a.x + b.x, a.y + b.y, a.z + b.z); }
SMALL vec minus(vec a, vec b) { return vec_of(a.x - b.x, a.y - b.y, a.z - b.z); }
SMALL vec times(vec a, vec b) { return vec_of(a.x * b.x, a.y * b.y, a.z * b.z); }
SMALL vec scaled(vec a, real s) { return vec_of(a.x * s, a.y * s, a.z * s); }
SMALL vec stepped(vec a, vec b, real s) { return vec_of(a.x + b.x * s, a.y + b.y * s, a.z + b.z * s); }
SMALL vec between(vec a, vec b, real share) { return stepped(a, minus(b, a), share); }
SMALL real dot(vec a, vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
SMALL vec cross(vec a, vec b) { return vec_of(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x); }
SMALL vec unit(vec a) { return scaled(a, 1.f / root(dot(a, a) + 1e-36f)); }
SMALL real clamped(real x, real low, real high) { return least(most(x, low), high); }
SMALL real with_sign(real size, real sign) { return pick(sign < 0.f, -size, size); }
SMALL real inverted(real x) { return 1.f / with_sign(most(absolute(x), lit(1e-20f)), x); }
SMALL whole pick_whole(mask m, whole yes, whole no) { return bits(pick(m, from_bits(yes), from_bits(no))); }
SMALL vec pick_vec(mask m, vec yes, vec no) {
    return vec_of(pick(m, yes.x, no.x), pick(m, yes.y, no.y), pick(m, yes.z, no.z));
}

// A 3 x 3 matrix, row by row, and its transpose.
SMALL vec applied(const real *m, vec v) { return vec_of(dot(take(m), v), dot(take(m + 3), v), dot(take(m + 6), v)); }
SMALL vec applied_back(const real *m, vec v) {
    return stepped(stepped(scaled(take(m), v.x), take(m + 3), v.y), take(m + 6), v.z);
}

// Its position is from the eye's anchor, and its rotation a unit quaternion.
typedef struct pose {
    vec position, axis;
    real w;
} pose;

SMALL vec turned_by(vec axis, real w, vec v) {
    vec twice = scaled(cross(axis, v), lit(2));
    return plus(stepped(v, twice, w), cross(axis, twice));
}

SMALL vec turned(const pose *by, vec v) { return turned_by(by->axis, by->w, v); }
SMALL vec turned_back(const pose *by, vec v) { return turned_by(by->axis, -by->w, v); }

// Origins are measured from `anchor`, so that they keep their precision far from the world's origin.
typedef struct rays {
    float anchor[3];
    vec origin, direction;
    real near;
    mask active;
} rays;

typedef struct hit {
    real t, u, v; // t starts as the rays' far end
    whole shape, face;
} hit;

// One world's sensor and bodies. For a lidar, each ray lies `share` of the way from its `moment` to the next.
typedef struct eye {
    const job *shot;
    const placing *placings;
    size_t first_pixel;
    whole moment;
    real share;
} eye;

SMALL eye eye_of(const job *shot, size_t world) {
    size_t pixels = (size_t)shot->sight.width * (size_t)shot->sight.height;
    size_t placings = (size_t)shot->sight.moments * (size_t)shot->scene.group_count;
    eye made = {shot, shot->placings + world * placings, world * pixels, same(0), lit(0)};
    return made;
}

SMALL pose pose_from(const eye *from, const real *words) {
    vec position = plus(minus(take(words), spread(from->placings->position)), take(words + 3));
    pose made = {position, take(words + 6), words[9]};
    return made;
}

LARGE pose pose_in_scan(const eye *from, int which) {
    int stride = 10 * from->shot->scene.group_count;
    const int *first = (const int *)(from->placings + which);
    real words[2][10];
    for (int next = 0; next < 2; next++)
        for (int i = 0; i < 10; i++)
            words[next][i] = from_bits(gather(first + i, (from->moment + next) * stride));
    pose a = pose_from(from, words[0]), b = pose_from(from, words[1]);
    real keep = 1.f - from->share, add = with_sign(from->share, dot(a.axis, b.axis) + a.w * b.w);
    vec axis = stepped(scaled(a.axis, keep), b.axis, add);
    real w = a.w * keep + b.w * add, scale = 1.f / root(dot(axis, axis) + w * w);
    pose made = {between(a.position, b.position, from->share), scaled(axis, scale), w * scale};
    return made;
}

// Of the sensor for 0, else of that group's body.
SMALL pose pose_of(const eye *from, int which) {
    if (from->shot->sight.moments > 1)
        return pose_in_scan(from, which);
    const placing *own = from->placings + which;
    vec position = plus(minus(spread(own->position), spread(from->placings->position)), spread(own->position_low));
    pose made = {position, spread(own->rotation), lit(own->rotation[3])};
    return made;
}
