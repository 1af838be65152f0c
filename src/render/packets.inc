// The tracing code on the CPU. It is compiled once for each set of instructions.
#include "render/packets.h"

#include <nexus/kernel.h>

#include <math.h>
#include <string.h>

#if defined(NX_BACKEND_AVX512)
#define PACKETS nx_packets_avx512
#elif defined(NX_BACKEND_AVX2)
#define PACKETS nx_packets_avx2
#else
#define PACKETS nx_packets_portable
#endif

// clang-format off
#ifdef __cplusplus
#include "render/pairs.inc"
#else
#include "render/lanes.inc"
#endif
#include "render/trace/vectors.inc"
#include "render/trace/primitives.inc"
#include "render/trace/walk.inc"
#include "render/shortcuts.inc"
#include "render/embree_rays.inc"
#include "render/trace/casting.inc"
#include "render/trace/lens.inc"
#include "render/trace/textures.inc"
#include "render/trace/sunlight.inc"
#include "render/trace/shading.inc"
#include "render/trace/frames.inc"
// clang-format on

enum { BAND = 16 }; // rows of a tile that are worked on together

typedef struct tile {
    int left, top, right, bottom;
} tile;

static int at_most(int a, int b) { return a < b ? a : b; }

// Pixels are listed down one narrow strip and up the next, so that a packet's rays lie close together.
static int list_edges(unsigned (*rows)[2], int strong, int column, int top, int *places) {
    int count = 0;
    for (int strip = 0; strip < LANES; strip += 4) {
        uint64_t edges = 0;
        int flip = strip & 4 ? BAND - 1 : 0;
        for (int i = 0; i < BAND; i++)
            edges |= (uint64_t)(rows[i ^ flip][strong] >> strip & 15) << 4 * i;
        for (; edges; edges &= edges - 1)
            places[count++] =
                column + strip + __builtin_ctzll(edges) % 4 + ((top + (__builtin_ctzll(edges) / 4 ^ flip)) << 16);
    }
    return count;
}

// Those on the tile's rim, or all the others.
static void smooth_band(const eye *from, tile own, int top, bool of_rim) {
    int places[2][NX_TILE_WIDTH * BAND], counts[2] = {0};
    for (int column = own.left; column < own.right; column += LANES) {
        unsigned rows[BAND][2] = {{0}}, found = 0, all = ~0U >> (32 - LANES);
        unsigned sides = lane_bits((column + lane() == own.left) | (column + lane() == own.right - 1));
        for (int row = top; row < at_most(top + BAND, own.bottom); row++) {
            unsigned rim = row == own.top || row == own.bottom - 1 ? all : sides, wanted = of_rim ? rim : all & ~rim;
            unsigned *edges = rows[row - top];
            if (wanted)
                find_edges(from, column, row, edges);
            found |= (edges[0] &= wanted) | (edges[1] &= wanted);
        }
        for (int strong = 0; strong < 2 && found; strong++)
            counts[strong] += list_edges(rows, strong, column, top, places[strong] + counts[strong]);
    }
    for (int strong = 0; strong < 2; strong++)
        for (int done = 0; done < counts[strong];)
            done += draw_edges(from, places[strong] + done, counts[strong] - done, strong);
}

static void draw_packets(eye from, tile own, nx_pass pass) {
    shortcut near_by[2];
    memset(near_by, 0, sizeof near_by);
    near_by[0].z = near_by[1].z = -1;
    from.shortcuts[0] = &near_by[0], from.shortcuts[1] = &near_by[1];
    for (int top = own.top; top < own.bottom; top += BAND)
        for (int x = own.left; x < own.right; x += PACKET_WIDTH)
            for (int y = top; y < at_most(top + BAND, own.bottom); y += LANES / PACKET_WIDTH)
                if (pass == NX_PASS_SUN_MAP)
                    draw_sun_map(&from, x, y);
                else
                    draw_centres(&from, x, y);
}

static void turn_grey(const eye *from) {
    const job *shot = from->shot;
    const float *kelvin = shot->kelvin + from->first_pixel;
    int pixels = shot->sight.width * shot->sight.height;
    float coldest = shot->coldest, hottest = shot->hottest;
    if (coldest == hottest)
        find_extremes(kelvin, pixels, 0, LANES, &coldest, &hottest);
    for (int i = 0; i < pixels; i++)
        shot->grey[from->first_pixel + (size_t)i] = grey_of(kelvin[i], coldest, hottest);
}

static void draw_tile(const nx_cpu_job *self, nx_pass pass, size_t world, int column, int row) {
    const job *shot = &self->work;
    eye from = eye_of(shot, world);
    tile own = {column, row, at_most(column + NX_TILE_WIDTH, shot->sight.width),
                at_most(row + NX_TILE_HEIGHT, shot->sight.height)};
    if (pass == NX_PASS_SUN_MAP) {
        draw_packets(from, own, pass);
    } else if (pass == NX_PASS_GREY) {
        turn_grey(&from);
    } else if (pass == NX_PASS_BEAMS) {
        for (int ray = column; ray < at_most(column + NX_TILE_WIDTH * NX_TILE_HEIGHT, shot->sight.width); ray += LANES)
            draw_beams(shot, world, ray);
    } else {
        find_bodies(&from);
        if (pass == NX_PASS_CENTRES)
            draw_packets(from, own, pass);
        for (int top = row; top < own.bottom && shot->tones; top += BAND)
            smooth_band(&from, own, top, pass == NX_PASS_RIMS);
    }
}

const nx_packets PACKETS = {draw_tile, LANES};
