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
SMALL vec unit(vec a) { return scaled(a, inverse_root(dot(a, a) + 1e-36f)); }
SMALL real clamped(real x, real low, real high) { return least(most(x, low), high); }
SMALL real with_sign(real size, real sign) { return pick(sign < 0.f, -size, size); }
SMALL real inverted(real x) { return 1.f / with_sign(most(absolute(x), lit(1e-20f)), x); }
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

enum { UNRELATED, SHARED_ORIGIN, PARALLEL };

// Origins are measured from `anchor`, so that they keep their precision far from the world's origin.
typedef struct rays {
    float anchor[3];
    vec origin, direction;
    real near;
    mask active;
    int kinship; // what they have in common
} rays;

typedef struct hit {
    real t, u, v; // t starts as the rays' far end
    whole shape, face;
} hit;

SMALL hit no_hit(real far) {
    hit made = {far, lit(0), lit(0), same(NO_SHAPE), same(0)};
    return made;
}

// One world's sensor and bodies. For a lidar, each ray lies `share` of the way from its `moment` to the next.
typedef struct eye {
    const job *shot;
    const placing *placings;
    size_t first_pixel;
    whole moment;
    real share;
    vec body_centre; // of a ball around each of the first LANES bodies, one a lane
    real body_radius;
    unsigned bodies_ahead;         // of those, the ones that are not wholly behind the lens
    struct shortcut *shortcuts[2]; // into the scene's tree, for rays from the lens and to the sun; or null
} eye;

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
    real w = a.w * keep + b.w * add, scale = inverse_root(dot(axis, axis) + w * w);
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

SMALL eye eye_of(const job *shot, size_t world) {
    size_t pixels = (size_t)shot->sight.width * (size_t)shot->sight.height;
    size_t placings = (size_t)shot->sight.moments * (size_t)shot->scene.group_count;
    eye made = {shot,        shot->placings + world * placings, world * pixels, same(0),
                lit(0),      vec_of(lit(0), lit(0), lit(0)),    lit(0),         ~0U,
                {NULL, NULL}};
    return made;
}

SMALL void find_bodies(eye *from) {
    const tables *scene = &from->shot->scene;
    whole index = pick_whole(lane() < scene->group_count - 1, lane() + 1, same(0));
    real words[10], around[10];
    UNROLLED
    for (int i = 0; i < 10; i++)
        words[i] = from_bits(gather((const int *)from->placings + i, index * 10));
    UNROLLED
    for (int i = 0; i < 10; i++)
        around[i] = from_bits(gather((const int *)scene->groups + i, index * (int)(sizeof(group) / sizeof(int))));
    pose body = pose_from(from, words);
    from->body_centre = plus(body.position, turned(&body, take(around)));
    from->body_radius = around[3];
    if (from->shot->sight.lens == LENS_FISHEYE)
        return;
    pose lens = pose_of(from, 0);
    vec forward = turned(&lens, vec_of(lit(0), lit(0), lit(1))), own = turned_back(&body, forward);
    vec low = times(own, take(around + 4)), high = times(own, take(around + 7));
    real front = dot(minus(body.position, lens.position), forward) + most(low.x, high.x) + most(low.y, high.y) +
                 most(low.z, high.z);
    from->bodies_ahead = lane_bits(front >= from->shot->sight.near);
}

// All of a packet's rays, if they share an origin or are parallel, lie within `width` of a cone.
typedef struct bundle {
    vec apex, axis;
    float cosine, sine, width;
} bundle;

SMALL vec lane_of(vec v, int which) {
    return vec_of(lit(one_lane(v.x, which)), lit(one_lane(v.y, which)), lit(one_lane(v.z, which)));
}

SMALL float least_of(real a, mask among) { return least_lane(pick(among, a, ENDLESS)); }

SMALL bundle bundle_of(const rays *cast) {
    enum { MIDDLE = LANES / 2 + PACKET_WIDTH / 2 };
    unsigned active = lane_bits(cast->active);
    int middle = active >> MIDDLE & 1 || !active ? MIDDLE : lowest_bit(active);
    bool parallel = cast->kinship == PARALLEL;
    bundle all = {parallel ? lane_of(cast->origin, middle) : cast->origin,
                  parallel ? cast->direction : lane_of(cast->direction, middle), 1, 0, 0};
    vec apart = parallel ? cross(minus(cast->origin, all.apex), all.axis) : minus(cast->direction, all.axis);
    float square = fmaxf(-least_of(-dot(apart, apart), cast->active), 0) * 1.0001f + 1e-12f;
    if (parallel)
        all.width = sqrtf(square);
    else
        all.cosine = 1 - square / 2, all.sine = sqrtf(fmaxf(square - square * square / 4, 0));
    return all;
}

// A bit for each lane's ball that a ray may meet.
SMALL unsigned balls_in_view(const bundle *all, vec centre, real radius) {
    vec to = minus(centre, all->apex);
    real ahead = dot(to, all->axis);
    vec aside = stepped(to, all->axis, -ahead);
    return bits_at_most(root(dot(aside, aside)) * all->cosine - ahead * all->sine,
                        radius + all->width + 1e-6f * absolute(ahead));
}
