// How much memory a run may count on.
#ifndef NX_CORE_MEMORY_H
#define NX_CORE_MEMORY_H

// In bytes: the machine's, or the limit of this process's control group (version 2), as in a container or a batch job.
double nx_usable_memory(void);

#endif
