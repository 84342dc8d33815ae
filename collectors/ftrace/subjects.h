/*
 * Adds to a stream of events what the kernel's records leave out: each thread's process, whether it
 * is in the target, and the names of disks. An analysis then needs nothing from this machine.
 */
#pragma once

#include "base/map.h"
#include "collectors/target.h"
#include "model/event.h"

/* Set the first two in a zeroed one. */
struct subjects {
    const struct target *target;
    struct event_sink sink;
    pid_list joined; /* threads found in the target, other than by a fork; the caller empties it */
    struct map threads, disks;
    bool unsure; /* tasks may have entered or left the cgroup */
};

/* Sends what procfs says of the target's threads, as of `time`. */
void subjects_survey(struct subjects *subjects, int64_t time);
/* The take() of an event_sink. */
void subjects_take(void *context, const struct event *event);
void subjects_free(struct subjects *subjects);
