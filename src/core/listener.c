#include "core/listener.h"

#include "core/format.h"
#include "core/printable.h"

void nx_tell_list(nx_listener listener, const char *format, va_list arguments) {
    char raw[1024], line[sizeof raw];
    (void)nx_format_list(raw, sizeof raw, format, arguments);
    nx_copy_printable(line, sizeof line, raw);
    if (listener.note)
        listener.note(listener.self, line);
}

void nx_tell(nx_listener listener, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    nx_tell_list(listener, format, arguments);
    va_end(arguments);
}
