// snprintf and vsnprintf with a decimal point, whatever locale the host program has set.
#ifndef NX_CORE_FORMAT_H
#define NX_CORE_FORMAT_H

#include <nexus/error.h>

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>

NX_PRINTF(3, 0) static inline int nx_format_list(char *text, size_t size, const char *format, va_list arguments) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), callers = uselocale(plain); // glibc allocates nothing
    int length = vsnprintf(text, size, format, arguments);
    uselocale(callers);
    if (plain)
        freelocale(plain);
    return length;
}

NX_PRINTF(3, 4) static inline int nx_format(char *text, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = nx_format_list(text, size, format, arguments);
    va_end(arguments);
    return length;
}

#endif
