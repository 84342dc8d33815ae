/*
 * The rows of processes and threads, as every source of them fills them: procfs, the BPF iterator
 * and the exits collector. A row's key is its id and its start time in ticks.
 */
#pragma once

#include "base/errand.h"
#include "base/users.h"
#include "collectors/cgroup/layout.h"
#include "collectors/tasks/metrics.h"
#include "collectors/tasks/record.h"

/* A running process can change its command line and cgroup, but seldom does. */
#define LABEL_LIFETIME (10 * SECOND)

/* The state of the `tasks` collector. */
struct tasks {
    struct host *host;
    const struct cgroup_layout *layout;
    struct block processes, threads;
    int64_t interval, tick;
    struct users users;
    struct errands *cmdlines;
    struct membership membership;
    struct kept_file accounting;
    int64_t accounting_since; /* of block I/O waits, in ticks; -1 while that is off */
    char *description;

    /* While exits are collected, the rows of tasks that are gone wait here by KEY(row, entity). */
    bool keeps_departed;
    struct map departed;

    struct map by_pid; /* the processes that procfs serves */
    pid_list listing, tids;
    struct iterator *iterator; /* serves the others, or is NULL */
    struct kept_file load;
    int64_t newest_pids[2]; /* at the start of the last pass, and of the one before */
    unsigned doubts;   /* passes in a row since the last listing that may have missed threads */
    bool hears_births; /* the iterator adds new processes to the listing */

    struct sampling *sampling; /* these hold for one pass */
    unsigned pass;
    bool wants_wchan;
    bool sweep_all; /* something changed that concerns even the idle tasks */
};

/* A row, and the span for its counters: if it is newborn they count from zero. */
struct placing {
    uint32_t row;
    int64_t span;
};

/* ROW_NEWBORN for a task with this start time that no earlier sample could have seen. */
enum life tasks_life(const struct tasks *tasks, int64_t start_ticks);
struct placing tasks_add_process(struct tasks *tasks, struct key key, enum life life);
struct placing tasks_add_thread(struct tasks *tasks, struct key key, uint32_t process,
                                enum life life);
/* Says that a task is gone, and if it is a process, its threads too. */
void tasks_depart(struct tasks *tasks, const struct block *block, uint32_t row);
bool tasks_has_departed(const struct tasks *tasks, const struct block *block, uint32_t row);
/* When to look next at a process even if it stays idle. The first times are spread evenly. */
int64_t tasks_next_sweep(const struct tasks *tasks, pid_t pid, bool first);

/* One look at a thread. */
struct sighting {
    uint32_t row;
    int64_t now, span;
    char state;
    bool ran;
    int64_t cpu_wait; /* nanoseconds, or -1 if unknown */
    int64_t io_wait;  /* ticks */
};

/* Stores its state, its waits and what it waits in. The caller keeps *blocked_since for it. */
void tasks_store_waits(struct tasks *tasks, const struct sighting *sighting,
                       int64_t *blocked_since);

/* These read procfs. `tid` is a thread of the process that is still alive. */
void tasks_read_cgroup(struct tasks *tasks, uint32_t process, pid_t tid);
void tasks_read_thread_cgroup(struct tasks *tasks, uint32_t thread);
void tasks_request_cmdline(struct tasks *tasks, uint32_t process, pid_t tid);
void tasks_collect_cmdlines(struct tasks *tasks);
/* Takes memory and user from a status file. NULL is a failure with errno; "" is no memory. */
void tasks_store_status(struct tasks *tasks, uint32_t process, const char *text);
void tasks_store_user(struct tasks *tasks, uint32_t process, uid_t uid);
/* Puts spaces between the arguments of a command line, in place. */
void tasks_join_arguments(struct buffer *arguments);

/*
 * Store what the kernel's own structures say, in the terms of procfs. No counter falls. User and
 * system time are rounded down to a multiple of `grain` microseconds.
 */
void facts_store_work(const struct block *block, uint32_t row, const struct work *work,
                      int64_t grain, int64_t span);
/* All but its name, work, state and waits. */
void facts_store_thread(struct tasks *tasks, uint32_t row, const struct thread_facts *facts,
                        int64_t span);
void facts_store_process(struct tasks *tasks, uint32_t row, const struct process_facts *facts,
                         int64_t span);
/* A column that the metric table has from a file and these functions lack, or NULL. */
const char *facts_missing_column(void);
