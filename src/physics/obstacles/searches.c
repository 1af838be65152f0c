// The files of walk/ are compiled here for the CPU, and kept as text for a GPU.
#include "physics/obstacles/searches.h"

#include "physics/obstacles/table.h"
#include "physics/to_float.h"

// A GPU's compiler would inline everything, and take a minute over it, so LARGE functions stay whole.
#define WALK static inline
#define LARGE static
// clang-format off
#include "physics/obstacles/walk/questions.inc"
#include "physics/obstacles/walk/shapes.inc"
#include "physics/obstacles/walk/gaps.inc"
#include "physics/obstacles/walk/hierarchy.inc"
#include "physics/obstacles/walk/queries.inc"
#include "physics/obstacles/walk/patches.inc"
#include "physics/obstacles/walk/sweeps.inc"

#define TEXT(name) ".incbin \"physics/obstacles/walk/" name ".inc\"\n"
__asm__(".pushsection .rodata\n"
        "nx_walk_source:\n"
        ".ascii \"\\n#define WALK static __device__\\n#define LARGE static __device__ __attribute__((noinline))\\n\"\n"
        ".ascii \"namespace walk {\\n\"\n"
        TEXT("table") TEXT("questions") TEXT("shapes") TEXT("gaps") TEXT("hierarchy") TEXT("queries") TEXT("patches")
        TEXT("sweeps")
        ".asciz \"}\\n\"\n"
        ".popsection\n");
// clang-format on
extern const char nx_walk_source[] __attribute__((visibility("hidden")));

#define AGREE(slot) ((int)(slot) == (int)NX_##slot)
_Static_assert(AGREE(RAY_DIRECTION) && AGREE(RAY_RANGE) && AGREE(NEAREST_RANGE) && AGREE(NEAREST_SHAPES) &&
                   AGREE(PLANE_POINT) && AGREE(PLANE_HEIGHT),
               "the searches and the kernels agree");
_Static_assert((int)TOUCHES_FOUND <= (int)NX_MAX_SEARCH_VALUES, "all fit");

static vector vector_of(nx_dvec v) { return vec(v.x, v.y, v.z); }

static void bound_pieces(const table *scene, nx_pieces *pieces) {
    const solid *first = SECTION(scene, solid, SOLIDS) + pieces->first;
    vector centre = vec(0, 0, 0);
    double radius = 0;
    for (const solid *each = first; each < first + pieces->count; each++)
        centre = stepped(centre, each->origin, 1. / pieces->count);
    for (const solid *each = first; each < first + pieces->count; each++)
        radius = most(radius, length(minus(each->origin, centre)) + each->reach);
    store(pieces->centre, centre);
    pieces->radius = (float)radius;
}

nx_status nx_make_searches(const nx_scenery *scenery, nx_arena *arena, nx_searches *made, nx_error *error) {
    const table *scene = NULL;
    size_t size = 0;
    NX_TRY(nx_make_obstacle_table(scenery, arena, &scene, &size, error));
    const char **prims = NX_NEW(arena, const char *, scenery->surface_count + 1);
    if (!prims)
        return nx_out_of_memory(error);
    for (size_t i = 0; i < scenery->surface_count; i++)
        prims[i + 1] = scenery->colliders[i].prim->path;
#define OVER_THE_TABLE(function, asked, found)                                                                         \
    {function, "walk::" #function, nx_walk_source, scene, size, asked, found, 0}
    const hierarchy *touchable = &scene->hierarchies[TOUCHABLE];
    *made = (nx_searches){{scenery->ground, touchable->root >= 0 || touchable->plane_count, scenery->surface_count,
                           prims, OVER_THE_TABLE(search_ray, NX_RAY_VALUES, NX_PLANE_VALUES),
                           OVER_THE_TABLE(search_nearest, NX_NEAREST_VALUES, NX_PLANE_VALUES), made},
                          OVER_THE_TABLE(search_touches, TOUCHES_ASKED, TOUCHES_FOUND),
                          OVER_THE_TABLE(search_strike, STRIKE_ASKED, 1),
                          OVER_THE_TABLE(search_clearance, 3, 1),
                          .first_disc = (int)(scenery->surface_count + scenery->piece_count) + 1};
    made->standing_limbs = scenery->standing_limbs;
    for (size_t i = scenery->piece_count; i-- > 0;) {
        nx_pieces *of_limb = &made->pieces[scenery->colliders[scenery->surface_count + i].limb];
        of_limb->first = (int)i, of_limb->count++;
    }
    for (size_t i = 0; i < NX_MAX_LIMBS; i++)
        bound_pieces(scene, &made->pieces[i]);
    return NX_OK;
}

// Of the base's tree.
static int piece_count(const nx_searches *searches) {
    int count = 0;
    for (size_t i = 0; i < searches->standing_limbs; i++)
        count += searches->pieces[i].count;
    return count;
}

static bool stops_vehicle(const nx_searches *searches, int surface) {
    const table *scene = searches->touches.table;
    for (int own = scene->surface_count + 1; own < searches->first_disc; own++)
        if (!passes_through(scene, own, surface))
            return true;
    return false;
}

// The nearest item along a ray that the vehicle does not pass through. False for none.
static bool first_in_the_way(const nx_searches *searches, vector origin, vector direction, gap *nearest, shape *hit) {
    const table *scene = searches->touches.table;
    bool found = false;
    walker w;
    *nearest = (gap){.size = 1e30};
    start_ray(&w, scene, origin, direction);
    for (int item; next_item(&w, nearest->size, &item);) {
        shape each = item_shape(scene, item, origin, 0);
        if (stops_vehicle(searches, each.surface) && hits_item(scene, item, origin, direction, nearest))
            found = true, *hit = each;
    }
    return found;
}

// Pieces that lie apart could straddle a mesh and touch it nowhere, so each must see the first.
int nx_sweep_vehicle(const nx_searches *searches, nx_dvec from, nx_dquat attitude, nx_dvec travel, double *share) {
    const table *scene = searches->touches.table;
    nx_dmat turn = nx_dquat_matrix(attitude);
    limb by = {
        vector_of(from),
        {vector_of(nx_dvec_load(turn.m[0])), vector_of(nx_dvec_load(turn.m[1])), vector_of(nx_dvec_load(turn.m[2]))},
        {vector_of(travel), vec(0, 0, 0)}};
    vector hub = times(&by.rotation, SECTION(scene, solid, SOLIDS)->origin);
    int surface = 0;
    *share = 1;
    for (int i = 0; i < piece_count(searches); i++) {
        shape mover = carried(scene, &SECTION(scene, solid, SOLIDS)[i], &by, vec(0, 0, 0));
        vector spoke = minus(mover.origin, hub);
        gap nearest;
        shape hit;
        if (first_in_the_way(searches, plus(by.position, hub), unit(spoke), &nearest, &hit) &&
            nearest.size < length(spoke)) {
            *share = 0;
            return hit.surface;
        }
        int met = first_met(&mover, &by, share);
        surface = met ? met : surface;
    }
    return surface;
}

double nx_drop_from(const nx_searches *searches, nx_dvec point) {
    gap nearest;
    shape hit;
    return first_in_the_way(searches, vector_of(point), vec(0, 0, -1), &nearest, &hit) ? nearest.size : INFINITY;
}

// From inside a closed mesh, the backs of its triangles are all that can be seen, but for what else is in there.
int nx_surface_around(const nx_searches *searches, nx_dvec point) {
    int surface = 0, backs = 0;
    for (int i = 0; i < 6; i++) {
        vector direction = scaled(basis(i / 2), i % 2 ? 1 : -1);
        gap nearest;
        shape hit;
        if (!first_in_the_way(searches, vector_of(point), direction, &nearest, &hit))
            return 0;
        if (hit.kind != TRIANGLE && nearest.size == 0)
            return hit.surface;
        if (hit.kind == TRIANGLE && dot(triangle_normal(&hit), direction) > 0 && (!surface || surface == hit.surface))
            surface = hit.surface, backs++;
    }
    return backs >= 5 ? surface : 0;
}
