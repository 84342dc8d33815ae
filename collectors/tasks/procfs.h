/*
 * The procfs task collector's state, shared by its files. Most tasks did nothing since the last
 * sample, and the design is about proving that cheaply: a process's CPU clock says whether any of
 * its threads ran, and their own run times say which.
 */
#pragma once

#include <time.h>

#include "base/errand.h"
#include "base/task_stat.h"
#include "base/users.h"
#include "collectors/cgroup/layout.h"
#include "collectors/tasks/metrics.h"

struct thread {
    pid_t tid;
    uint32_t row;
    int64_t runtime, slices;
    int64_t read_at, blocked_since;
    unsigned read_pass, ran_pass;
    bool restless; /* runnable, uninterruptible or just born: to be read whatever the clock says */
    bool gone;
    struct kept_file schedstat, stat, status, io;
};

struct process {
    pid_t pid;
    uint32_t row;
    clockid_t clock;
    bool has_clock, restless;
    int64_t cpu_time;
    int64_t unexplained; /* cpu_time less its living threads' run times */
    int64_t confirmed, sweep_due, labelled;
    int64_t program; /* changes at an exec */
    unsigned listed_pass, ran_pass;
    unsigned searches; /* through all its threads for the ones that ran, since the last sweep */
    ARRAY(struct thread) threads;
    struct kept_file stat, status;
};

struct tasks {
    struct host *host;
    const struct cgroup_layout *layout;
    struct block processes, threads;
    int64_t interval;
    struct map by_pid;
    struct users users;
    struct errands *cmdlines;
    struct membership membership;
    pid_list listing, tids;
    int64_t accounting_since; /* of block I/O waits; -1 while that is off */

    struct sampling *sampling; /* these hold for one pass */
    unsigned pass;
    bool wants_wchan;
};

/* A task counts as active for this many samples after it ran, and keeps its files open. */
enum { ACTIVE_PASSES = 8 };

static inline bool recently(const struct tasks *tasks, unsigned pass)
{
    return pass && tasks->pass - pass <= ACTIVE_PASSES;
}

/* ROW_NEWBORN for a task with this start time that no earlier sample could have seen. */
enum life tasks_life(const struct tasks *tasks, int64_t start_ticks);
/* The span of a newborn's counters. */
int64_t tasks_newborn_span(const struct tasks *tasks, int64_t start_ticks);

/* These are false if the process is gone, or its pid is now another's. */
bool process_sample(struct tasks *tasks, struct process *process, bool in_sight);
/* Also removes its rows. */
void process_free(struct tasks *tasks, struct process *process);
void process_read_cgroup(struct tasks *tasks, struct process *process);

enum reading {
    READ_IF_IT_RAN,
    READ_IF_IT_RAN_KEEPING, /* and keep schedstat open, as this will be asked again */
    READ_AFRESH,            /* also what can change while it sleeps */
};

/* Sets `gone` if it is. A thread without a row gets one. */
void thread_sample(struct tasks *tasks, struct process *process, struct thread *thread,
                   enum reading reading);
void thread_read_cgroup(struct tasks *tasks, const struct process *process,
                        const struct thread *thread);
void thread_close_files(struct tasks *tasks, struct thread *thread);
