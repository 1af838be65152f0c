// Between one block's slots, each a row of lanes, and packed values, [world][value].
#ifndef NX_BACKENDS_CPU_TRANSPOSE_H
#define NX_BACKENDS_CPU_TRANSPOSE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint32_t nx_four __attribute__((vector_size(16)));

// Four rows of four words each way; the strides count words.
static inline void nx_transpose_tile(const uint32_t *from, size_t from_stride, uint32_t *to, size_t to_stride) {
    nx_four a, b, c, d;
    memcpy(&a, from, sizeof a);
    memcpy(&b, from + from_stride, sizeof b);
    memcpy(&c, from + 2 * from_stride, sizeof c);
    memcpy(&d, from + 3 * from_stride, sizeof d);
    nx_four ab_low = {a[0], b[0], a[1], b[1]}, ab_high = {a[2], b[2], a[3], b[3]};
    nx_four cd_low = {c[0], d[0], c[1], d[1]}, cd_high = {c[2], d[2], c[3], d[3]};
    memcpy(to, &(nx_four){ab_low[0], ab_low[1], cd_low[0], cd_low[1]}, sizeof a);
    memcpy(to + to_stride, &(nx_four){ab_low[2], ab_low[3], cd_low[2], cd_low[3]}, sizeof a);
    memcpy(to + 2 * to_stride, &(nx_four){ab_high[0], ab_high[1], cd_high[0], cd_high[1]}, sizeof a);
    memcpy(to + 3 * to_stride, &(nx_four){ab_high[2], ab_high[3], cd_high[2], cd_high[3]}, sizeof a);
}

// to[column][row] = from[row][column]. The last tile of each side overlaps the one before it.
static inline void nx_transpose(const uint32_t *from, size_t from_stride, size_t rows, size_t columns, uint32_t *to,
                                size_t to_stride) {
    if (rows < 4 || columns < 4) {
        for (size_t row = 0; row < rows; row++)
            for (size_t column = 0; column < columns; column++)
                memcpy(to + column * to_stride + row, from + row * from_stride + column, sizeof *to);
        return;
    }
    for (size_t next_row = 0; next_row < rows; next_row += 4) {
        size_t row = next_row + 4 <= rows ? next_row : rows - 4;
        for (size_t next_column = 0; next_column < columns; next_column += 4) {
            size_t column = next_column + 4 <= columns ? next_column : columns - 4;
            nx_transpose_tile(from + row * from_stride + column, from_stride, to + column * to_stride + row, to_stride);
        }
    }
}

#endif
