// Seeded damage that keeps JSON well formed, and favours the values at which code breaks.
#include "fuzz.h"

#include "core/hash.h"

#include <ctype.h>
#include <math.h>

// clang-format off
static const int64_t INTEGERS[] = {0, 1, -1, 2, 3, 7, 17, 65, 255, 256, 4097, 65535, 65536, INT32_MAX, 1LL << 31, INT32_MIN,
                                   UINT32_MAX, 1LL << 32, 1LL << 61, INT64_MAX, INT64_MIN};
static const double REALS[] = {NAN, INFINITY, -INFINITY, 0, -1, 0.5, 1, 90, 1e-9, 1e-20, 1e-40, 1e-300, 1e5, 1e10, -1e10, 1e19,
                               3e38, -3e38, 1e39, 1e300, -1e300};
enum { NOT_FINITE = 3 };
static const char *const TEXTS[] = {"", " ", ".", "/", "%s%n", "é\n", "nan", "-inf", ".inf", "1e999", "=", ":", ",", "\"", "(",
                                    "file:", "*", "&a [*a]", "\r", "\n", "#"};
static const char *const SHAPES[] = {"null", "true", "false", "[]", "{}", "[[]]", "[null]", "{\"\": 0}", "[0, 0, 0]", "0", "\"\""};
// clang-format on

static size_t below(uint64_t *luck, size_t end) { return end ? (*luck = nx_hash_word(*luck, 1)) % end : 0; }
#define ANY(list) (list)[below(luck, NX_COUNT(list))]

// ---- Bytes and text ----

typedef struct draft {
    uint8_t *at;
    size_t size, room;
} draft;

static void splice(draft *data, size_t at, size_t cut, const void *new, size_t size) {
    if (data->size - cut + size > data->room)
        return;
    memmove(data->at + at + size, data->at + at + cut, data->size - at - cut);
    memcpy(data->at + at, new, size);
    data->size += size - cut;
}

static void damage_word(uint64_t *luck, draft *data, size_t from, bool aligned) {
    double real = ANY(REALS);
    float small = (float)(fabs(real) < 3.1e38 || !isfinite(real) ? real : 1);
    const slice words[] = {
        {(uint8_t *)&real, 8}, {(uint8_t *)&small, 4}, {(uint8_t *)&ANY(INTEGERS), 1U << below(luck, 4)}};
    slice word = ANY(words);
    size_t left = data->size - from, at = below(luck, below(luck, 4) || left < 160 ? left : 160);
    at -= aligned ? at % word.size : 0;
    if (at + word.size <= left)
        memcpy(data->at + from + at, word.at, word.size);
}

static void damage_text(uint64_t *luck, draft *text) {
    char new[5000];
    size_t at = below(luck, text->size + 1), end = at, kind = below(luck, 12);
    if (kind < 7) { // the next number
        while (at < text->size && !isdigit(text->at[at]))
            end = ++at;
        while (end < text->size && (isdigit(text->at[end]) || text->at[end] == '.'))
            end++;
        int size = kind < 3 ? sprintf(new, "%lld", (long long)ANY(INTEGERS)) : sprintf(new, "%g", ANY(REALS));
        splice(text, at, end - at, new, (size_t)size);
    } else if (kind < 11) {
        const char *stray = ANY(TEXTS);
        splice(text, at, kind == 7 ? text->size - at : below(luck, text->size - at) % 8, stray, strlen(stray));
    } else if (at < text->size) { // a stretch, over and over
        size_t period = 1 + below(luck, text->size - at) % 40;
        for (size_t i = 0; i < sizeof new; i++)
            new[i] = (char)text->at[at + i % period];
        splice(text, at, 0, new, below(luck, sizeof new / period) * period);
    }
}

// ---- Trees ----

typedef struct place {
    json_t *holder, *value;
    const char *key; // or null, in an array
    size_t index;
} place;

// Going down by chance, and not by count, keeps a long list from drawing all of the damage.
static place any_place(uint64_t *luck, json_t *holder) {
    place found = {holder, NULL, NULL, below(luck, json_array_size(holder) + json_object_size(holder))};
    void *member = json_object_iter(holder);
    for (size_t i = 0; member && i < found.index; i++)
        member = json_object_iter_next(holder, member);
    found.key = json_object_iter_key(member);
    found.value = member ? json_object_iter_value(member) : json_array_get(holder, found.index);
    size_t inside = json_array_size(found.value) + json_object_size(found.value);
    return inside && below(luck, 8 + inside) ? any_place(luck, found.value) : found;
}

static void damage_tree(uint64_t *luck, json_t *tree);

static json_t *damaged_string(uint64_t *luck, const json_t *old) {
    json_t *inner = *json_string_value(old) == '{' ? json_loads(json_string_value(old), 0, NULL) : NULL, *new;
    if (inner)
        damage_tree(luck, inner);
    char *spelled = inner ? json_dumps(inner, 0) : NULL;
    uint8_t room[8192];
    draft text = {room, 0, sizeof room};
    splice(&text, 0, 0, json_string_value(old), json_string_length(old));
    damage_text(luck, &text);
    new = spelled ? json_string(spelled) : json_stringn((char *)room, text.size);
    free(spelled);
    json_decref(inner);
    return new;
}

static json_t *damaged_value(uint64_t *luck, json_t *old) {
    uint64_t whole = (uint64_t)json_integer_value(old);
    const uint64_t near[] = {whole + 1, whole - 1, whole + 8, whole - 8, whole * 2, whole / 2, -whole};
    if (json_is_integer(old) && below(luck, 8))
        return json_integer(below(luck, 2) ? (json_int_t)ANY(near) : ANY(INTEGERS));
    if (json_is_number(old))
        return json_real(REALS[NOT_FINITE + below(luck, NX_COUNT(REALS) - NOT_FINITE)]);
    if (json_is_string(old))
        return damaged_string(luck, old);
    if (!json_is_array(old))
        return json_boolean(!json_is_true(old));
    json_t *longer = json_copy(old);
    for (size_t more = below(luck, 2) ? 1 : 70; more > 0; more--)
        json_array_append(longer, json_array_get(old, below(luck, json_array_size(old))));
    return longer;
}

// Another value of the tree, of the same type if it comes on one soon.
static json_t *other_value(uint64_t *luck, json_t *tree, const json_t *old) {
    json_t *other = NULL;
    for (int tries = 0; tries < 8 && (!other || json_typeof(other) != json_typeof(old)); tries++)
        other = any_place(luck, tree).value;
    return json_deep_copy(other);
}

static void damage_tree(uint64_t *luck, json_t *tree) {
    place hit = any_place(luck, tree);
    size_t kind = below(luck, 12);
    if (!hit.value)
        return;
    if (kind == 0) {
        (void)(hit.key ? json_object_del(hit.holder, hit.key) : json_array_remove(hit.holder, hit.index));
        return;
    }
    json_t *new = kind == 1  ? json_loads(ANY(SHAPES), JSON_DECODE_ANY, NULL)
                  : kind < 5 ? other_value(luck, tree, hit.value)
                             : damaged_value(luck, hit.value);
    (void)(hit.key ? json_object_set_new(hit.holder, hit.key, new) : json_array_set_new(hit.holder, hit.index, new));
}

// ---- Inputs ----

size_t damage(uint8_t *data, size_t size, size_t room, uint64_t seed) {
    uint64_t *luck = &seed;
    draft input = {data, size, room};
    slice tail = {data, size};
    json_t *head = take_head(&tail);
    if (head && (!tail.size || below(luck, 2))) {
        damage_tree(luck, head);
        char *text = json_dumps(head, JSON_COMPACT);
        splice(&input, 0, strnlen((char *)data, size), text, strlen(text));
        free(text);
    } else if (memchr(data, 0, size)) {
        for (size_t count = (size_t)1 << below(luck, 4); count > 0; count--)
            damage_word(luck, &input, size - tail.size, head || below(luck, 2));
    } else {
        damage_text(luck, &input);
    }
    json_decref(head);
    return input.size;
}
