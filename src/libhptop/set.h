/*
 * A set is a plan's events, opened at one or more places and summed over them. Each event succeeds
 * or fails alone. One thread uses a set at a time. The plan must outlive it.
 */
#pragma once

#include "plan.h"
#include "syscall.h"

struct hptop_set;

enum hptop_set_flag {
    HPTOP_SET_INHERIT = 1 << 0, /* also counts the threads and children started later */
    HPTOP_SET_ON_EXEC = 1 << 1, /* starts by itself when the task calls exec */
    /*
     * Reads a group in one call. That goes wrong if the group's CPU is taken offline, or if its
     * task forks while the group is being opened.
     */
    HPTOP_SET_READ_GROUPS = 1 << 2,
};

/* NULL without memory. */
struct hptop_set *hptop_set_create(const struct hptop_plan *plan);
void hptop_set_free(struct hptop_set *set);

/*
 * Opens the events at these places too, stopped unless the set is running. An event that fails at
 * one of them has failed altogether, but tasks and CPUs that are gone are passed over. False
 * without memory.
 */
bool hptop_set_open(struct hptop_set *set, const struct hptop_place *places, size_t count,
                    unsigned flags);
/* Closes the events on a CPU, and keeps what they have counted. */
void hptop_set_close_cpu(struct hptop_set *set, int cpu);

void hptop_set_start(struct hptop_set *set);
void hptop_set_stop(struct hptop_set *set);
/* Fetches the counts from the kernel. */
void hptop_set_read(struct hptop_set *set);
/* Makes the last reading the zero of those to come. */
void hptop_set_mark(struct hptop_set *set);

struct hptop_count {
    double value;   /* scaled for multiplexing; seconds for a clock; NaN if unknown */
    double running; /* percent of the time for which it held a counter; NaN if it is not open */
    bool ran;       /* whether its tasks or CPUs ran at all */
    int problem;    /* the errno for which it is not open, or 0 */
};

/* From the mark to the last reading. */
struct hptop_count hptop_set_count(const struct hptop_set *set, int event);
/* Says why a count is unknown. */
void hptop_set_explain(const struct hptop_set *set, int event, char *text, size_t size);
