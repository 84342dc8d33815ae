/* The columns of cgroups, and the control files that they come from. */
#pragma once

#include "collectors/cgroup/layout.h"
#include "collectors/reading.h"

enum cgroup_file {
    FILE_CPU_USAGE = 1,
    FILE_IO_BYTES,
    FILE_MEMORY_CHARGED,
    FILE_PIDS,
    FILE_PRESSURE_CPU,
    FILE_PRESSURE_MEMORY,
    FILE_PRESSURE_IO,
    /* These are read only while a group is active or in sight, and in sweeps. */
    FIRST_QUIET_FILE,
    FILE_CPU_SPLIT = FIRST_QUIET_FILE,
    FILE_CPU_THROTTLING,
    FILE_CPU_QUOTA,
    FILE_CPU_PERIOD,
    FILE_CPUSET,
    FILE_IO_OPERATIONS,
    FILE_MEMORY_STAT,
    FILE_MEMORY_SWAP,
    FILE_MEMORY_MAX,
    FILE_MEMORY_EVENTS,
    FILE_PIDS_MAX,
    FILE_THREADS,
    CGROUP_FILES,
};

struct control_file {
    enum controller controller;
    const char *v1, *v2; /* NULL where that version has no such file */
};

extern const struct control_file control_files[CGROUP_FILES];

/* The metrics that code refers to. Others need only their row in the table. */
enum cgroup_metric {
    CGROUP_PATH,
    CGROUP_TASKS,
    CGROUP_TASKS_MAX,
    CGROUP_CPU,
    CGROUP_CPU_USER,
    CGROUP_CPU_SYSTEM,
    CGROUP_CPU_QUOTA,
    CGROUP_CPU_PERIOD,
    CGROUP_CPUSET,
    CGROUP_MEM_CHARGED,
    CGROUP_MEM_ANON,
    CGROUP_MEM_FILE,
    CGROUP_MEM_SWAP,
    CGROUP_MEM_MAX,
    CGROUP_OOM_KILLS,
    CGROUP_IO, /* and the rest of enum io_counter */
};

enum io_counter { IO_BYTES_READ, IO_BYTES_WRITTEN, IO_READS, IO_WRITES, IO_COUNTERS };
enum cgroup_disk_metric { CGROUP_DISK_NAME, CGROUP_DISK_IO };

enum { SET_CGROUPS, SET_CGROUP_DISKS, SET_CGROUP_HOST };
extern const struct metric_set cgroup_sets[];
