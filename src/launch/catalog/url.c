#include "launch/catalog/url.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *nx_percent_decoded(nx_arena *arena, const char *text, size_t length) {
    char *decoded = NX_NEW(arena, char, length + 1);
    for (size_t from = 0, to = 0; decoded && from < length; from++, to++) {
        bool escape = text[from] == '%' && from + 2 < length && isxdigit((unsigned char)text[from + 1]) &&
                      isxdigit((unsigned char)text[from + 2]);
        long byte = escape ? strtol((char[]){text[from + 1], text[from + 2], '\0'}, NULL, 16) : 0;
        decoded[to] = (char)(byte ? byte : text[from]);
        from += byte ? 2 : 0;
    }
    return decoded;
}

const char *nx_percent_encoded(nx_arena *arena, const char *text, const char *kept) {
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
    char *encoded = text ? NX_NEW(arena, char, 3 * strlen(text) + 1) : NULL;
    for (char *to = encoded; to && *text; text++)
        to += snprintf(to, sizeof "%00", strchr(plain, *text) || strchr(kept, *text) ? "%c" : "%%%02X",
                       (unsigned char)*text);
    return encoded;
}

const char *nx_url_of_file(nx_arena *arena, const char *absolute_path) {
    const char *encoded = nx_percent_encoded(arena, absolute_path, "/");
    return encoded ? nx_arena_format(arena, "file://%s", encoded) : NULL;
}

// Drops what lies between the scheme and the last @ that comes before one of `ends`.
static const char *cut_user(nx_arena *arena, const char *url, const char *ends) {
    const char *slashes = strstr(url, "://"), *host = slashes ? slashes + strlen("://") : url;
    const char *at = memrchr(host, '@', strcspn(host, ends));
    return nx_arena_format(arena, "%.*s%s", (int)(host - url), url, at ? at + 1 : host);
}

const char *nx_url_without_user(nx_arena *arena, const char *url) { return cut_user(arena, url, "/?#"); }

// A password may hold a / or a # that should have been escaped. Then what follows the host's colon is no port.
static bool has_loose_password(const char *url) {
    const char *slashes = strstr(url, "://"), *host = slashes ? slashes + strlen("://") : url;
    const char *end = host + strcspn(host, "/?#"), *colon = memrchr(host, ':', (size_t)(end - host));
    return colon && *host != '[' && !memchr(host, '@', (size_t)(end - host)) &&
           (colon + 1 == end || colon + 1 + strspn(colon + 1, "0123456789") < end);
}

const char *nx_public_url(nx_arena *arena, const char *url) {
    const char *bare = cut_user(arena, url, has_loose_password(url) ? "" : "/?#");
    const char *shown = bare ? nx_arena_format(arena, "%.*s", (int)strcspn(bare, "?#"), bare) : NULL;
    return shown ? shown : "a URL";
}
