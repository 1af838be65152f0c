// Rays that have little in common, such as a lidar's, go one by one through Embree's own walk.

typedef struct query {
    struct RTCRayQueryContext context;
    const tables *scene;
    const group *own;
    const rays *cast;
    int lane;
} query;

// Embree's copy of the ray has a rounded origin, so the exact one is used.
static void intersect(const struct RTCIntersectFunctionNArguments *given) {
    const query *asked = (const query *)given->context;
    struct RTCRayHit *one = (struct RTCRayHit *)given->rayhit;
    unsigned index = (unsigned)asked->own->mesh_count + given->primID;
    hit found = no_hit(lit(one->ray.tfar));
    if (!any(meet_primitive(asked->scene, asked->own->first + (int)index, asked->cast, lane() == asked->lane, &found)))
        return;
    one->ray.tfar = found.t[asked->lane];
    one->hit.u = one->hit.v = 0;
    one->hit.primID = (unsigned)found.face[asked->lane], one->hit.geomID = index;
    one->hit.instID[0] = RTC_INVALID_GEOMETRY_ID;
}

LARGE void ask_embree(const nx_cpu_job *self, int index, const rays *cast, mask active, hit *found) {
    query asked;
    asked.scene = &self->work.scene, asked.own = &asked.scene->groups[index], asked.cast = cast;
    rtcInitRayQueryContext(&asked.context);
    struct RTCIntersectArguments how;
    rtcInitIntersectArguments(&how);
    how.context = &asked.context, how.intersect = intersect;
    vec o = plus(spread(cast->anchor), cast->origin), d = cast->direction;
    for (unsigned left = lane_bits(active & (dot(o, o) + dot(d, d) < 1e30f)); left; left &= left - 1) {
        int i = asked.lane = lowest_bit(left);
        struct RTCRay ray = {o.x[i], o.y[i], o.z[i], cast->near[i], d.x[i], d.y[i], d.z[i], 0, found->t[i], ~0U, 0, 0};
        struct RTCRayHit one;
        one.ray = ray;
        one.hit.geomID = one.hit.instID[0] = RTC_INVALID_GEOMETRY_ID;
        self->intersect(self->scenes[index], &one, &how);
        if (one.hit.geomID == RTC_INVALID_GEOMETRY_ID)
            continue;
        unsigned shape = one.hit.instID[0] == RTC_INVALID_GEOMETRY_ID ? one.hit.geomID : one.hit.instID[0];
        found->t[i] = one.ray.tfar, found->u[i] = one.hit.u, found->v[i] = one.hit.v;
        found->shape[i] = asked.own->first + (int)shape, found->face[i] = (int)one.hit.primID;
    }
}
