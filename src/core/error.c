#include <nexus/error.h>

#include "core/format.h"
#include <stdarg.h>

nx_status(nx_fail)(nx_error *error, nx_status status, const char *format, ...) {
    if (!error)
        return status;
    // Formatted apart, so that a caller can wrap error->message in more context.
    nx_error failure = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    (void)nx_format_list(failure.message, sizeof failure.message, format, arguments);
    va_end(arguments);
    *error = failure;
    return status;
}

nx_status(nx_out_of_memory)(nx_error *error) {
    return nx_fail(error, NX_SYSTEM, "out of memory; fly fewer worlds, or free some memory");
}
