/* What to trace. The request owns nothing, and all that it points to must outlive the observer. */
#pragma once

#include "analysis/syscall_log.h"
#include "collectors/target.h"

struct point_request {
    const char *name; /* "subsystem:event" with globs, or for a probe "[FILE:]FUNCTION" */
    bool is_probe;
    const char *filter; /* or NULL */
    const struct target *target;
};

enum bpf_use { BPF_IF_POSSIBLE, BPF_REQUIRED, BPF_AVOIDED };

struct trace_request {
    const struct syscall_table *table;
    const struct target *target; /* whose system calls; NULL for nobody's */
    const struct point_request *points;
    size_t point_count;
    pid_list left_out; /* pids and tids */
    enum bpf_use bpf;
    int64_t buffer; /* bytes for each CPU; 0 for the default */

    line_handler *print; /* NULL for no lines */
    void *print_context;
    int64_t shortest;
};

#define DEFAULT_TRACE_BUFFER (4 * MIB)
