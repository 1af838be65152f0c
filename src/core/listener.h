// Notes for a run's user.
#ifndef NX_CORE_LISTENER_H
#define NX_CORE_LISTENER_H

#include <nexus/run.h>

#include <stdarg.h>

void nx_tell(nx_listener listener, const char *format, ...) NX_PRINTF(2, 3);
void nx_tell_list(nx_listener listener, const char *format, va_list arguments) NX_PRINTF(2, 0);

#endif
