/*
 * Where a target's threads sleep, from samples of their kernel stacks in procfs. Unlike a
 * tracepoint, this also shows a thread that went to sleep before anybody looked.
 */
#pragma once

#include "base/map.h"
#include "collectors/target.h"
#include "model/sheet.h"

/* Set `target` in a zeroed one. */
struct sleep_stacks {
    const struct target *target;
    pid_list threads; /* those that are yet to be read in this round */
    struct map stacks;
    uint64_t samples;
    int failure; /* the errno for which stacks cannot be read, or 0 */
};

/* Reads a bounded number of threads, each in its turn. */
void sleep_stacks_sample(struct sleep_stacks *stacks);
/* Adds the `top` commonest stacks, with their share of all the samples of sleeping threads. */
void sleep_stacks_report(const struct sleep_stacks *stacks, size_t top, sheet_list *sheets);
void sleep_stacks_free(struct sleep_stacks *stacks);
