// Packets that follow one another on a CPU pass through the same upper nodes. So a thread keeps a frustum some packets
// wide, and a node of its own that holds the deepest children which that frustum meets. Packets inside it start there.

#define SHORTCUT_MARGIN 4.2f // on each side, in widths of the packet that it is made for

typedef struct shortcut {
    float rows[NODE_ROWS][LANES] __attribute__((aligned(64)));
    int z; // -1 until it is made
    unsigned backward;
    float z_start, wall_start[4], wall_slope[4];
} shortcut;

SMALL bool lies_within(const stream *self, const shortcut *kept) {
    float lead = self->z_start - kept->z_start;
    bool within = self->z == kept->z && self->backward == kept->backward && lead >= 0;
    UNROLLED
    for (int side = 0; side < 4; side++)
        within &= (self->wall_slope[side] <= kept->wall_slope[side]) &
                  (self->wall_start[side] <= kept->wall_start[side] + lead * kept->wall_slope[side]);
    return within;
}

static void widen(stream *wide, shortcut *kept) {
    float opening = fmaxf(wide->wall_slope[0] + wide->wall_slope[1], wide->wall_slope[2] + wide->wall_slope[3]);
    float width = fmaxf(wide->wall_start[0] + wide->wall_start[1], wide->wall_start[2] + wide->wall_start[3]);
    float lead = SHORTCUT_MARGIN * width;
    for (int side = 0; side < 4; side++)
        set_wall(wide, side, side & 1 ? -1 : 1, wide->wall_start[side] + lead * (1 - wide->wall_slope[side]),
                 wide->wall_slope[side] + SHORTCUT_MARGIN * opening);
    kept->z = wide->z, kept->backward = wide->backward, kept->z_start = wide->z_start -= lead;
    memcpy(kept->wall_start, wide->wall_start, sizeof kept->wall_start);
    memcpy(kept->wall_slope, wide->wall_slope, sizeof kept->wall_slope);
}

// Nodes give way to their children, level by level and in their place, for as long as those fit. Nearest first.
static int list_children(const tables *scene, int root_node, const stream *wide, const float *list[LANES]) {
    float root_box[NODE_ROWS * LANES];
    memcpy(&root_box[6 * LANES], &root_node, sizeof root_node);
    const float *before[LANES];
    int count = 1;
    list[0] = root_box;
    for (uint32_t open = 1; open;) {
        int old_count = count;
        uint32_t to_open = open;
        memcpy(before, list, sizeof before);
        count = 0, open = 0;
        for (int i = 0; i < old_count; i++) {
            int child = bits_of(before[i][6 * LANES]);
            unsigned left = to_open >> i & 1 ? children_in_view(wide, row_at(scene, child)) : 0;
            if (!(to_open >> i & 1) || count + __builtin_popcount(left) + old_count - i - 1 > LANES) {
                list[count++] = before[i];
                continue;
            }
            for (bool backward = wide->backward >> kind_of(child) & 1; left; count++) {
                int which = backward ? highest_bit(left) : lowest_bit(left);
                left ^= 1U << which;
                list[count] = row_at(scene, child) + which;
                open |= (uint32_t)(kind_of(bits_of(list[count][6 * LANES])) < A_LEAF) << count;
            }
        }
    }
    return count;
}

LARGE void make_shortcut(const tables *scene, int root_node, stream *wide, shortcut *kept) {
    widen(wide, kept);
    const float *list[LANES];
    int count = list_children(scene, root_node, wide, list);
    for (int row = 0; row < NODE_ROWS; row++)
        *(real *)kept->rows[row] = row == 6 ? from_bits(same(NO_CHILD)) : lit(row < 3 ? 1e30f : -1e30f);
    for (int i = 0; i < count; i++) {
        int place = wide->backward >> wide->z & 1 ? count - 1 - i : i;
        UNROLLED
        for (int row = 0; row < NODE_ROWS; row++)
            memcpy(&kept->rows[row][place], list[i] + row * LANES, sizeof(float));
    }
}

SMALL const float *take_shortcut(const tables *scene, int root_node, const stream *self, shortcut *near_by) {
    if (!lies_within(self, near_by)) {
        stream wide = *self; // so that `self` can stay in registers
        make_shortcut(scene, root_node, &wide, near_by);
    }
    return near_by->rows[0];
}
