// Walking a hierarchy's items, nearest first, for a ray or for a box.

typedef struct walker {
    const table *scene;
    int is_ray;
    vector origin;
    vector size; // a box's half extents, or the reciprocal of a ray's direction
    const node *leaf; // that holds the last item; null for a plane
    int item, end, depth;
    int stack[MOST_LEVELS];
} walker;

WALK void start_walk(walker *w, const table *scene, int which, int is_ray, vector origin, vector size) {
    const hierarchy *chosen = &scene->hierarchies[which];
    w->scene = scene, w->is_ray = is_ray, w->origin = origin, w->size = size;
    w->item = chosen->first_plane, w->end = chosen->first_plane + chosen->plane_count;
    w->leaf = 0;
    w->stack[0] = chosen->root;
    w->depth = chosen->root >= 0;
}

// How far along the ray it enters the node, or the square of the box's distance from it.
WALK double remoteness(const walker *w, const node *n) {
    vector low = minus(load(n->low), w->origin), high = minus(load(n->high), w->origin), size = w->size;
    if (!w->is_ray) {
        vector out = minus(vec(most(low.x, -high.x), most(low.y, -high.y), most(low.z, -high.z)), size);
        out = vec(most(0, out.x), most(0, out.y), most(0, out.z));
        return dot(out, out);
    }
    low = vec(low.x * size.x, low.y * size.y, low.z * size.z);
    high = vec(high.x * size.x, high.y * size.y, high.z * size.z);
    double in = most(0, most(least(low.x, high.x), most(least(low.y, high.y), least(low.z, high.z))));
    double out = least(most(low.x, high.x), least(most(low.y, high.y), most(low.z, high.z)));
    return in <= out ? in : 1e300;
}

// False when no item is left whose node is within `limit`, as a remoteness.
LARGE int next_item(walker *w, double limit, int *item) {
    const node *nodes = SECTION(w->scene, node, NODES);
    while (w->item == w->end) {
        if (!w->depth)
            return 0;
        const node *at = &nodes[w->stack[--w->depth]];
        double remote = remoteness(w, at);
        while (remote <= limit && !at->count) {
            double first = remoteness(w, &nodes[at->first]), second = remoteness(w, &nodes[at->first + 1]);
            // Branches, since a processor runs ahead through those, and would wait for a computed child.
            if (second < first) {
                if (first <= limit)
                    w->stack[w->depth++] = at->first;
                remote = second, at = &nodes[at->first + 1];
            } else {
                if (second <= limit)
                    w->stack[w->depth++] = at->first + 1;
                remote = first, at = &nodes[at->first];
            }
        }
        if (remote <= limit)
            w->leaf = at, w->item = at->first, w->end = at->first + at->count;
    }
    *item = SECTION(w->scene, int, ITEMS)[w->item++];
    return 1;
}

// The touchable items within `margin` of a shape's bounds. The shape is placed about `about`.
LARGE void start_walk_around(walker *w, const shape *s, vector about, double margin) {
    vector high = vec(extent(s, vec(1, 0, 0)), extent(s, vec(0, 1, 0)), extent(s, vec(0, 0, 1)));
    vector below = vec(extent(s, vec(-1, 0, 0)), extent(s, vec(0, -1, 0)), extent(s, vec(0, 0, -1)));
    start_walk(w, s->scene, TOUCHABLE, 0, stepped(about, minus(high, below), 0.5),
               stepped(vec(margin, margin, margin), plus(high, below), 0.5));
}

WALK int passes_through(const table *scene, int own, int surface) {
    if (!scene->filter_words)
        return 0;
    long long row = (long long)(own - scene->surface_count - 1) * scene->filter_words;
    return (int)(SECTION(scene, unsigned, FILTERS)[row + surface / 32] >> surface % 32 & 1);
}
