// URLs, as text. The arena holds each result, which is null when memory runs out.
#ifndef NX_LAUNCH_CATALOG_URL_H
#define NX_LAUNCH_CATALOG_URL_H

#include "core/arena.h"

// A % that starts no escape stands for itself, as does that of %00.
const char *nx_percent_decoded(nx_arena *arena, const char *text, size_t length);
// Escapes every byte but letters, digits and those of `kept` and "-._~".
const char *nx_percent_encoded(nx_arena *arena, const char *text, const char *kept);
const char *nx_url_of_file(nx_arena *arena, const char *absolute_path);

const char *nx_url_without_user(nx_arena *arena, const char *url);
// Without its user, password, query and fragment, which may be secret: for messages and receipts. Never null.
const char *nx_public_url(nx_arena *arena, const char *url);

#endif
