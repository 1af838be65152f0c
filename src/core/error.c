#include <nexus/error.h>

#include "core/format.h"
#include "core/printable.h"

#include <stdarg.h>

nx_status(nx_fail)(nx_error *error, nx_status status, const char *format, ...) {
    if (!error)
        return status;
    // Formatted apart, so that a caller can wrap error->message in more context.
    char raw[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)nx_format_list(raw, sizeof raw, format, arguments);
    va_end(arguments);
    *error = (nx_error){.status = status};
    nx_copy_printable(error->message, sizeof error->message, raw);
    return status;
}

nx_status(nx_out_of_memory)(nx_error *error) {
    return nx_fail(error, NX_SYSTEM, "out of memory; fly fewer worlds, or free some memory");
}
