// A hierarchy of boxes, split where the surface areas of the two sides say that a query will cost least.
#include "physics/obstacles/table.h"

#include <stdlib.h>

enum { BINS = 16, LEAF_ITEMS = 4, DEEPEST_CHOICE = MOST_LEVELS - 28 }; // below that depth it splits in halves

typedef struct builder {
    nx_bounded_item *items;
    node *nodes;
    int node_count;
} builder;

static const node EMPTY = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, 0, 0};

static inline void grow(node *box, const float *low, const float *high, int count) {
    for (int axis = 0; axis < 3; axis++) {
        box->low[axis] = low[axis] < box->low[axis] ? low[axis] : box->low[axis];
        box->high[axis] = high[axis] > box->high[axis] ? high[axis] : box->high[axis];
    }
    box->count += count;
}

static double cost_of(const node *box) {
    double x = box->high[0] - box->low[0], y = box->high[1] - box->low[1], z = box->high[2] - box->low[2];
    return box->count ? (x * y + y * z + z * x) * box->count : INFINITY;
}

typedef struct binning {
    int axis;
    double low, scale;
} binning;

static inline int bin_of(const binning *by, const nx_bounded_item *item) {
    int bin = (int)((item->low[by->axis] + item->high[by->axis] - by->low) * by->scale);
    return bin < BINS ? bin : BINS - 1;
}

// Bounds the items, and spreads bins along the axis on which their middles lie farthest apart.
static binning measure(const nx_bounded_item *items, int count, node *bounds) {
    node box = EMPTY, middles = EMPTY;
    for (const nx_bounded_item *each = items; each < items + count; each++) {
        float twice[3] = {each->low[0] + each->high[0], each->low[1] + each->high[1], each->low[2] + each->high[2]};
        grow(&box, each->low, each->high, 1);
        grow(&middles, twice, twice, 1);
    }
    *bounds = box;
    int axis = 0;
    for (int other = 1; other < 3; other++)
        if (middles.high[other] - middles.low[other] > middles.high[axis] - middles.low[axis])
            axis = other;
    double span = (double)middles.high[axis] - middles.low[axis];
    return (binning){axis, middles.low[axis], span > 0 ? BINS / span : 0};
}

// The first bin of the upper side.
static int cheapest_split(const binning *by, const nx_bounded_item *items, int count) {
    node bins[BINS], side = EMPTY;
    double upper_costs[BINS], cheapest = INFINITY;
    for (int i = 0; i < BINS; i++)
        bins[i] = EMPTY;
    for (const nx_bounded_item *each = items; each < items + count; each++)
        grow(&bins[bin_of(by, each)], each->low, each->high, 1);
    for (int i = BINS - 1; i > 0; i--)
        grow(&side, bins[i].low, bins[i].high, bins[i].count), upper_costs[i] = cost_of(&side);
    int split = BINS / 2;
    side = EMPTY;
    for (int i = 1; i < BINS; i++) {
        grow(&side, bins[i - 1].low, bins[i - 1].high, bins[i - 1].count);
        if (cost_of(&side) + upper_costs[i] < cheapest)
            cheapest = cost_of(&side) + upper_costs[i], split = i;
    }
    return split;
}

// Gives the number of items on the lower side, which come first.
static int partition(const binning *by, nx_bounded_item *items, int count) {
    int split = cheapest_split(by, items, count), lower = 0;
    for (int i = 0; i < count; i++) {
        nx_bounded_item item = items[i];
        if (bin_of(by, &item) < split)
            items[i] = items[lower], items[lower++] = item;
    }
    return lower;
}

static void split_node(builder *b, int index, int first, int count, int depth) {
    node *made = &b->nodes[index];
    binning by = measure(b->items + first, count, made);
    made->first = first;
    if (count <= LEAF_ITEMS)
        return;
    int lower = by.scale > 0 && depth < DEEPEST_CHOICE ? partition(&by, b->items + first, count) : count / 2;
    made->first = b->node_count, made->count = 0;
    b->node_count += 2;
    split_node(b, made->first, first, lower, depth + 1);
    split_node(b, made->first + 1, first + lower, count - lower, depth + 1);
}

bool nx_write_hierarchy(nx_table_writer *writer, nx_bounded_item *items, size_t count, int *root) {
    *root = count ? writer->counts[NODES] : -1;
    if (!count)
        return true;
    builder b = {items, calloc(2 * count, sizeof(node)), 1};
    if (!b.nodes)
        return false;
    split_node(&b, 0, 0, (int)count, 0);
    for (node *each = b.nodes; each < b.nodes + b.node_count; each++) {
        each->first += each->count ? writer->counts[ITEMS] : *root;
        nx_append(writer, NODES, each, sizeof *each);
    }
    for (size_t i = 0; i < count; i++)
        nx_append(writer, ITEMS, &items[i].item, sizeof items[i].item);
    free(b.nodes);
    return true;
}
