// An environment's worlds on the CPU: a thread takes a block of them through a whole step.
#ifndef NX_BACKENDS_CPU_STEPPER_H
#define NX_BACKENDS_CPU_STEPPER_H

#include "backends/graph/stepper.h"

// `threads` of 0 takes every core that the process may use.
nx_status nx_cpu_stepper(const nx_stepping *stepping, nx_variant variant, int threads, nx_stepper **stepper,
                         nx_error *error);

#endif
