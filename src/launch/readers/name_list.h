// The known names, for an error's remedy.
#ifndef NX_LAUNCH_NAME_LIST_H
#define NX_LAUNCH_NAME_LIST_H

#include <stdio.h>
#include <string.h>

// Adds to "a, b", which starts empty. Once `size` is used up, the list ends in "...".
static inline void nx_list_name(char *list, size_t size, const char *name) {
    size_t length = strlen(list);
    if ((size_t)snprintf(list + length, size - length, "%s%s", length ? ", " : "", name) >= size - length)
        memcpy(list + size - sizeof "...", "...", sizeof "...");
}

#endif
