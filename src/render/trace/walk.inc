// A packet's walk through a tree. Lanes take turns at two jobs: a node's children against the frustum around all the
// rays, and then the rays against one child.

// The rays of a packet that run the same way along one axis, which is called z here. `s` is how far along z a point
// lies from the rearmost origin.
typedef struct stream {
    int x, y, z;
    int z_entry, z_exit; // rows of a node
    unsigned backward;   // a bit for each axis
    mask active;
    vec origin, pace; // pace is 1 / direction
    real slope_x, slope_y;
    real near; // endless for a ray that takes no part
    float z_sign, z_start;
    // For the low and high side of a box across x, then y: the first and last s at which the frustum is within it.
    float enter_scale[4], enter_shift[4], leave_scale[4], leave_shift[4];
    float wall_start[4], wall_slope[4];
} stream;

SMALL real along(vec v, int axis) { return axis == 0 ? v.x : axis == 1 ? v.y : v.z; }

// The frustum's wall `start + slope s` must not be under a box's side. `sign` turns the other walls into that case.
SMALL void set_wall(stream *self, int side, float sign, float start, float slope) {
    slope = fabsf(slope) < 1e-5f ? 1e-5f : slope + 1e-6f;
    start += 1e-6f + 3e-7f * fabsf(start);
    self->wall_start[side] = start, self->wall_slope[side] = slope;
    float pace = 1 / slope, shift = -start * pace;
    self->enter_scale[side] = slope > 0 ? sign * pace : 0;
    self->enter_shift[side] = slope > 0 ? shift : 0;
    self->leave_scale[side] = slope > 0 ? 0 : sign * pace;
    self->leave_shift[side] = slope > 0 ? 1e30f : shift;
}

SMALL void set_walls(stream *self, int side, real start, real slope, int first, int kinship) {
    UNROLLED
    for (int high = 0; high < 2; high++) {
        float sign = high ? -1 : 1;
        set_wall(self, side + high, sign,
                 kinship == SHARED_ORIGIN ? sign * one_lane(start, first) : -least_of(-sign * start, self->active),
                 kinship == PARALLEL ? sign * one_lane(slope, first) : -least_of(-sign * slope, self->active));
    }
}

// The first of the rays that are `left`, and those that go its way.
SMALL void start_stream(stream *self, vec origin, vec direction, const rays *cast, mask left) {
    int first = lowest_bit(lane_bits(left));
    float x = one_lane(direction.x, first), y = one_lane(direction.y, first), z = one_lane(direction.z, first);
    self->backward = (unsigned)(x < 0) | (unsigned)(y < 0) << 1 | (unsigned)(z < 0) << 2;
    self->z = fabsf(x) >= fabsf(y) && fabsf(x) >= fabsf(z) ? 0 : fabsf(y) >= fabsf(z) ? 1 : 2;
    self->x = self->z == 2 ? 0 : self->z + 1, self->y = self->z == 0 ? 2 : self->z - 1;
    origin = vec_of(along(origin, self->x), along(origin, self->y), along(origin, self->z));
    direction = vec_of(along(direction, self->x), along(direction, self->y), along(direction, self->z));
    bool backward = self->backward >> self->z & 1;
    self->z_sign = backward ? -1 : 1;
    self->z_entry = self->z + (backward ? 3 : 0), self->z_exit = self->z + (backward ? 0 : 3);
    real across = most(absolute(direction.x), absolute(direction.y));
    self->active = left & ((direction.z * self->z_sign > 0.4f * across) | (lane() == first));
    self->near = pick(self->active, cast->near, ENDLESS);
    self->origin = origin;
    self->pace = vec_of(inverted(direction.x), inverted(direction.y), 1.f / direction.z);
    self->slope_x = direction.x * self->pace.z, self->slope_y = direction.y * self->pace.z;
    real ahead = origin.z * self->z_sign;
    self->z_start = cast->kinship == SHARED_ORIGIN ? one_lane(ahead, first) : least_of(ahead, self->active);
    real lead = cast->kinship == SHARED_ORIGIN ? lit(0) : origin.z - self->z_start * self->z_sign;
    set_walls(self, 0, origin.x - self->slope_x * lead, self->slope_x * self->z_sign, first, cast->kinship);
    set_walls(self, 2, origin.y - self->slope_y * lead, self->slope_y * self->z_sign, first, cast->kinship);
}

// A bit for each child that the frustum meets.
SMALL unsigned children_in_view(const stream *self, const float *node) {
    const int rows[4] = {self->x, 3 + self->x, self->y, 3 + self->y};
    real enter[4], leave[4];
    UNROLLED
    for (int side = 0; side < 4; side++) {
        real place = load_reals(node + rows[side] * LANES);
        enter[side] = place * self->enter_scale[side] + self->enter_shift[side];
        leave[side] = place * self->leave_scale[side] + self->leave_shift[side];
    }
    real first = most(load_reals(node + self->z_entry * LANES) * self->z_sign - self->z_start, lit(0));
    real last = load_reals(node + self->z_exit * LANES) * self->z_sign - self->z_start;
    return bits_at_most(most(most(most(enter[0], enter[1]), most(enter[2], enter[3])), first),
                        least(least(least(leave[0], leave[1]), least(leave[2], leave[3])), last));
}

// A bit for each triangle that is neither behind the frustum nor wholly outside one of its walls.
SMALL unsigned triangles_in_view(const stream *self, const float *leaf) {
    real s[3], outside[4];
    UNROLLED
    for (int i = 0; i < 3; i++)
        s[i] = load_reals(leaf + (3 * self->z + i) * LANES) * self->z_sign - self->z_start;
    UNROLLED
    for (int side = 0; side < 4; side++) {
        real past[3];
        UNROLLED
        for (int i = 0; i < 3; i++) {
            real place = load_reals(leaf + (3 * (side < 2 ? self->x : self->y) + i) * LANES);
            past[i] = (side & 1 ? -place : place) - self->wall_slope[side] * s[i];
        }
        outside[side] = least(least(past[0], past[1]), past[2]) - self->wall_start[side];
    }
    return bits_at_most(most(most(outside[0], outside[1]), most(outside[2], outside[3])), lit(0)) &
           bits_at_most(lit(0), most(most(s[0], s[1]), s[2]));
}

SMALL bool meets_box(const stream *self, const float *box, real far) {
    real x0 = (box[self->x * LANES] - self->origin.x) * self->pace.x;
    real x1 = (box[(3 + self->x) * LANES] - self->origin.x) * self->pace.x;
    real y0 = (box[self->y * LANES] - self->origin.y) * self->pace.y;
    real y1 = (box[(3 + self->y) * LANES] - self->origin.y) * self->pace.y;
    real z0 = (box[self->z_entry * LANES] - self->origin.z) * self->pace.z;
    real z1 = (box[self->z_exit * LANES] - self->origin.z) * self->pace.z;
    real enter = most(most(least(x0, x1), least(y0, y1)), most(z0, self->near));
    return bits_at_most(enter, least(least(most(x0, x1), most(y0, y1)), least(z1, far)) * 1.000001f) != 0;
}

// The corners are sheared so that each ray runs along z. A corner lands in one place whichever triangle it is of, so no
// ray slips between two. There is no branch, since none could be predicted.
SMALL void meet_triangle(const stream *self, const float *triangle, int shape, hit *found) {
    real x[3], y[3], z[3];
    UNROLLED
    for (int i = 0; i < 3; i++) {
        z[i] = triangle[(3 * self->z + i) * LANES] - self->origin.z;
        x[i] = (triangle[(3 * self->x + i) * LANES] - self->origin.x) - self->slope_x * z[i];
        y[i] = (triangle[(3 * self->y + i) * LANES] - self->origin.y) - self->slope_y * z[i];
    }
    real a = x[1] * y[2] - y[1] * x[2], b = x[2] * y[0] - y[2] * x[0], c = x[0] * y[1] - y[0] * x[1];
    real share = 1.f / (a + b + c), u = b * share, v = c * share;
    real t = (z[0] + u * (z[1] - z[0]) + v * (z[2] - z[0])) * self->pace.z;
    // The next triangle waits for `found->t` alone, so that takes the shortest way.
    t = pick(least(least(u, v), a * share) > -1e-5f, pick(t >= self->near, t, ENDLESS), ENDLESS);
    mask nearest = t < found->t;
    found->t = least(t, found->t), found->u = pick(nearest, u, found->u), found->v = pick(nearest, v, found->v);
    found->shape = pick_whole(nearest, same(shape), found->shape);
    found->face = pick_whole(nearest, same(bits_of(triangle[10 * LANES])), found->face);
}

// A node that a stream has opened, and the children that it has yet to see.
typedef struct junction {
    int node;
    unsigned left;
} junction;

SMALL int kind_of(int child) { return child & ((1 << KIND_BITS) - 1); }
SMALL const float *row_at(const tables *scene, int child) { return scene->rows + (size_t)(child >> KIND_BITS) * LANES; }

SMALL junction open_node(const float *rows, const stream *self, int node) {
    junction made = {node, children_in_view(self, rows)};
    return made;
}

// Gives the next leaf or shape that some ray meets, or NO_CHILD. `trail` holds the `depth` junctions above the `last`.
SMALL int next_leaf(const tables *scene, const float *top, const stream *self, real far, junction *last,
                    junction *trail, int *depth) {
    for (;;) {
        if (!last->left) {
            if (!*depth)
                return NO_CHILD;
            *last = trail[--*depth];
        }
        int which = self->backward >> kind_of(last->node) & 1 ? highest_bit(last->left) : lowest_bit(last->left);
        last->left ^= 1U << which;
        const float *box = (last->node < 0 ? top : row_at(scene, last->node)) + which;
        int child = bits_of(box[6 * LANES]);
        if (!meets_box(self, box, far))
            continue;
        if (kind_of(child) >= A_LEAF)
            return child;
        trail[*depth] = *last;
        *depth += last->left != 0;
        *last = open_node(row_at(scene, child), self, child);
    }
}

// They are the `instance`'s, or with NO_SHAPE, each its own shape's.
SMALL void meet_leaf(const stream *self, const float *leaf, int instance, hit *found) {
    for (unsigned left = triangles_in_view(self, leaf); left; left &= left - 1) {
        const float *triangle = leaf + lowest_bit(left);
        meet_triangle(self, triangle, instance == NO_SHAPE ? bits_of(triangle[9 * LANES]) : instance, found);
    }
}

// Whether any ray goes on.
SMALL bool drop_finished(stream *self, const hit *found) {
    self->active &= found->shape == NO_SHAPE;
    self->near = pick(self->active, self->near, ENDLESS);
    return any(self->active);
}

// An instance, whose tree holds triangles alone.
LARGE hit walk_mesh(const tables *scene, int shape, const rays *cast, mask left, bool first_will_do, hit found) {
    const form *own = scene->forms + shape;
    vec origin = own_origin(own, cast), direction = own_direction(own, cast->direction);
    while (any(left)) {
        stream self;
        start_stream(&self, origin, direction, cast, left);
        left &= self.active == 0;
        int root_node = scene->roots[scene->group_count + 1 + scene->finishes[shape].skin];
        junction trail[TREE_DEPTH], last = open_node(row_at(scene, root_node), &self, root_node);
        for (int depth = 0, leaf; (leaf = next_leaf(scene, NULL, &self, found.t, &last, trail, &depth)) != NO_CHILD;) {
            meet_leaf(&self, row_at(scene, leaf), shape, &found);
            if (first_will_do && !drop_finished(&self, &found))
                break;
        }
    }
    return found;
}

// The backend's: a node that holds all of the tree that the stream can meet.
SMALL const float *take_shortcut(const tables *scene, int root_node, const stream *self, struct shortcut *near_by);

// Every ray's far end must be finite. `near_by` may be null.
SMALL hit walk_group(const tables *scene, int root_node, struct shortcut *near_by, const rays *cast, mask left,
                     bool first_will_do, hit found) {
    while (any(left)) {
        stream self;
        start_stream(&self, plus(spread(cast->anchor), cast->origin), cast->direction, cast, left);
        left &= self.active == 0;
        const float *top = near_by ? take_shortcut(scene, root_node, &self, near_by) : row_at(scene, root_node);
        // A shortcut's children are in order along z. Its junction is negative, as it has no row.
        junction trail[TREE_DEPTH + 1], last = open_node(top, &self, near_by ? self.z - (1 << KIND_BITS) : root_node);
        for (int depth = 0, leaf; (leaf = next_leaf(scene, top, &self, found.t, &last, trail, &depth)) != NO_CHILD;) {
            if (kind_of(leaf) == A_LEAF)
                meet_leaf(&self, row_at(scene, leaf), NO_SHAPE, &found);
            else if (kind_of(leaf) == A_PRIMITIVE)
                meet_primitive(scene, leaf >> KIND_BITS, cast, self.active, &found);
            else
                found = walk_mesh(scene, leaf >> KIND_BITS, cast, self.active, first_will_do, found);
            if (first_will_do && !drop_finished(&self, &found))
                break;
        }
    }
    return found;
}
