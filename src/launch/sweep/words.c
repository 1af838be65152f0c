#include "launch/sweep/words.h"

#include "launch/sweep/digits.h"
#include "system/numbers.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void nx_put(FILE *out, const char *format, ...) {
    va_list values;
    va_start(values, format);
    (void)vfprintf(out, format, values);
    va_end(values);
}

static bool is_control(char letter) { return (unsigned char)letter < ' ' || letter == 0x7f; }

void nx_put_html(FILE *out, const char *text) {
    for (; *text; text++)
        nx_put(out, strchr("<>&\"'", *text) ? "&#%d;" : "%c", is_control(*text) ? ' ' : *text);
}

void nx_put_plain(FILE *out, const char *text) {
    for (; *text; text++)
        nx_put(out, "%c", is_control(*text) ? '?' : *text);
}

void nx_put_word(FILE *out, const char *text, void (*put)(FILE *, const char *)) {
    static const char SAFE[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:+,@";
    const char *quote = *text && !text[strspn(text, SAFE)] ? "" : "'";
    put(out, quote);
    for (; *text; text++) {
        char letter[16] = {*text};
        if (*text == '\'')
            (void)snprintf(letter, sizeof letter, "'\\''");
        else if (is_control(*text))
            (void)snprintf(letter, sizeof letter, "'$'\\x%02x''", *text);
        put(out, letter);
    }
    put(out, quote);
}

nx_figure_text nx_with_commas(int64_t count) {
    nx_figure_text made = {""};
    char digits[20], *to = made.text;
    const char *end = nx_spell_count(digits, (uint64_t)count);
    for (const char *digit = digits; digit < end; digit++) {
        to = stpcpy(to, digit > digits && (end - digit) % 3 == 0 ? "," : "");
        *to++ = *digit;
    }
    return made;
}

// It is never 0% or 100% by rounding.
nx_figure_text nx_per_cent(double share) {
    nx_figure_text made;
    int places = share <= 0 || share >= 1 ? 0
                 : share < 0.9            ? 2 - (int)floor(log10(100 * share))
                                          : (int)fmax(1, -floor(log10(100 - 100 * share)));
    (void)snprintf(made.text, sizeof made.text, "%.*f%%", places, 100 * share);
    return made;
}

const char *nx_short_name(const char *name) {
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

nx_status nx_compose_text(nx_author *write, const void *subject, char **text, size_t *size, nx_error *error) {
    *text = NULL;
    locale_t plain = nx_plain_locale();
    if (!plain)
        return nx_out_of_memory(error);
    locale_t callers = uselocale(plain);
    FILE *out = open_memstream(text, size);
    if (out)
        write(out, subject);
    bool written = out && !ferror(out);
    written = out && fclose(out) == 0 && written;
    uselocale(callers);
    freelocale(plain);
    return written ? NX_OK : nx_out_of_memory(error);
}

nx_status nx_compose_within(nx_author *write, const void *subject, char *text, size_t room, nx_error *error) {
    char *whole;
    size_t size;
    nx_status status = nx_compose_text(write, subject, &whole, &size, error);
    (void)snprintf(text, room, "%s", status == NX_OK ? whole : "");
    free(whole);
    return status;
}
