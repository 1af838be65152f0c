// The floating-point mode that kernels run in: round to nearest, denormals flushed, no traps.
#ifndef NX_CORE_FLOAT_MODE_H
#define NX_CORE_FLOAT_MODE_H

#include <stdint.h>

typedef uint64_t nx_float_mode; // zero is the kernels' own

// Sets it on this thread, and returns the mode to restore.
nx_float_mode nx_enter_float_mode(void);
void nx_leave_float_mode(nx_float_mode previous);

#endif
