/* Samples the call stacks of a target into a profile. One thread uses a profiler at a time. */
#pragma once

#include "analysis/profile.h"
#include "base/quantity.h"
#include "collectors/target.h"

/* How often to drain, so that a process's files are opened before it is gone. */
#define PROFILER_PACE (25 * MILLISECOND)

/* Zero or NULL is the default. The texts must outlive the profiler. */
struct profile_request {
    const char *weight, *symfs;
    int64_t frequency, stack_size, buffer;
    bool frame_pointers;
};

struct profiler;

/* The target must outlive the profiler. NULL on failure. */
struct profiler *profiler_open(const struct target *target, const struct profile_request *request,
                               struct error *error);
void profiler_close(struct profiler *profiler);

void profiler_start(struct profiler *profiler);
/* For poll(2): readable when it is time to drain. */
int profiler_descriptor(const struct profiler *profiler);
void profiler_drain(struct profiler *profiler);
void profiler_stop(struct profiler *profiler);

/* The profile so far, which the profiler owns. Only its counts are fit to use. */
const struct profile *profiler_counts(const struct profiler *profiler);
/* The same, brought up to date and with every location named. `report` may be NULL. */
struct profile *profiler_result(struct profiler *profiler, progress_report *report);
