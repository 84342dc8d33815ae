/*
 * A collector is one kernel source: tables of metrics, and functions to open, sample and close it.
 * It never prints, exits or computes a rate, and it changes rows only in sample(). Collectors run
 * in the order of registry.c, on one thread, and each sees the frame built so far.
 */
#pragma once

#include "base/host.h"
#include "base/quantity.h"
#include "model/cell.h"
#include "model/focus.h"

struct cgroup_layout;

/* What can change without a trace is read again at least this often. */
#define OLDEST_VALUE (30 * SECOND)

/* A collector that comes earlier in the registry, and so outlives the one that asks for it. */
struct peer {
    void *state;
    const char *absence; /* without a state: "off", or "unavailable: " and the reason */
};

/* All of this outlives the collector. The schema has its `sets`; open() may add more to it. */
struct setup {
    struct host *host;
    struct frame *frame;
    const struct cgroup_layout *layout;
    struct peer (*find_peer)(const struct setup *setup, const char *name);
    int64_t interval;
    const char *events; /* the perf events to count, or NULL; only valid during open() */
};

struct sampling {
    const struct focus *focus;
    const struct host *host;
    int64_t start, previous; /* of this sample and of the last whole one, which is 0 if none */
    int64_t deadline;        /* if not 0, a first glance is wanted by then, however partial */
    int64_t batch, grain;
};

/*
 * The time for a batch of reads. It stands still for a thousandth of the interval, so that rows
 * read together get equal spans, which cost nothing to store.
 */
static inline int64_t sampling_time(struct sampling *sampling)
{
    int64_t now = sampling->host->snapshots ? sampling->start : host_now(sampling->host);

    if (now - sampling->batch >= sampling->grain)
        sampling->batch = now;
    return sampling->batch;
}

/* The span since *confirmed, which becomes now. NEW_BASELINE the first time. */
static inline int64_t sampling_span(struct sampling *sampling, int64_t *confirmed)
{
    int64_t before = *confirmed;

    *confirmed = sampling_time(sampling);
    return before && *confirmed > before ? *confirmed - before : NEW_BASELINE;
}

struct collector {
    const char *name; /* for --with and --without */
    const char *summary;
    bool on_request;               /* off without --with */
    const struct metric_set *sets; /* ends with an empty one */

    /* Returns its state, or NULL with the reason and a remedy. */
    void *(*open)(const struct setup *setup, struct error *error);
    /* False says what is missing from this sample, and why. It is called again all the same. */
    bool (*sample)(void *state, struct sampling *sampling, struct error *error);
    void (*close)(void *state);

    /* Optional: called before a sample, to add or hide the metrics that a viewer chooses. */
    void (*prepare)(void *state, const struct focus *focus);

    /* Optional: a summary that also says how it works here. */
    const char *(*describe)(void *state);

    /* Optional: between samples, drain() is called whenever the descriptor is readable. */
    int (*descriptor)(void *state);
    void (*drain)(void *state);
};

/* Ends with NULL. */
extern const struct collector *const collectors[];
