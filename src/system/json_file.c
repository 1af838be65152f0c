#include "system/json_file.h"

#include "system/file.h"

enum { MOST_VALUES = 1000000 }; // Jansson takes up to 300 bytes for a value of three

// At least as many as there are: each but the root follows one of these.
static size_t count_values(const char *text, size_t size) {
    size_t count = 1;
    for (size_t i = 0; i < size; i++)
        count += text[i] == ',' || text[i] == '[' || text[i] == '{';
    return count;
}

nx_status nx_parse_json_file(const char *path, const char *text, size_t size, size_t flags, const char *remedy,
                             json_t **root, nx_error *error) {
    if (count_values(text, size) > MOST_VALUES)
        return nx_fail(error, NX_INVALID, "%s: it has over %d values; %s", path, MOST_VALUES, remedy);
    size_t mark = nx_byte_order_mark(text);
    json_error_t why;
    *root = json_loadb(text + mark, size - mark, flags | JSON_REJECT_DUPLICATES, &why);
    return *root ? NX_OK
                 : nx_fail(error, NX_INVALID, "%s:%d: is not JSON in UTF-8 (%s); %s", path, why.line, why.text, remedy);
}
