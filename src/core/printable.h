// Keeping a user's text from splitting or garbling a message.
#ifndef NX_CORE_PRINTABLE_H
#define NX_CORE_PRINTABLE_H

#include <stdbool.h>
#include <string.h>

// Those of UTF-8 from U+0080 on take two bytes.
static inline bool nx_is_wide_control(const unsigned char *at) {
    return at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
}

static inline bool nx_is_control(const unsigned char *at) {
    return (*at < ' ' || *at == 0x7f) && strncmp((const char *)at, "\n  ", 3) != 0;
}

// Copies `text`, as far as it fits, with each control character spelt out. A newline before two spaces stays.
static inline void nx_copy_printable(char *to, size_t size, const char *text) {
    static const char digits[] = "0123456789abcdef";
    const char *end = to + size - 1;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        char spelt[5] = {(char)*at};
        bool wide = nx_is_wide_control(at);
        at += wide;
        if (wide || nx_is_control(at)) {
            const char *named = *at == '\n' ? "\\n" : *at == '\r' ? "\\r" : *at == '\t' ? "\\t" : NULL;
            memcpy(spelt, named ? named : (char[]){'\\', 'x', digits[*at >> 4], digits[*at & 15]}, named ? 2 : 4);
        }
        if (strlen(spelt) > (size_t)(end - to))
            break;
        to = stpcpy(to, spelt);
    }
    *to = '\0';
}

#endif
