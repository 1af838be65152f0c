// The GPU's kernels. A block is WARPS warps, along y; a grid's x is the world. The source is compiled for one sight,
// whose kind is in the macros SIGHT_*.

SMALL const float *take_shortcut(const tables *scene, int root_node, const stream *, shortcut *) {
    return row_at(scene, root_node);
}

// What is constant in this copy costs nothing.
SMALL job specialised(job work) {
    work.sight.lens = SIGHT_LENS, work.sight.thermal = SIGHT_THERMAL, work.sight.shadows = SIGHT_SHADOWS;
    work.sight.moments = SIGHT_MOMENTS;
    work.scene.ball_count = SIGHT_BALLS, work.scene.group_count = SIGHT_GROUPS, work.scene.features = SIGHT_FEATURES;
    return work;
}

#define KERNEL extern "C" __global__ void __launch_bounds__(LANES *WARPS, SIGHT_BLOCKS)

#if SIGHT_IS_LIDAR
KERNEL nx_draw_beams(job given) {
    job work = specialised(given);
    int first = (blockIdx.y * WARPS + threadIdx.y) * LANES;
    if (first < work.sight.width)
        draw_beams(&work, blockIdx.x, first);
}
#else
KERNEL nx_draw_centres(job given) {
    job work = specialised(given);
    eye from = eye_of(&work, blockIdx.x);
    find_bodies(&from);
    int column = (blockIdx.y * WARPS + threadIdx.y) * PACKET_WIDTH, top = blockIdx.z * CENTRE_ROWS;
    for (int row = top; row < min(top + CENTRE_ROWS, work.sight.height) && column < work.sight.width;
         row += LANES / PACKET_WIDTH)
        draw_centres(&from, column, row);
}

// A warp lists the edges of its rows column by column, so that a packet's rays lie close together.
KERNEL nx_draw_edges(job given) {
    __shared__ int lists[WARPS][LANES * EDGE_ROWS];
    job work = specialised(given);
    eye from = eye_of(&work, blockIdx.x);
    int left = blockIdx.y * LANES, top = (blockIdx.z * WARPS + threadIdx.y) * EDGE_ROWS, *places = lists[threadIdx.y];
    unsigned rows[EDGE_ROWS][2] = {};
    UNROLLED
    for (int row = 0; row < EDGE_ROWS; row++)
        if (top + row < work.sight.height)
            find_edges(&from, left, top + row, rows[row]);
    find_bodies(&from);
#pragma unroll 1
    for (int strong = 0; strong < 2; strong++) {
        int count = 0, place = 0;
        UNROLLED
        for (int row = 0; row < EDGE_ROWS; row++) {
            unsigned edges = strong ? rows[row][1] : rows[row][0];
            count += __popc(edges), place += __popc(edges & ((1U << lane()) - 1));
        }
        __syncwarp();
        UNROLLED
        for (int row = 0; row < EDGE_ROWS; row++)
            if ((strong ? rows[row][1] : rows[row][0]) >> lane() & 1)
                places[place++] = left + lane() + ((top + row) << 16);
        __syncwarp();
        for (int done = 0; done < count;)
            done += draw_edges(&from, places + done, count - done, strong);
    }
}

#if SIGHT_THERMAL
extern "C" __global__ void nx_turn_grey(job work) {
    __shared__ float extremes[2][LANES];
    size_t first = eye_of(&work, blockIdx.x).first_pixel;
    int pixels = work.sight.width * work.sight.height, thread = threadIdx.y * LANES + lane();
    float coldest = work.coldest, hottest = work.hottest;
    if (coldest == hottest) {
        find_extremes(work.kelvin + first, pixels, threadIdx.y * LANES, LANES * LANES, &coldest, &hottest);
        extremes[0][threadIdx.y] = coldest, extremes[1][threadIdx.y] = -hottest;
        __syncthreads();
        coldest = least_lane(extremes[0][lane()]), hottest = -least_lane(extremes[1][lane()]);
    }
    for (int i = thread; i < pixels; i += LANES * LANES)
        work.grey[first + i] = grey_of(work.kelvin[first + i], coldest, hottest);
}
#elif SIGHT_SHADOWS
KERNEL nx_draw_sun_map(job given) {
    job work = specialised(given);
    eye from = eye_of(&work, 0);
    draw_sun_map(&from, blockIdx.y * PACKET_WIDTH, (blockIdx.z * WARPS + threadIdx.y) * (LANES / PACKET_WIDTH));
}
#endif
#endif
