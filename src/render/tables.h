// The tracing code's records, for the host.
#ifndef NX_RENDER_TABLES_H
#define NX_RENDER_TABLES_H

#include "render/trace/tables.inc"

#endif
