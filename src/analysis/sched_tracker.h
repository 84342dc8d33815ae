/*
 * Follows each thread from phase to phase through a stream of events, and tells an observer where
 * its time went. Time that lost events leave in doubt is PHASE_UNKNOWN. Any stream is safe to feed.
 */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "model/event.h"

enum { MOST_TASKS = 1 << 19 /* alive at once */ };

struct sched_task {
    pid_t tid, pid; /* pid is 0 if unknown */
    char comm[COMM_SIZE];
    bool member; /* of the target */

    enum phase phase;
    int64_t entered, since; /* the phase began; its time has been reported up to here */
    int64_t blamed;         /* how far its wait has been put down to others */
    bool presumed;          /* the phase is from procfs, and no event has borne it out */
    bool woken_early;       /* while it was still on its way to sleep */
    struct sched_cpu *cpu;  /* that it runs on or waits for, or NULL */
    struct sched_task *next_waiting, *previous_waiting;

    /* These are the observer's. */
    void *account, *waker;
    int64_t futex_since, reclaim_since;
};

struct sched_cpu {
    struct sched_task *current; /* NULL while it is not known */
    struct sched_task *waiting;
    struct sched_task idle;
    int64_t since, busy_time, idle_time;
    uint64_t switches;
    bool offline;
};

/* All but `spent` may be NULL. */
struct sched_observer {
    void *context;
    /* The task was in its phase for `time` more, up to task->since. */
    void (*spent)(void *context, struct sched_task *task, int64_t time);
    void (*woken)(void *context, struct sched_task *task, const struct event *wake);
    /* It runs at last, `latency` after it was woken. */
    void (*dispatched)(void *context, struct sched_task *task, int64_t latency);
    /* A member waited for `time` while `by` had its CPU. */
    void (*displaced)(void *context, struct sched_task *task, struct sched_task *by, int64_t time);
    void (*switched)(void *context, struct sched_task *from, struct sched_task *to,
                     const struct event *event);
    /* It is about to be freed. */
    void (*ended)(void *context, struct sched_task *task);
};

/* Set `observer` in a zeroed one. */
struct sched_tracker {
    struct sched_observer observer;
    struct map tasks;               /* by KEY(tid, 0) */
    ARRAY(struct sched_cpu *) cpus; /* by number; NULL for one never heard of */
    int64_t now, doubtful_until;
    uint64_t lost;
};

void tracker_feed(struct sched_tracker *tracker, const struct event *event);
/* Moves the clock on to `time`, and reports all time up to then. */
void tracker_settle(struct sched_tracker *tracker, int64_t time);
/* Reports only the time of those who wait for a CPU, which costs less. */
void tracker_settle_waiting(struct sched_tracker *tracker, int64_t time);
void tracker_free(struct sched_tracker *tracker);

static inline struct sched_task *tracker_find(const struct sched_tracker *tracker, pid_t tid)
{
    return map_get(&tracker->tasks, KEY(tid, 0));
}
