#include "launch/readers/csv.h"

#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

static bool is_blank(char c) { return c == ' ' || c == '\t'; }
static bool ends_line(char c) { return c == '\n' || c == '\r'; }
static bool at_line_end(const nx_csv *csv) { return csv->at == csv->end || ends_line(*csv->at); }
static bool is_next(const nx_csv *csv, char c) { return csv->at < csv->end && *csv->at == c; }

nx_cell nx_trim_cell(nx_cell cell) {
    while (cell.length) {
        const char *last = cell.text + cell.length - 1;
        bool wide = cell.length > 1;
        size_t front = wide && memcmp(cell.text, NO_BREAK_SPACE, 2) == 0 ? 2 : is_blank(*cell.text);
        size_t back = front ? 0 : wide && memcmp(last - 1, NO_BREAK_SPACE, 2) == 0 ? 2 : is_blank(*last);
        if (!front && !back)
            break;
        cell = (nx_cell){cell.text + front, cell.length - front - back};
    }
    return cell;
}

static void skip_padding(nx_csv *csv) {
    while (is_next(csv, ' ') || (csv->separator != '\t' && is_next(csv, '\t')))
        csv->at++;
}

void nx_csv_skip_line(nx_csv *csv) {
    while (!at_line_end(csv))
        csv->at++;
    csv->at += is_next(csv, '\r');
    csv->at += is_next(csv, '\n');
    csv->line++;
}

static bool read_quoted(nx_csv *csv, nx_cell *cell) {
    const char *start = ++csv->at;
    while (csv->at < csv->end) {
        if (at_line_end(csv)) {
            nx_csv_skip_line(csv);
        } else if (*csv->at++ == '"') {
            *cell = (nx_cell){start, (size_t)(csv->at - 1 - start)};
            if (!is_next(csv, '"'))
                return true;
            csv->at++;
        }
    }
    return false;
}

static void read_bare(nx_csv *csv, nx_cell *cell) {
    const char *at = csv->at, *end = csv->end;
    char separator = csv->separator, other = separator == ' ' ? '\t' : separator;
    while (at < end && *at != separator && *at != other && !ends_line(*at))
        at++;
    *cell = (nx_cell){csv->at, (size_t)(at - csv->at)};
    csv->at = at;
}

bool nx_csv_row(nx_csv *csv, nx_cell *cells, size_t capacity, size_t *count) {
    for (*count = 0;;) {
        nx_cell cell;
        skip_padding(csv);
        if (!is_next(csv, '"'))
            read_bare(csv, &cell);
        else if (!read_quoted(csv, &cell))
            return false;
        if (*count < capacity)
            cells[*count] = nx_trim_cell(cell);
        skip_padding(csv);
        bool last = at_line_end(csv);
        if (!last && csv->separator != ' ' && *csv->at++ != csv->separator)
            return false;
        ++*count;
        if (last)
            break;
    }
    nx_csv_skip_line(csv);
    return true;
}

bool nx_csv_at_comment(const nx_csv *csv) {
    if (!is_next(csv, '#'))
        return false;
    nx_csv rest = *csv;
    for (rest.at++; !at_line_end(&rest) && *rest.at != csv->separator; rest.at++)
        if (!(*rest.at >= 'A' && *rest.at <= 'Z') && !strchr("#/0!?", *rest.at))
            return true;
    return at_line_end(&rest) || rest.at - csv->at < (ptrdiff_t)strlen("###");
}
