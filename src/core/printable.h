// Keeping a user's text from splitting or garbling a message.
#ifndef NX_CORE_PRINTABLE_H
#define NX_CORE_PRINTABLE_H

#include <stddef.h>

// Copies `text`, as far as it fits, with each control character spelt out. A newline before two spaces stays.
void nx_copy_printable(char *to, size_t size, const char *text);

#endif
