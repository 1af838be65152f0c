#include "core/float_mode.h"

#if defined(__x86_64__)

enum { KERNEL_MODE = 0x9fc0 }; // MXCSR: flush to zero, denormals are zero, every exception masked

static nx_float_mode current_mode(void) { return __builtin_ia32_stmxcsr(); }
static void set_mode(nx_float_mode mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }

#elif defined(__aarch64__)

enum { KERNEL_MODE = 1 << 24 }; // FPCR: flush to zero

static nx_float_mode current_mode(void) {
    nx_float_mode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void set_mode(nx_float_mode mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }

#else
#error "nexus runs on x86-64 and AArch64"
#endif

nx_float_mode nx_enter_float_mode(void) {
    nx_float_mode previous = current_mode();
    set_mode(KERNEL_MODE);
    return previous ^ KERNEL_MODE;
}

void nx_leave_float_mode(nx_float_mode previous) { set_mode(previous ^ KERNEL_MODE); }
