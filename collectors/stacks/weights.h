/* What a stack counts for: the events that each weight needs, and what it makes of their records.
 */
#pragma once

#include "collectors/ftrace/format.h"
#include "collectors/perf/ring.h"
#include "collectors/stacks/profiler.h"
#include "collectors/stacks/walk.h"

enum { MOST_WEIGHT_FIELDS = 4 };

struct weigher;

struct weight {
    const char *name;
    enum profile_unit unit;
    /* The first event that it adds has stacks, and any second one has none. */
    bool (*open)(struct weigher *weigher, struct error *error);
    /* Gets the samples of both, and the records of context switches. */
    void (*take)(struct weigher *weigher, const struct perf_record *record);
    /* These are optional. The second credits what is still going on. */
    void (*start)(struct weigher *weigher, int64_t now);
    void (*settle)(struct weigher *weigher, int64_t now);
};

struct weigher {
    struct profile_request request;
    const struct target *target;
    struct target machine;
    struct perf_rings *rings;
    struct tracker tracker;
    struct profile profile;

    struct tracing *tracing;
    struct trace_field fields[MOST_WEIGHT_FIELDS];
    struct map remembered; /* stacks by page, or whether a device is stacked */
    bool counts_cycles;
};

extern const struct weight cpu_weight, offcpu_weight, hits_weight;
/* These need the fields of tracepoints, and so HAVE_TRACEFS. */
extern const struct weight mem_weight, heap_weight, block_weight;

/* Adds the event whose stacks are wanted. `filter` may be NULL. */
bool weigher_add_stacks(struct weigher *weigher, struct perf_event_attr attr, const char *filter,
                        struct error *error);
/* Sets `attr` to sample each hit of a tracepoint. */
bool weigher_tracepoint(struct weigher *weigher, const char *name, struct perf_event_attr *attr,
                        struct error *error);

static inline uint32_t weigher_stack(struct weigher *weigher, const struct perf_record *record)
{
    return walk_sample(&weigher->tracker, record, UNWIND_SAMPLED);
}
