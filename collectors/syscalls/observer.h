/*
 * A trace of system calls, tracepoints and probes. System calls are counted by BPF where that is
 * permitted, and otherwise from perf events. One thread uses an observer. Times are on
 * CLOCK_MONOTONIC. Only for builds with HAVE_TRACEFS.
 */
#pragma once

#include <poll.h>

#include "analysis/syscall_summary.h"
#include "collectors/syscalls/request.h"

#define TRACE_LEFT_OUT "this hptop was built without libtracefs, which tracing needs"

struct observer;

/* The request must outlive it. NULL on failure. */
struct observer *observer_open(const struct trace_request *request, struct error *error);
void observer_close(struct observer *observer);

/* Why system calls come from perf events although BPF was not ruled out, or NULL. */
const char *observer_why_not_bpf(const struct observer *observer);

void observer_start(struct observer *observer);
/* Drains what is left. */
void observer_stop(struct observer *observer);

enum { OBSERVER_DESCRIPTORS = 2 };
#define OBSERVER_PERIOD (20 * MILLISECOND)

/* Drain when one of these is readable, and at least once in each period. */
void observer_descriptors(const struct observer *observer,
                          struct pollfd descriptors[OBSERVER_DESCRIPTORS]);
void observer_drain(struct observer *observer);

/* The summary so far. */
void observer_summarize(struct observer *observer, struct summary_style style, sheet_list *sheets);
struct trace_losses observer_losses(struct observer *observer);
