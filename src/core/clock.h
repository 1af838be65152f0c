// Sim time: each world's tick count, and stages that run at a rate of their own.
#ifndef NX_CORE_CLOCK_H
#define NX_CORE_CLOCK_H

#include "core/assembly.h"

enum { NX_NS_PER_S = 1000000000 };

nx_status nx_add_clock(nx_assembly *assembly, nx_error *error);

// With k samples taken, the next is due once (ns since the first) * rate >= k * 10^9. A credit that starts at zero
// keeps the difference: each tick earns this much, a sample costs 10^9, and one is due while the credit is not
// negative.
int32_t nx_credit_a_tick(float rate, int64_t tick_ns);

// Gives the slot that is nonzero on the ticks when a device stage of `owner` is due, or NX_NO_SLOT if that is all.
nx_status nx_add_schedule(nx_assembly *assembly, const nx_part *owner, nx_slot rate, nx_slot *due, nx_error *error);

#endif
