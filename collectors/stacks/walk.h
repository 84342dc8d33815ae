/* Turns a sample into a stack of the profile. Nothing of the sample's stack memory is kept. */
#pragma once

#include "collectors/stacks/tracker.h"

/* `register_mask` is the event's sample_regs_user. */
uint32_t walk_sample(struct tracker *tracker, const struct perf_record *record,
                     uint64_t register_mask);
/* A stack that consists of a remark. */
uint32_t walk_label(struct tracker *tracker, pid_t pid, pid_t tid, const char *label);
/* Counts one sample. */
void walk_count(struct tracker *tracker, uint32_t stack, int64_t weight);

/* The CPU time that a sample of `cycles` stands for, when the kernel aims for one each `period`. */
static inline int64_t time_of_cycles(uint64_t cycles, int64_t period)
{
    /* Each task starts with far shorter periods. No CPU takes over 2 ns for a cycle. */
    return cycles < (uint64_t)period / 2 ? (int64_t)cycles * 2 : period;
}
