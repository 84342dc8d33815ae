/* The columns of processes and threads, whichever source fills them. */
#pragma once

#include "collectors/reading.h"

enum task_file { TASK_STAT = 1, TASK_STATUS, TASK_MEMORY, TASK_IO };

/*
 * The metrics that code sets by name; both tables start with the same ones. One that only the table
 * describes comes after them, and is read from procfs.
 */
enum task_metric {
    TASK_ID,
    TASK_CPU,
    TASK_CPU_USER,
    TASK_CPU_SYSTEM,
    TASK_MINOR_FAULTS,
    TASK_MAJOR_FAULTS,
    TASK_START,
    TASK_CGROUP,
    TASK_CGROUP_PATHS,
    TASK_EXITED,
    SHARED_TASK_METRICS,
};

enum process_metric {
    PROCESS_PPID = SHARED_TASK_METRICS,
    PROCESS_USER,
    PROCESS_UID,
    PROCESS_CMDLINE,
    PROCESS_THREADS,
    PROCESS_CHILDREN_USER,
    PROCESS_CHILDREN_SYSTEM,
    PROCESS_EXIT_STATUS,
    PROCESS_EXIT_SIGNAL,
    NAMED_PROCESS_METRICS,
};

enum thread_metric {
    THREAD_COMM = SHARED_TASK_METRICS,
    THREAD_STATE,
    THREAD_POLICY,
    THREAD_PRIORITY,
    THREAD_NICE,
    THREAD_PROCESSOR,
    THREAD_WCHAN,
    THREAD_CPU_WAIT,
    THREAD_IO_WAIT,
    THREAD_IO_READ,
    THREAD_IO_WRITE,
    THREAD_VOLUNTARY_SWITCHES,
    THREAD_FORCED_SWITCHES,
    NAMED_THREAD_METRICS,
};

/* Processes, threads, and the empty set that ends the list. */
extern const struct metric_set task_sets[3];

/* The name of a SCHED_ policy. */
const char *task_policy_name(int64_t policy);
