// The tracing code on the CPU, with Embree under it. Compiled once for each set of instructions.
#include "render/cpu.h"

#include <string.h>

// clang-format off
#include "render/lanes.inc"
#include "render/trace/vectors.inc"
#include "render/trace/primitives.inc"
// clang-format on

// RTCRayHit8 or RTCRayHit16.
typedef struct packet {
    vec origin;
    real near;
    vec direction;
    real time, far;
    whole mask, id, flags;
    vec normal;
    real u, v;
    whole face, geometry, instance, instance_part;
} packet;

typedef struct query {
    struct RTCRayQueryContext context;
    const tables *scene;
    const rays *cast;
    packet *traced;
    int first_shape, first_primitive;
    bool first_will_do;
    int lane; // where rays go one by one
} query;

// Embree's own copy of a ray has a rounded origin, so the exact one is used.
static mask meet_in_packet(const query *asked, unsigned primitive, mask valid) {
    packet *traced = asked->traced;
    int shape = asked->first_primitive + (int)primitive;
    hit found = {traced->far, .face = traced->face};
    mask nearest = meet_primitive(asked->scene, shape, asked->cast, valid, &found);
    traced->far = asked->first_will_do ? pick(nearest, -ENDLESS, traced->far) : found.t;
    traced->face = found.face;
    traced->geometry = pick_whole(nearest, same(shape - asked->first_shape), traced->geometry);
    traced->instance |= nearest;
    return nearest;
}

#ifdef NX_BACKEND_PORTABLE
#define DRAW_TILE nx_draw_tile_portable

static void meet_one(query *asked, unsigned primitive, struct RTCRay *ray, struct RTCHit *found) {
    asked->traced->far[asked->lane] = ray->tfar;
    if (!any(meet_in_packet(asked, primitive, lane() == asked->lane)))
        return;
    ray->tfar = asked->traced->far[asked->lane];
    if (found)
        *found = (struct RTCHit){.primID = (unsigned)asked->traced->face[asked->lane],
                                 .geomID = (unsigned)asked->traced->geometry[asked->lane],
                                 .instID = {RTC_INVALID_GEOMETRY_ID}};
}

static void intersect(const struct RTCIntersectFunctionNArguments *given) {
    struct RTCRayHit *own = (struct RTCRayHit *)given->rayhit;
    meet_one((query *)given->context, given->primID, &own->ray, &own->hit);
}

static void occlude(const struct RTCOccludedFunctionNArguments *given) {
    meet_one((query *)given->context, given->primID, (struct RTCRay *)given->ray, NULL);
}

static void trace(const nx_embree *embree, RTCScene scene, mask valid, query *asked,
                  struct RTCIntersectArguments *nearest, struct RTCOccludedArguments *first) {
    enum { WORDS = sizeof(packet) / sizeof(real) };
    for (unsigned left = lane_bits(valid); left; left &= left - 1) {
        union {
            struct RTCRayHit both;
            int words[WORDS];
        } one;
        char *column = (char *)asked->traced + sizeof(int) * (size_t)(asked->lane = lowest_bit(left));
        for (size_t i = 0; i < WORDS; i++)
            memcpy(&one.words[i], column + i * sizeof(real), sizeof(int));
        if (asked->first_will_do)
            embree->Occluded1(scene, &one.both.ray, first);
        else
            embree->Intersect1(scene, &one.both, nearest);
        for (size_t i = 0; i < WORDS; i++)
            memcpy(column + i * sizeof(real), &one.words[i], sizeof(int));
    }
}

#else
#ifdef NX_BACKEND_AVX512
#define DRAW_TILE nx_draw_tile_avx512
#define WIDE(name) name##16
#else
#define DRAW_TILE nx_draw_tile_avx2
#define WIDE(name) name##8
#endif
_Static_assert(sizeof(packet) >= sizeof(struct WIDE(RTCRayHit)), "Embree is built for one level of instances");

static void intersect(const struct RTCIntersectFunctionNArguments *given) {
    meet_in_packet((const query *)given->context, given->primID, load_row(given->valid));
}

static void occlude(const struct RTCOccludedFunctionNArguments *given) {
    meet_in_packet((const query *)given->context, given->primID, load_row(given->valid));
}

SMALL void trace(const nx_embree *embree, RTCScene scene, mask valid, query *asked,
                 struct RTCIntersectArguments *nearest, struct RTCOccludedArguments *first) {
    if (asked->first_will_do)
        embree->WIDE(Occluded)((const int *)&valid, scene, (struct WIDE(RTCRay) *)asked->traced, first);
    else
        embree->WIDE(Intersect)((const int *)&valid, scene, (struct WIDE(RTCRayHit) *)asked->traced, nearest);
}
#endif

// Embree culls for itself.
typedef char bundle;
SMALL bundle bundle_of(const eye *from, const rays *cast, bool parallel) { return (void)from, (void)cast, parallel; }
SMALL unsigned near_groups(const eye *from, const bundle *all, int first) {
    int count = from->shot->scene.group_count - first;
    return (void)all, count < 32 ? (1U << count) - 1 : ~0U;
}

LARGE void meet_group(const eye *from, int index, const rays *cast, const bundle *all, bool first_will_do, hit *found) {
    (void)all;
    const nx_visual *visual = ((const nx_cpu_job *)from->shot)->visual;
    const group *own = &visual->tables.groups[index];
    mask valid = first_will_do ? cast->active & (found->shape == NO_SHAPE) : cast->active;
    if (!own->count || !any(valid))
        return;
    packet traced;
    traced.origin = plus(spread(cast->anchor), cast->origin), traced.direction = cast->direction;
    traced.near = cast->near, traced.far = found->t, traced.time = lit(0);
    traced.id = traced.flags = same(0);
    traced.mask = traced.geometry = traced.instance = same(-1);
    query asked = {.scene = &visual->tables, cast, &traced, own->first, own->first + own->mesh_count, first_will_do, 0};
    rtcInitRayQueryContext(&asked.context);
    enum RTCRayQueryFlags flags =
        from->shot->sight.lens == LENS_LIDAR ? RTC_RAY_QUERY_FLAG_INCOHERENT : RTC_RAY_QUERY_FLAG_COHERENT;
    struct RTCIntersectArguments nearest = {flags, RTC_FEATURE_FLAG_ALL, &asked.context, .intersect = intersect};
    struct RTCOccludedArguments first = {flags, RTC_FEATURE_FLAG_ALL, &asked.context, .occluded = occlude};
    trace(&visual->embree, visual->cpu_scenes[index], valid, &asked, &nearest, &first);
    if (first_will_do) {
        found->shape = pick_whole(valid & (traced.far < 0.f), same(own->first), found->shape);
        return;
    }
    mask met = valid & (traced.geometry != -1);
    whole shape = own->first + pick_whole(traced.instance == -1, traced.geometry, traced.instance);
    *found = (hit){pick(met, traced.far, found->t), pick(met, traced.u, found->u), pick(met, traced.v, found->v),
                   pick_whole(met, shape, found->shape), pick_whole(met, traced.face, found->face)};
}

// clang-format off
#include "render/trace/casting.inc"
#include "render/trace/lens.inc"
#include "render/trace/textures.inc"
#include "render/trace/shading.inc"
#include "render/trace/frames.inc"
// clang-format on

static void smooth_tile(const eye *from, int left, int top, int right, int bottom) {
    int places[NX_TILE_WIDTH * NX_TILE_HEIGHT], count = 0;
    for (int column = left; column < right; column += LANES)
        for (int row = top; row < bottom; row++)
            for (unsigned edges = lane_bits(on_edges(from, column, row)); edges; edges &= edges - 1)
                places[count++] = column + lowest_bit(edges) + (row << 16);
    for (int done = 0; done < count; done += LANES / 4)
        draw_edges(from, places + done, count - done);
}

static void turn_grey(const eye *from) {
    const job *shot = from->shot;
    const float *kelvin = shot->kelvin + from->first_pixel;
    int pixels = shot->sight.width * shot->sight.height;
    float coldest = shot->coldest, hottest = shot->hottest;
    if (shot->coldest == shot->hottest) {
        coldest = hottest = kelvin[0];
        for (int i = 0; i < pixels; i++)
            coldest = kelvin[i] < coldest ? kelvin[i] : coldest, hottest = kelvin[i] > hottest ? kelvin[i] : hottest;
    }
    for (int i = 0; i < pixels; i++)
        shot->grey[from->first_pixel + (size_t)i] = grey_of(kelvin[i], coldest, hottest);
}

static int at_most(int a, int b) { return a < b ? a : b; }

void DRAW_TILE(const nx_cpu_job *self, nx_pass pass, size_t world, int column, int row) {
    const job *shot = &self->work;
    eye from = eye_of(shot, world);
    int right = at_most(column + NX_TILE_WIDTH, shot->sight.width),
        bottom = at_most(row + NX_TILE_HEIGHT, shot->sight.height);
    if (pass == NX_PASS_CENTRES)
        for (int x = column; x < right; x += PACKET_WIDTH)
            for (int y = row; y < bottom; y += LANES / PACKET_WIDTH)
                draw_centres(&from, x, y);
    else if (pass == NX_PASS_EDGES)
        smooth_tile(&from, column, row, right, bottom);
    else if (pass == NX_PASS_GREY)
        turn_grey(&from);
    else
        for (int ray = column; ray < at_most(column + NX_TILE_WIDTH * NX_TILE_HEIGHT, shot->sight.width); ray += LANES)
            draw_beams(shot, world, ray);
}
