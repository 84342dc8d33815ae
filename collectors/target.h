/* What a counter, tracer or profiler is pointed at, once the user's names are resolved. */
#pragma once

#include "collectors/cgroup/layout.h"

enum target_kind {
    TARGET_COMMAND, /* pids holds one process, which waits to exec; its children are included */
    TARGET_TASKS,   /* pids with all their threads, and tids alone */
    TARGET_CGROUP,  /* with its descendants */
    TARGET_MACHINE,
};

/* Owns everything in it. */
struct target {
    enum target_kind kind;
    pid_list pids, tids;
    char *cgroup; /* its path, for TARGET_CGROUP */
    struct host *host;
    struct cgroup_layout *layout;
};

/* Opens the host and its layout. The caller then fills in the rest. */
bool target_init(struct target *target, enum target_kind kind, struct error *error);
void target_free(struct target *target);

/* These replace `list` with what is in the target now, sorted. */
void target_list_processes(const struct target *target, pid_list *list);
void target_list_threads(const struct target *target, pid_list *list);

/*
 * Opens the cgroup's folder in a hierarchy, such as layout_unified() or layout_find() gives. Fails,
 * with -1, if that is NULL or the cgroup has no threads there but has them elsewhere.
 */
int target_open_cgroup(const struct target *target, const struct hierarchy *hierarchy,
                       struct error *error);

/* Replaces `cpus` with the numbers of the CPUs online. */
typedef ARRAY(int) cpu_list;
void target_list_cpus(const struct target *target, cpu_list *cpus);
