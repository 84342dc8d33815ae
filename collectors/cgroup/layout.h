/*
 * Which cgroup hierarchies are mounted, and where. Every cgroup path in hptop starts from the top
 * of its hierarchy's mount, so that it names a folder that can be opened.
 */
#pragma once

#include "base/host.h"
#include "base/pids.h"

enum controller {
    CONTROLLER_CPUACCT,
    CONTROLLER_CPU,
    CONTROLLER_MEMORY,
    CONTROLLER_IO,
    CONTROLLER_PIDS,
    CONTROLLER_CPUSET,
    CONTROLLER_PERF_EVENT,
    CONTROLLER_COUNT,
};

struct hierarchy {
    char *point;
    char *root; /* the cgroup that is mounted there, as /proc/PID/cgroup spells it */
    bool unified;
    unsigned controllers; /* a bit for each; the unified one has all that no other has */
};

struct cgroup_layout {
    ARRAY(struct hierarchy) hierarchies;
};

/* Never fails: a machine may have no hierarchy at all. */
struct cgroup_layout *layout_open(struct host *host);
void layout_free(struct cgroup_layout *layout);

/* These give NULL if there is none. */
const struct hierarchy *layout_find(const struct cgroup_layout *layout, enum controller controller);
const struct hierarchy *layout_unified(const struct cgroup_layout *layout);

/* False in a container, where the top of each mount is an ordinary cgroup. */
bool layout_shows_machine(const struct cgroup_layout *layout, const struct host *host);

/* What a task's cgroup file says. Zeroed is empty. */
struct membership {
    /* The path in the hierarchy that accounts CPU, or in the unified one if that goes deeper. */
    struct buffer cgroup;
    struct buffer paths; /* a line for each distinct path */
};

/* Alters `text`. A cgroup that lies outside its mount is labelled "(outside) " and its own path. */
void layout_parse_membership(const struct cgroup_layout *layout, char *text,
                             struct membership *membership);
void membership_free(struct membership *membership);

/* Appends the processes, or threads, of a cgroup and its descendants in every hierarchy, sorted. */
void layout_list_tasks(const struct cgroup_layout *layout, struct host *host, const char *path,
                       bool threads, pid_list *tasks);
