// The receipt's account of each component.
#ifndef NX_LAUNCH_RECEIPT_DECLARATIONS_H
#define NX_LAUNCH_RECEIPT_DECLARATIONS_H

#include "core/assembly.h"
#include "launch/readers/json.h"

json_t *nx_declarations(nx_assembly *assembly);

#endif
