/*
 * Probes on the entry and return of functions, defined in tracefs as tracepoints of a group that is
 * this process's own. Unlike those that perf_event_open(2) can make, these pass to children.
 */
#pragma once

#include "collectors/ftrace/tracefs.h"

/* Owns the definitions. Set `tracing`, and leave the rest zeroed. */
struct probes {
    struct tracing *tracing;
    struct words defined; /* "GROUP:EVENT" */
};

/*
 * `function` is "FILE:FUNCTION", or a kernel function. Adds two names to `defined`: the tracepoint
 * of its entry, and then that of its return, which has the field "result".
 */
bool probes_define(struct probes *probes, const char *function, struct error *error);
/* Close their perf events first. */
void probes_remove(struct probes *probes);
/* Removes the probes of hptop processes that are gone. */
void probes_remove_stale(struct tracing *tracing);
