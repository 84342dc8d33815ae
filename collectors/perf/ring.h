/*
 * Sampling events over a target. All of them write to one mapped ring for each CPU, and come out
 * parsed and in time order. One thread uses a set of rings at a time.
 */
#pragma once

#include "collectors/perf/places.h"
#include "collectors/perf/record.h"

struct perf_rings;

/*
 * `size` is the bytes for each CPU, rounded up to a power of two, and halved for as long as the
 * limit on locked memory refuses it. NULL on failure.
 */
struct perf_rings *perf_rings_create(size_t size, struct error *error);
void perf_rings_free(struct perf_rings *rings);

/*
 * Opens `attr`, disabled, on each CPU: for each thread of a target of tasks, with inheritance
 * except for lone tids, or for the cgroup or machine. A command's events start at its exec.
 * The clock and RECORD_ALWAYS are set here, and sample_type may add RECORD_OPTIONAL. `filter` is a
 * tracepoint filter, or NULL. The target must outlive the rings; each event may have its own.
 *
 * Returns the event's number, counted from 0, or -1 with the errno in error->number. A failure
 * leaves nothing behind, so the caller can try another event, or exclude_kernel after EACCES.
 */
int perf_rings_add(struct perf_rings *rings, const struct perf_event_attr *attr, const char *filter,
                   const struct target *target, struct error *error);
void perf_rings_enable(struct perf_rings *rings);
void perf_rings_disable(struct perf_rings *rings);

/* For poll(2): readable when a ring is a quarter full. */
int perf_rings_descriptor(const struct perf_rings *rings);

/* The record lasts until the handler returns. */
typedef void perf_handler(void *context, const struct perf_record *record);

/*
 * Hands over the records that are no later than `until` on CLOCK_MONOTONIC, oldest first, and those
 * of PERF_RECORD_LOST among them. Give the time of the call while the events run, and INT64_MAX
 * once they are disabled. Also follows CPUs that come and go, so call it a few times a second.
 */
void perf_rings_drain(struct perf_rings *rings, int64_t until, perf_handler *handle, void *context);

/* The records that found their ring full. It reads every descriptor, so ask seldom. */
uint64_t perf_rings_lost(const struct perf_rings *rings);
