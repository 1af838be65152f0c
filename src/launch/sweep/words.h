// Writing for people: in a terminal, a shell or a page, where a user's text stays text.
#ifndef NX_LAUNCH_SWEEP_WORDS_H
#define NX_LAUNCH_SWEEP_WORDS_H

#include <nexus/error.h>

#include <stdint.h>
#include <stdio.h>

// A stream that writes to memory, whose errors show when it is closed.
void nx_put(FILE *out, const char *format, ...) NX_PRINTF(2, 3);
void nx_put_html(FILE *out, const char *text);
void nx_put_plain(FILE *out, const char *text); // with no control character
// As one word of a shell's command, through one of those two.
void nx_put_word(FILE *out, const char *text, void (*put)(FILE *, const char *));

typedef struct nx_figure_text {
    char text[40];
} nx_figure_text;

nx_figure_text nx_with_commas(int64_t count); // "1,000,000"
nx_figure_text nx_per_cent(double share);     // "0.273%"

// "physics:mass" is "mass".
const char *nx_short_name(const char *name);

// Gives what `write` writes, with a point for its decimal mark. The caller frees `text`.
typedef void nx_author(FILE *out, const void *subject);
nx_status nx_compose_text(nx_author *write, const void *subject, char **text, size_t *size, nx_error *error);
// The same, cut to fit.
nx_status nx_compose_within(nx_author *write, const void *subject, char *text, size_t room, nx_error *error);

#endif
