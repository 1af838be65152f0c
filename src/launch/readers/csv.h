// Splitting CSV text into rows of cells, in place.
#ifndef NX_LAUNCH_CSV_H
#define NX_LAUNCH_CSV_H

#include <stdbool.h>
#include <stddef.h>

// Without its quotes and the blanks around it. A doubled quote inside stays doubled.
typedef struct nx_cell {
    const char *text;
    size_t length;
} nx_cell;

typedef struct nx_csv {
    const char *at, *end;
    size_t line;    // of `at`, from 1. LF, CRLF and CR each end one
    char separator; // a space stands for any run of blanks
} nx_csv;

// Reads a row, and keeps its first `capacity` cells. False at a stray quote, which comes after `count` good cells.
bool nx_csv_row(nx_csv *csv, nx_cell *cells, size_t capacity, size_t *count);
// True at a line that starts with #, unless as a spreadsheet's #N/A, #DIV/0! or ##### does: those are cells.
bool nx_csv_at_comment(const nx_csv *csv);
void nx_csv_skip_line(nx_csv *csv);
nx_cell nx_trim_cell(nx_cell cell);

#endif
