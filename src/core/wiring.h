// Wiring: every input is joined to an output of its name, and checked, before any stage runs.
#ifndef NX_CORE_WIRING_H
#define NX_CORE_WIRING_H

#include "core/assembly.h"

// Call it once, when every part is built.
nx_status nx_wire(nx_assembly *assembly, nx_error *error);

// Among the parts so far, writer `index` of those that the reader's port would choose from; null past the last. An
// input needs exactly one.
const nx_part *nx_chosen_writer(const nx_assembly *assembly, const nx_part *reader, const nx_port *port, size_t index);

// The scalar world's value behind a wired part's port of that name, or null.
void *nx_port_value(nx_assembly *assembly, const nx_part *part, const char *port);

#endif
