#include "launch/readers/yaml_tree.h"

#include "core/format.h"
#include "launch/readers/name_list.h"
#include "launch/readers/paths.h"

#include <nexus/spelling.h>

#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <yaml.h>

enum { MAX_DEPTH = 16, MAX_ITEMS = 4096, MAX_TEXT = 4096, MAX_ANCHORS = 256 };
// What a reader of the tree would have to walk, with every alias written out.
enum { MAX_WEIGHT = 2 << 20, VALUE_WEIGHT = 32 };

typedef struct anchor {
    const char *name;
    nx_yaml value;
    size_t weight;
    const struct anchor *earlier;
} anchor;

typedef struct reader {
    nx_arena *arena;
    nx_error *error;
    const char *path, *text;
    yaml_parser_t parser;
    yaml_event_t event;
    const anchor *anchors;
    size_t anchor_count, weight;
} reader;

nx_status nx_yaml_fail(const nx_yaml *at, nx_error *error, const char *format, ...) {
    char message[sizeof error->message];
    va_list values;
    va_start(values, format);
    (void)nx_format_list(message, sizeof message, format, values);
    va_end(values);
    return nx_fail(error, NX_INVALID, "%s:%zu: %s", at->file, at->line, message);
}

const nx_yaml *nx_yaml_find(const nx_yaml *mapping, const char *key) {
    const nx_yaml *value = mapping->first;
    while (value && strcmp(value->key, key) != 0)
        value = value->next;
    return value;
}

// ---- Reading ----

// Text from a web page or a chat has these. YAML would take a no-break space for a letter.
static nx_status refuse_pasted(const reader *r, size_t size) {
    nx_yaml at = {.file = r->path, .line = 1};
    bool in_text = false; // past a quote or a #
    for (const char *next = r->text, *end = next + size; next + 1 < end; next++) {
        int before = next == r->text ? '\n' : next[-1];
        in_text = *next != '\n' && (in_text || *next == '#' || *next == '"' || *next == '\'');
        at.line += *next == '\n';
        if (before == '\n' && memcmp(next, "``", 2) == 0)
            return nx_yaml_fail(&at, r->error, "``` is Markdown, and not YAML; remove the lines that have it");
        if (before == '\n' && end - next > 3 && memcmp(next, "%TAG", 4) == 0) // libyaml compares each with all others
            return nx_yaml_fail(&at, r->error, "tags have no meaning here; remove the line with %%TAG");
        if (!in_text && before && strchr("\n :-,", before) && memcmp(next, "\xc2\xa0", 2) == 0)
            return nx_yaml_fail(&at, r->error, "this line has a no-break space; type a plain space in its place");
    }
    return NX_OK;
}

static nx_status refuse_syntax(const reader *r) {
    const yaml_parser_t *parser = &r->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return nx_out_of_memory(r->error);
    nx_yaml at = {.file = r->path, .line = parser->problem_mark.line + 1};
    if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '\t')
        return nx_yaml_fail(&at, r->error, "not YAML, which takes no tab here; indent with spaces");
    if (parser->error != YAML_READER_ERROR)
        return nx_yaml_fail(&at, r->error, "not YAML (%s); check its quotes and brackets, and indent with spaces",
                            parser->problem);
    for (size_t i = 0; i < parser->problem_offset; i++)
        at.line += r->text[i] == '\n';
    return nx_yaml_fail(&at, r->error, "not UTF-8 text (%s); save the file as UTF-8", parser->problem);
}

static nx_status advance(reader *r) {
    yaml_event_delete(&r->event);
    return yaml_parser_parse(&r->parser, &r->event) ? NX_OK : refuse_syntax(r);
}

static nx_status add_weight(reader *r, const nx_yaml *value, size_t weight) {
    r->weight += weight;
    if (r->weight <= MAX_WEIGHT)
        return NX_OK;
    return nx_yaml_fail(value, r->error,
                        "the file holds too much, over %d MiB with its aliases written out; shorten it",
                        MAX_WEIGHT >> 20);
}

static nx_status read_scalar(reader *r, nx_yaml *value) {
    const char *text = (const char *)r->event.data.scalar.value;
    size_t length = r->event.data.scalar.length;
    if (length > MAX_TEXT || strlen(text) != length)
        return nx_yaml_fail(value, r->error, "a value is over %d bytes, or holds a NUL; correct it", MAX_TEXT);
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
    value->kind = NX_YAML_TEXT;
    for (size_t i = 0; i < NX_COUNT(nulls); i++)
        if (r->event.data.scalar.plain_implicit && strcmp(text, nulls[i]) == 0)
            value->kind = NX_YAML_NULL;
    value->text = nx_arena_format(r->arena, "%s", text);
    return value->text ? add_weight(r, value, length) : nx_out_of_memory(r->error);
}

static nx_status read_alias(reader *r, nx_yaml *value) {
    const char *name = (const char *)r->event.data.alias.anchor;
    const anchor *found = r->anchors;
    while (found && strcmp(found->name, name) != 0)
        found = found->earlier;
    if (!found)
        return nx_yaml_fail(value, r->error, "*%s names no finished anchor; define &%s above it", name, name);
    NX_TRY(add_weight(r, value, found->weight));
    size_t line = value->line;
    *value = found->value;
    value->line = line;
    return NX_OK;
}

static nx_status read_value(reader *r, nx_yaml *value, int depth);

// Leaves the reader at the key's value.
static nx_status read_key(reader *r, const nx_yaml *mapping, nx_yaml *key, int depth) {
    NX_TRY(read_value(r, key, depth));
    if (!key->text || !*key->text)
        return nx_yaml_fail(key, r->error, "a key is no name; write `name: value`");
    const nx_yaml *twin = nx_yaml_find(mapping, key->text);
    if (twin)
        return nx_yaml_fail(key, r->error, "`%s` is already given on line %zu; keep one of them", key->text,
                            twin->line);
    return advance(r);
}

// Null after a failure.
static nx_yaml *new_item(reader *r, nx_yaml *parent, nx_status *status) {
    nx_yaml *item = NX_NEW(r->arena, nx_yaml, 1);
    *status = parent->count++ == MAX_ITEMS
                  ? nx_yaml_fail(parent, r->error, "a list or a mapping has over %d values; shorten it", MAX_ITEMS)
              : item ? NX_OK
                     : nx_out_of_memory(r->error);
    return *status == NX_OK ? item : NULL;
}

// `<<: *other` adds what the mapping lacks of that one. Of a list of them, the earlier is stronger.
static nx_status merge(reader *r, nx_yaml *mapping, const nx_yaml **link, const nx_yaml *merged) {
    bool is_list = merged->kind == NX_YAML_LIST;
    for (const nx_yaml *other = is_list ? merged->first : merged; other; other = other->next) {
        if (other->kind != NX_YAML_MAPPING)
            return nx_yaml_fail(merged, r->error, "`<<` merges mappings, and this is none; write `<<: *anchor`");
        for (const nx_yaml *value = other->first; value; value = value->next) {
            if (nx_yaml_find(mapping, value->key))
                continue;
            nx_status status;
            nx_yaml *copy = new_item(r, mapping, &status);
            if (!copy)
                return status;
            *copy = *value;
            copy->next = NULL;
            *link = copy;
            link = &copy->next;
        }
    }
    return NX_OK;
}

static nx_status read_items(reader *r, nx_yaml *parent, nx_yaml_kind kind, int depth) {
    if (depth > MAX_DEPTH)
        return nx_yaml_fail(parent, r->error, "values nest over %d deep; flatten them", MAX_DEPTH);
    parent->kind = kind;
    const nx_yaml *merged = NULL;
    for (const nx_yaml **link = &parent->first;;) {
        NX_TRY(advance(r));
        if (r->event.type == YAML_SEQUENCE_END_EVENT || r->event.type == YAML_MAPPING_END_EVENT)
            return merged ? merge(r, parent, link, merged) : NX_OK;
        nx_status status;
        nx_yaml key = {0}, *item = new_item(r, parent, &status);
        if (!item)
            return status;
        if (kind == NX_YAML_MAPPING)
            NX_TRY(read_key(r, parent, &key, depth));
        NX_TRY(read_value(r, item, depth));
        item->key = key.text;
        item->line = key.text ? key.line : item->line;
        if (key.text && strcmp(key.text, "<<") == 0) {
            if (merged)
                return nx_yaml_fail(item, r->error, "`<<` is already given; write `<<: [*first, *second]`");
            merged = item;
            parent->count--;
        } else {
            *link = item;
            link = &item->next;
        }
    }
}

static nx_status read_content(reader *r, nx_yaml *value, int depth) {
    if (r->event.type == YAML_SCALAR_EVENT)
        return read_scalar(r, value);
    return read_items(r, value, r->event.type == YAML_SEQUENCE_START_EVENT ? NX_YAML_LIST : NX_YAML_MAPPING, depth + 1);
}

static nx_status read_anchored(reader *r, const char *name, nx_yaml *value, int depth) {
    if (++r->anchor_count > MAX_ANCHORS)
        return nx_yaml_fail(value, r->error, "the file has over %d anchors; write some values out", MAX_ANCHORS);
    anchor *added = NX_NEW(r->arena, anchor, 1);
    const char *kept = nx_arena_format(r->arena, "%s", name);
    if (!added || !kept)
        return nx_out_of_memory(r->error);
    size_t before = r->weight;
    NX_TRY(read_content(r, value, depth));
    *added = (anchor){kept, *value, r->weight - before, r->anchors};
    r->anchors = added;
    return NX_OK;
}

// From the value's first event to its last.
static nx_status read_value(reader *r, nx_yaml *value, int depth) {
    *value = (nx_yaml){.file = r->path, .line = r->event.start_mark.line + 1};
    NX_TRY(add_weight(r, value, VALUE_WEIGHT));
    if (r->event.type == YAML_ALIAS_EVENT)
        return read_alias(r, value);
    // Scalars, lists and mappings all begin with an anchor and a tag.
    const char *name = (const char *)r->event.data.scalar.anchor, *tag = (const char *)r->event.data.scalar.tag;
    if (tag && strcmp(tag, YAML_STR_TAG) != 0)
        return nx_yaml_fail(value, r->error, "the tag %s has no meaning here; remove it", tag);
    return name ? read_anchored(r, name, value, depth) : read_content(r, value, depth);
}

static nx_status read_documents(reader *r, nx_yaml *root) {
    *root = (nx_yaml){.file = r->path, .line = 1};
    do {
        NX_TRY(advance(r));
        if (r->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        nx_yaml document;
        NX_TRY(advance(r));
        NX_TRY(read_value(r, &document, 0));
        if (root->kind == NX_YAML_NULL)
            *root = document;
        else if (document.kind != NX_YAML_NULL)
            return nx_yaml_fail(&document, r->error, "a second document starts here; remove the --- above it");
    } while (r->event.type != YAML_STREAM_END_EVENT);
    return NX_OK;
}

nx_status nx_read_yaml(nx_arena *arena, const char *path, const nx_yaml **root, nx_error *error) {
    char *text;
    size_t size;
    NX_TRY(nx_read_text_file(arena, path, &text, &size, error));
    return nx_parse_yaml(arena, path, text, size, root, error);
}

nx_status nx_parse_yaml(nx_arena *arena, const char *path, const char *text, size_t size, const nx_yaml **root,
                        nx_error *error) {
    reader r = {.arena = arena, .error = error, .path = path, .text = text};
    NX_TRY(refuse_pasted(&r, size));
    nx_yaml *top = NX_NEW(arena, nx_yaml, 1);
    if (!top || !yaml_parser_initialize(&r.parser))
        return nx_out_of_memory(error);
    yaml_parser_set_input_string(&r.parser, (const unsigned char *)text, size);
    nx_status status = read_documents(&r, top);
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    *root = top;
    return status;
}

// ---- Checks ----

nx_status nx_yaml_expect(const nx_yaml *value, nx_yaml_kind kind, nx_error *error) {
    bool empty = value->kind == NX_YAML_NULL || (value->kind == NX_YAML_TEXT && !*value->text);
    if (empty ? kind != NX_YAML_TEXT : value->kind == kind)
        return NX_OK;
    static const char *const kinds[] = {"empty", "one value", "a list", "a mapping of `key: value`"};
    return nx_yaml_fail(value, error, "%s is %s; make it %s", value->key ? value->key : "this",
                        kinds[empty ? NX_YAML_NULL : value->kind], kinds[kind]);
}

static nx_status refuse_key(const nx_yaml *value, const char *const *keys, nx_error *error) {
    nx_guess guess = {.typed = value->key, .slips = 2};
    char known[256] = "";
    for (const char *const *key = keys; *key; key++) {
        nx_offer(&guess, *key);
        nx_list_name(known, sizeof known, *key);
    }
    return nx_yaml_fail(value, error, "`%s` is no key here; write %s%s", value->key, guess.best ? "" : "one of ",
                        guess.best ? guess.best : known);
}

nx_status nx_yaml_expect_keys(const nx_yaml *mapping, const char *const *keys, nx_error *error) {
    NX_TRY(nx_yaml_expect(mapping, NX_YAML_MAPPING, error));
    for (const nx_yaml *value = mapping->first; value; value = value->next) {
        const char *const *key = keys;
        while (*key && strcmp(*key, value->key) != 0)
            key++;
        if (!*key)
            return refuse_key(value, keys, error);
    }
    return NX_OK;
}
