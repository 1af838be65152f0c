// A list of strings.
#ifndef NEXUS_TEXTS_H
#define NEXUS_TEXTS_H

#include <stddef.h>

typedef struct nx_texts {
    const char *const *items;
    size_t count;
} nx_texts;

#endif
