/* From a target to the tasks and CPUs that its perf events are opened on. */
#pragma once

#include "collectors/target.h"
#include "libhptop/syscall.h"

/* Returns the descriptor, or -1 with the errno, its cause and the remedy in `error`. */
int perf_open(const struct perf_event_attr *attr, struct hptop_place place, int leader,
              struct error *error);

/* Whether its events follow tasks. Those of a cgroup or the machine are bound to a CPU. */
static inline bool perf_follows_tasks(const struct target *target)
{
    return target->kind == TARGET_COMMAND || target->kind == TARGET_TASKS;
}

/* The folder of the target's cgroup, for hptop_place.pid. The caller closes it. -1 on failure. */
int perf_open_cgroup(const struct target *target, struct error *error);
