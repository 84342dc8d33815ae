/* Tracepoints by name. Where tracefs is not mounted, it is reached without leaving a mount. */
#pragma once

#include <stdint.h>

#include "model.h"

/* Both return 0, ENOENT for a name that the kernel lacks, or why tracefs cannot be read. */
int hptop_tracepoint_id(const char *name, uint64_t *id);
/* Visits each subsystem:event that matches a glob, in order. */
int hptop_tracepoint_each(const char *pattern, hptop_name_visitor *visit, void *context);
