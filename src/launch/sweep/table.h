// The text of a sweep's table: a header, and a row for each flight. docs/sweeps.md gives the format.
#ifndef NX_LAUNCH_SWEEP_TABLE_H
#define NX_LAUNCH_SWEEP_TABLE_H

#include "core/arena.h"

#include <nexus/scenario.h>

#include <locale.h>

#define NX_TABLE_FILE "flights.csv"
#define NX_DRAFT_FILE "flights.csv.part" // the table, until it is whole

enum { NX_CAUSE_SIZE = 32 };

typedef struct nx_columns {
    const nx_measure *measures;
    size_t width, varied; // the metrics follow the varied numbers
    size_t world_bytes;   // of a world's state
    locale_t plain;
} nx_columns;

// Consecutive worlds.
typedef struct nx_chunk {
    int64_t first;
    size_t count;
    nx_flight *flights;
    float *cells; // [world][measure]
} nx_chunk;

// A row that was read. The caller gives it `cells`.
typedef struct nx_row {
    int64_t world;
    nx_flight flight; // with no ending
    char cause[NX_CAUSE_SIZE];
    float *cells;
} nx_row;

const char *nx_spell_header(nx_arena *arena, const nx_columns *columns); // or null
size_t nx_longest_row(const nx_columns *columns);
// Rows `from` up to `end` of the chunk. Gives the end of the text.
char *nx_spell_rows(char *to, const nx_columns *columns, const nx_chunk *chunk, size_t from, size_t end);
// `line` has its end of line. False unless it is a whole row.
bool nx_read_row(const nx_columns *columns, const char *line, size_t length, nx_row *row);

#endif
