#include "render/trees.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Triangles that are copied into their group's own tree are traced faster than instances are.
enum { MAX_COPIED_TRIANGLES = 4 << 20 };
enum { PLAIN_PACKETS = 8, PLAIN_TRIANGLES = 4096 };
// Embree's leaves are twigs, which ours gather. Each of our nodes takes in at least three of its levels, if it must.
enum { WIDEST = 32, TWIG_SIZE = 4, TWIG_LEVELS = 2, LEVELS_A_NODE = 3 };
#define MAX_ROWS ((size_t)1 << (31 - KIND_BITS))

// Its geomID is a shape, and its primID a triangle of that, or WHOLE_SHAPE.
typedef struct RTCBuildPrimitive item;
#define WHOLE_SHAPE (~0U)

// A node of Embree's binary tree, or at height 0 a twig.
typedef struct branch {
    nx_bounds bounds;
    uint32_t size; // in items
    uint16_t height;
    bool has_shapes;
    union {
        const struct branch *children[2];
        const item *first;
    };
} branch;

typedef struct grower {
    const nx_visual *visual;
    nx_trees *trees;
    bool of_skin; // its triangles stay in their mesh's own coordinates
    nx_error *error;
} grower;

// ---- Items ----

static const nx_mesh *mesh_of(const nx_visual *visual, int shape) {
    return &visual->setting.model->visuals->skins[visual->shapes[shape].skin].mesh;
}

static void find_corner(const grower *g, int shape, size_t corner, float place[3]) {
    const nx_mesh *mesh = mesh_of(g->visual, shape);
    const float *point = mesh->points + 3 * (size_t)mesh->triangles[corner];
    for (int axis = 0; axis < 3; axis++) {
        const float *row = g->visual->shapes[shape].placement[axis];
        place[axis] = g->of_skin ? point[axis] : row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + row[3];
    }
}

static item item_of(const grower *g, int shape, unsigned face) {
    nx_bounds box = face == WHOLE_SHAPE ? g->visual->shapes[shape].bounds : nx_no_bounds();
    for (size_t i = 0; i < 3 && face != WHOLE_SHAPE; i++) {
        float place[3];
        find_corner(g, shape, 3 * (size_t)face + i, place);
        nx_add_point(&box, place);
    }
    return (item){box.low[0], box.low[1], box.low[2], (unsigned)shape, box.high[0], box.high[1], box.high[2], face};
}

// ---- Embree's part ----

static void *new_branch(RTCThreadLocalAllocator allocator, unsigned count, void *embree) {
    (void)count;
    return ((const nx_embree *)embree)->ThreadLocalAlloc(allocator, sizeof(branch), sizeof(void *));
}

static void set_children(void *node, void **children, unsigned count, void *embree) {
    (void)count, (void)embree;
    const branch *a = children[0], *b = children[1];
    branch *self = node;
    *self = (branch){a->bounds, a->size + b->size, (uint16_t)(1 + (a->height > b->height ? a : b)->height),
                     a->has_shapes || b->has_shapes, .children = {a, b}};
    nx_add_point(&self->bounds, b->bounds.low);
    nx_add_point(&self->bounds, b->bounds.high);
}

static void ignore_bounds(void *node, const struct RTCBounds **bounds, unsigned count, void *embree) {
    (void)node, (void)bounds, (void)count, (void)embree;
}

static branch twig_of(const item *first, size_t count) {
    branch made = {nx_no_bounds(), (uint32_t)count, .first = first};
    for (const item *each = first; each < first + count; each++) {
        nx_add_point(&made.bounds, (float[]){each->lower_x, each->lower_y, each->lower_z});
        nx_add_point(&made.bounds, (float[]){each->upper_x, each->upper_y, each->upper_z});
        made.has_shapes |= each->primID == WHOLE_SHAPE;
    }
    return made;
}

static void *new_twig(RTCThreadLocalAllocator allocator, const item *first, size_t count, void *embree) {
    branch *made = new_branch(allocator, 0, embree);
    *made = twig_of(first, count);
    return made;
}

// ---- Rows ----

void *nx_reserve_pages(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    (void)madvise(pages, size, MADV_HUGEPAGE);
    return pages;
}

static nx_status add_rows(const grower *g, float (*rows)[WIDEST], size_t count, int kind, int *child) {
    nx_trees *trees = g->trees;
    size_t row_size = trees->width * sizeof(float);
    if (trees->row_count + count > MAX_ROWS)
        return nx_fail(g->error, NX_UNSUPPORTED, "%s: its meshes have too many triangles; simplify or instance them",
                       g->visual->setting.model->scene.file);
    if ((trees->row_count + count) * row_size > trees->room) {
        void *moved = mremap(trees->rows, trees->room, 2 * trees->room, MREMAP_MAYMOVE);
        if (moved == MAP_FAILED)
            return nx_out_of_memory(g->error);
        trees->rows = moved, trees->room *= 2;
    }
    *child = (int)trees->row_count << KIND_BITS | kind;
    for (size_t i = 0; i < count; i++)
        memcpy(trees->rows + trees->row_count++ * trees->width, rows[i], row_size);
    return NX_OK;
}

static void fill_leaf(const grower *g, const branch *top, float (*rows)[WIDEST], size_t lane) {
    if (top->height) {
        fill_leaf(g, top->children[0], rows, lane);
        fill_leaf(g, top->children[1], rows, lane + top->children[0]->size);
        return;
    }
    for (const item *each = top->first; each < top->first + top->size; each++, lane++) {
        for (size_t i = 0; i < 3; i++) {
            float place[3];
            find_corner(g, (int)each->geomID, 3 * (size_t)each->primID + i, place);
            rows[i][lane] = place[0], rows[3 + i][lane] = place[1], rows[6 + i][lane] = place[2];
        }
        memcpy(&rows[9][lane], &each->geomID, sizeof(float));
        memcpy(&rows[10][lane], &each->primID, sizeof(float));
    }
}

static nx_status add_leaf(const grower *g, const branch *top, int *child) {
    if (top->has_shapes) {
        int shape = (int)top->first->geomID;
        *child = shape << KIND_BITS | (g->visual->shapes[shape].skin < 0 ? A_PRIMITIVE : AN_INSTANCE);
        return NX_OK;
    }
    float rows[LEAF_ROWS][WIDEST];
    memset(rows, 0xff, sizeof rows); // NaN
    fill_leaf(g, top, rows, 0);
    return add_rows(g, rows, LEAF_ROWS, A_LEAF, child);
}

static bool is_leaf(const branch *each, size_t width) { return each->size <= (each->has_shapes ? 1 : width); }

static branch half_of(const branch *whole, int which) {
    if (whole->height)
        return *whole->children[which];
    uint32_t half = whole->size / 2;
    return which ? twig_of(whole->first + half, whole->size - half) : twig_of(whole->first, half);
}

// The largest is opened first, unless one would outgrow a walk's trail.
static double urge_to_open(const branch *each, int depth) {
    if (each->height + TWIG_LEVELS > LEVELS_A_NODE * (TREE_DEPTH - 1 - depth))
        return 1e100 * (each->height + 1);
    const nx_bounds *box = &each->bounds;
    double x = box->high[0] - box->low[0], y = box->high[1] - box->low[1], z = box->high[2] - box->low[2];
    return x * y + y * z + z * x;
}

static size_t open_branches(branch *open, size_t width, int depth) {
    for (size_t count = 1;; count++) {
        branch *next = NULL;
        for (branch *each = open; each < open + count; each++)
            if (!is_leaf(each, width) && (!next || urge_to_open(each, depth) > urge_to_open(next, depth)))
                next = each;
        if (!next || count == width)
            return count;
        open[count] = half_of(next, 1);
        *next = half_of(next, 0);
    }
}

static int along_axis(const void *a, const void *b, void *axis) {
    const nx_bounds *first = a, *second = b;
    int i = *(const int *)axis;
    float lead = (first->low[i] + first->high[i]) - (second->low[i] + second->high[i]);
    return (lead > 0) - (lead < 0);
}

static nx_status add_node(const grower *g, const branch *top, int depth, int *made) {
    branch open[WIDEST] = {*top};
    size_t width = g->trees->width, count = open_branches(open, width, depth);
    int longest = 0;
    for (int i = 1; i < 3; i++)
        if (top->bounds.high[i] - top->bounds.low[i] > top->bounds.high[longest] - top->bounds.low[longest])
            longest = i;
    qsort_r(open, count, sizeof *open, along_axis, &longest);
    float rows[NODE_ROWS][WIDEST];
    for (size_t lane = 0; lane < width; lane++) {
        int child = NO_CHILD;
        if (lane < count)
            NX_TRY(is_leaf(&open[lane], width) ? add_leaf(g, &open[lane], &child)
                                               : add_node(g, &open[lane], depth + 1, &child));
        for (size_t axis = 0; axis < 3; axis++) {
            rows[axis][lane] = lane < count ? open[lane].bounds.low[axis] : 1e30f;
            rows[3 + axis][lane] = lane < count ? open[lane].bounds.high[axis] : -1e30f;
        }
        memcpy(&rows[6][lane], &child, sizeof child);
    }
    return add_rows(g, rows, NODE_ROWS, longest, made);
}

// ---- The trees of a scene ----

static nx_status grow(const grower *g, item *items, size_t count, int *root) {
    const nx_embree *embree = &g->visual->embree;
    struct RTCBuildArguments asked = rtcDefaultBuildArguments();
    asked.maxDepth = LEVELS_A_NODE * TREE_DEPTH - TWIG_LEVELS;
    asked.minLeafSize = asked.maxLeafSize = TWIG_SIZE;
    asked.bvh = embree->NewBVH(embree->device);
    asked.primitives = items, asked.primitiveCount = asked.primitiveArrayCapacity = count;
    asked.createNode = new_branch, asked.setNodeChildren = set_children, asked.setNodeBounds = ignore_bounds;
    asked.createLeaf = new_twig, asked.userPtr = (void *)embree;
    const branch *top = embree->BuildBVH(&asked);
    nx_status status = nx_embree_status(embree, g->visual->setting.model->scene.file, g->error);
    if (status == NX_OK)
        status = add_node(g, top, 0, root);
    embree->ReleaseBVH(asked.bvh);
    return status;
}

// Of `count` shapes, the first `opened` go in triangle by triangle.
static nx_status grow_tree(const grower *g, int first, int count, int opened, int *root) {
    size_t size = (size_t)(count - opened), filled = 0;
    for (int shape = first; shape < first + opened; shape++)
        size += mesh_of(g->visual, shape)->triangle_count;
    item *items = aligned_alloc(sizeof *items, size * sizeof *items);
    if (!items)
        return nx_out_of_memory(g->error);
    for (int shape = first; shape < first + opened; shape++)
        for (unsigned face = 0; face < mesh_of(g->visual, shape)->triangle_count; face++)
            items[filled++] = item_of(g, shape, face);
    for (int shape = first + opened; shape < first + count; shape++)
        items[filled++] = item_of(g, shape, WHOLE_SHAPE);
    nx_status status = grow(g, items, size, root);
    free(items);
    return status;
}

static size_t count_triangles(const nx_visual *visual, const group *own) {
    size_t triangles = 0;
    for (int shape = own->first; shape < own->first + own->mesh_count; shape++)
        triangles += mesh_of(visual, shape)->triangle_count;
    return triangles;
}

static nx_status grow_group(const nx_visual *visual, const group *own, nx_trees *trees, int *root, nx_error *error) {
    int copied = count_triangles(visual, own) <= MAX_COPIED_TRIANGLES ? own->mesh_count : 0;
    for (int shape = own->first + copied; shape < own->first + own->mesh_count; shape++) {
        int *of_skin = &trees->roots[visual->tables.group_count + 1 + visual->shapes[shape].skin];
        if (*of_skin == NO_CHILD)
            NX_TRY(grow_tree(&(grower){visual, trees, true, error}, shape, 1, 1, of_skin));
    }
    return grow_tree(&(grower){visual, trees, false, error}, own->first, own->count, copied, root);
}

static double radius_of(const nx_placed_shape *shape, const finish *own) {
    nx_dmat linear;
    for (int i = 0; i < 9; i++)
        linear.m[i / 3][i % 3] = shape->placement[i / 3][i % 3];
    double squares[3], corner = 0;
    nx_dmat_eigen(nx_dmat_mul(nx_dmat_transpose(linear), linear), squares);
    double stretch = sqrt(fmax(squares[0], fmax(squares[1], squares[2])));
    if (own->kind == KIND_BALL || own->kind == KIND_CAPSULE)
        return stretch + own->sizes[0] * nx_dvec_length(nx_dmat_column(linear, 2));
    for (int i = 0; i < 4; i++)
        corner = fmax(corner, nx_dvec_length(nx_dmat_apply(linear, (nx_dvec){i & 1 ? 1 : -1, i & 2 ? 1 : -1, 1})));
    return own->kind == KIND_FRUSTUM ? fmin(corner, M_SQRT2 * stretch) : corner;
}

// A plain scene has few shapes and fewer triangles. It gets a ball around each primitive, and a tree of its meshes.
static nx_status add_balls(const grower *g) {
    const group *own = &g->visual->tables.groups[0];
    int width = (int)g->trees->width, count = own->count - own->mesh_count, unused;
    if (!count || count > PLAIN_PACKETS * width || count_triangles(g->visual, own) > PLAIN_TRIANGLES)
        return NX_OK;
    for (int first = 0; first < count; first += width) {
        float rows[4][WIDEST];
        memset(rows, 0xff, sizeof rows); // NaN
        for (int lane = 0; lane < width && first + lane < count; lane++) {
            int index = own->first + own->mesh_count + first + lane;
            const nx_placed_shape *shape = &g->visual->shapes[index];
            float size = 0;
            for (int i = 0; i < 3; i++)
                size += fabsf(rows[i][lane] = shape->placement[i][3]);
            rows[3][lane] = (float)(radius_of(shape, &g->visual->tables.finishes[index]) * 1.0001 + 1e-5 + 3e-7 * size);
        }
        NX_TRY(add_rows(g, rows, 4, 0, &unused));
    }
    g->trees->ball_count = count;
    int *root = &g->trees->roots[g->visual->tables.group_count];
    return own->mesh_count ? grow_tree(g, own->first, own->mesh_count, own->mesh_count, root) : NX_OK;
}

tables nx_tables_with(const nx_visual *visual, const nx_trees *trees) {
    tables all = visual->tables;
    all.rows = trees->rows, all.roots = trees->roots, all.ball_count = trees->ball_count;
    return all;
}

nx_status nx_build_trees(const nx_visual *visual, size_t width, nx_trees *self, nx_error *error) {
    size_t groups = (size_t)visual->tables.group_count;
    *self = (nx_trees){width, .room = (size_t)2 << 20,
                       .root_count = groups + 1 + visual->setting.model->visuals->skin_count};
    if (!(self->rows = nx_reserve_pages(self->room)) || !(self->roots = malloc(self->root_count * sizeof(int))))
        return nx_out_of_memory(error);
    memset(self->roots, NO_CHILD, self->root_count * sizeof(int));
    NX_TRY(add_balls(&(grower){visual, self, false, error}));
    for (size_t i = 0; i < groups; i++)
        if (visual->tables.groups[i].count)
            NX_TRY(grow_group(visual, &visual->tables.groups[i], self, &self->roots[i], error));
    return NX_OK;
}

void nx_free_trees(void *trees) {
    nx_trees *self = trees;
    if (self->rows)
        munmap(self->rows, self->room);
    free(self->roots);
}
