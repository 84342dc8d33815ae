/* Traces the scheduler, and whatever else is wanted, in private instances. One thread uses it. */
#pragma once

#include "base/quantity.h"
#include "collectors/target.h"
#include "model/event.h"

#define SMALLEST_BUFFER (16 * KIB)
#define LARGEST_BUFFER GIB

/* The pointers must outlive the tracer. */
struct tracer_setup {
    struct host *host;
    const struct target *target; /* NULL for the bare events, without tasks and disks named */
    unsigned features;
    int64_t buffer; /* bytes for each CPU; 0 for the usual */
    struct event_sink sink;
};

struct tracer;

/* Sets everything up, and sends nothing yet. NULL with the reason and a remedy. */
struct tracer *tracer_open(const struct tracer_setup *setup, struct error *error);
/* Removes the instances, which takes the kernel a tenth of a second or two. */
void tracer_close(struct tracer *tracer);

/* The wanted features that this kernel has. */
unsigned tracer_features(const struct tracer *tracer);

/* Sends EVENT_START, then the CPUs and the target's threads. */
bool tracer_start(struct tracer *tracer, struct error *error);
/* Readable when a buffer is filling up. Drain at least every TRACER_PERIOD all the same. */
int tracer_descriptor(const struct tracer *tracer);
/* Sends all events up to tracer_horizon(). False if a CPU that came online cannot be traced. */
bool tracer_drain(struct tracer *tracer, struct error *error);
int64_t tracer_horizon(const struct tracer *tracer);
/* Sends the remaining events, then EVENT_END. */
void tracer_stop(struct tracer *tracer);

/* Puts an EVENT_MARK into the stream. */
void tracer_mark(struct tracer *tracer, const char *text);

#define TRACER_PERIOD (100 * MILLISECOND)
