/*
 * The procfs source of tasks, shared by its files. Most tasks did nothing since the last
 * sample, and the design is about proving that cheaply: a process's CPU clock says whether any of
 * its threads ran, and their own run times say which.
 */
#pragma once

#include <time.h>

#include "base/task_stat.h"
#include "collectors/tasks/tasks.h"

struct thread {
    pid_t tid;
    uint32_t row;
    int64_t runtime, slices;
    int64_t read_at, blocked_since;
    unsigned read_pass, ran_pass;
    bool restless; /* runnable, uninterruptible or just born: to be read whatever the clock says */
    bool gone;
    int64_t placed; /* when its own cgroup was read */
    bool ran_since_placed;
    bool io_denied;
    struct kept_file schedstat, stat, status, io;
};

struct process {
    pid_t pid;
    uint32_t row;
    clockid_t clock;
    bool has_clock, restless, ran_since_labelled;
    int64_t cpu_time;
    int64_t unexplained; /* cpu_time less its living threads' run times */
    int64_t confirmed, sweep_due, labelled;
    uint64_t memory; /* changes with the use of memory */
    int64_t program; /* changes at an exec */
    unsigned listed_pass, ran_pass;
    unsigned searches; /* through all its threads for the ones that ran, since the last sweep */
    ARRAY(struct thread) threads;
    struct kept_file stat, status;
};

/* Serves the processes in the listing, and drops the others. Returns how many threads they have. */
size_t procfs_sample(struct tasks *tasks);
void procfs_close(struct tasks *tasks);

/* A task counts as active for this many samples after it ran, and keeps its files open. */
enum { ACTIVE_PASSES = 8 };

static inline bool recently(const struct tasks *tasks, unsigned pass)
{
    return pass && tasks->pass - pass <= ACTIVE_PASSES;
}

/* False if the process is gone, or its pid is now another's. */
bool process_sample(struct tasks *tasks, struct process *process, bool in_sight);
/* Its rows depart. */
void process_free(struct tasks *tasks, struct process *process);
/* Stores what a stat file says of a process or thread. */
void procfs_store_stat(const struct tasks *tasks, const struct block *block, uint32_t row,
                       const struct task_stat *stat, int64_t span);

enum reading {
    READ_IF_IT_RAN,
    READ_IF_IT_RAN_KEEPING, /* and keep schedstat open, as this will be asked again */
    READ_IDLE,   /* only what can change while it sleeps, as it is known not to have run */
    READ_AFRESH, /* also what can change while it sleeps */
};

/* Sets `gone` if it is. A thread without a row gets one. */
void thread_sample(struct tasks *tasks, struct process *process, struct thread *thread,
                   enum reading reading);
void thread_close_files(struct tasks *tasks, struct thread *thread);
