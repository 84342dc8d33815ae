/* The columns of processes and threads, whichever source fills them. */
#pragma once

#include "collectors/reading.h"

enum task_file { TASK_STAT = 1, TASK_STATUS, TASK_MEMORY, TASK_IO };

/* The metrics that code sets by name. Those that the table alone describes come after them. */
enum process_metric {
    PROCESS_PID,
    PROCESS_USER,
    PROCESS_UID,
    PROCESS_CMDLINE,
    PROCESS_CGROUP,
    PROCESS_CGROUP_PATHS,
    PROCESS_EXITED,
    PROCESS_CPU,
};

enum thread_metric {
    THREAD_TID,
    THREAD_COMM,
    THREAD_STATE,
    THREAD_POLICY,
    THREAD_WCHAN,
    THREAD_CGROUP,
    THREAD_CGROUP_PATHS,
    THREAD_EXITED,
    THREAD_CPU,
    THREAD_CPU_WAIT,
    THREAD_IO_WAIT,
};

/* Processes, threads, and the empty set that ends the list. */
extern const struct metric_set task_sets[3];

/* The name of a SCHED_ policy. */
const char *task_policy_name(int64_t policy);
