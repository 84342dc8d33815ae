/*
 * What a trace takes from perf events: tracepoints, probes, and system calls where BPF does not
 * count them. Only for builds with HAVE_TRACEFS.
 */
#pragma once

#include "collectors/syscalls/request.h"
#include "collectors/syscalls/taps.h"

struct points;

/* The log and the host must outlive it. NULL on failure. */
struct points *points_open(const struct trace_request *request, bool with_syscalls,
                           struct syscall_log *log, struct host *host, struct error *error);
void points_close(struct points *points);

/* Draining them fills the log. */
struct taps *points_taps(const struct points *points);
