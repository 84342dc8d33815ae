/*
 * Block requests, from their issue to a device until they complete. Completion is reported in
 * whichever task was interrupted, so it finds its request by device and sector.
 */
#pragma once

#include "base/map.h"
#include "model/event.h"
#include "model/histogram.h"

struct sched_disk {
    int64_t device;
    char *name; /* or NULL */
    uint64_t bytes;
    struct histogram latency;
};

/* A request has completed, with `bytes` that `owner` had queued `wait` ago. */
typedef void io_done(void *owner, bool write, uint64_t bytes, int64_t wait);

/* Zeroed is empty. `done` is needed only with disks_queue(). */
struct sched_disks {
    io_done *done;
    struct map disks; /* by KEY(device, 0) */
    /* Two generations of each, so that what never completes is forgotten in the end. */
    struct map issued[2], queued[2];
};

void disks_feed(struct sched_disks *disks, const struct event *event);
/* Puts an EVENT_IO_QUEUE down to `owner`. */
void disks_queue(struct sched_disks *disks, const struct event *event, void *owner);
void disks_free(struct sched_disks *disks);
