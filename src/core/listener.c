#include "core/listener.h"
#include "core/format.h"

void nx_tell_list(nx_listener listener, const char *format, va_list arguments) {
    char line[1024];
    (void)nx_format_list(line, sizeof line, format, arguments);
    if (listener.note)
        listener.note(listener.self, line);
}

void nx_tell(nx_listener listener, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    nx_tell_list(listener, format, arguments);
    va_end(arguments);
}
