/* The options of `hptop trace`, in which order matters, and the request that they amount to. */
#pragma once

#include "cli/options.h"
#include "collectors/syscalls/request.h"

/* A tracepoint or probe as typed. */
struct typed_point {
    char *name;
    bool is_probe;
    const char *filter, *cgroup;
};

struct trace_settings {
    ARRAY(struct typed_point) points;
    struct words selected, excluded; /* system calls */
    const char *cgroup;              /* of whatever no other -G is bound to */
    bool summary, with_summary, per_process, no_syscalls;
    int64_t shortest, buffer, depth;
    pid_list left_out;
    enum bpf_use bpf;
    const char *graph;
};

extern const struct option_spec trace_options[];
void trace_settings_free(void *whole);

/* Owns what the request points to. Zeroed is empty. */
struct trace_plan {
    struct trace_request request;
    struct syscall_table *table;
    ARRAY(struct target *) targets; /* the first is that of the system calls */
    ARRAY(struct point_request) points;
};

/* `command` is the waiting process, or 0. Free the plan whether or not this succeeds. */
bool trace_plan_make(struct trace_plan *plan, const struct options *options,
                     const struct trace_settings *settings, pid_t command, struct error *error);
void trace_plan_free(struct trace_plan *plan);
