/*
 * The cgroup collector's state, and one visit to one group. A group that uses no CPU can still be
 * written back, reclaimed and stalled, so those files are read at every sample, on kept
 * descriptors. The others cannot move, or matter little, unless one of the first kind did.
 */
#pragma once

#include "collectors/cgroup/io_stat.h"
#include "collectors/cgroup/tree.h"

struct cgroups {
    struct group_tree tree;
    struct block rows, disks;
    const struct hierarchy *unified, *controllers[CONTROLLER_COUNT];
    int mounts_column;
    int64_t interval;
    long others_descriptors; /* the part of the budget that is left to other collectors */
    struct map devices;      /* names, by number */
    int64_t devices_read;
    device_io_list io;
    bool io_uncounted, overflowed;
};

struct visit {
    struct cgroups *cgroups;
    struct group *group;
    int64_t span;
    bool thorough;      /* the quiet files are read too */
    bool active;        /* it ran, or its memory or threads changed, just now or a sample ago */
    bool missed, gone;  /* a file was not there; and that proves the group's removal */
    bool unified;       /* of the last read: whether it was from v2, */
    enum state failure; /* and why it gave NULL */
};

/* The text of one of the group's files, which lasts until the next read, or NULL. */
char *visit_read(struct visit *visit, enum cgroup_file file);
/* Stores the lines that the metric table names for this file. NULL is the last read's failure. */
void visit_store_keys(const struct visit *visit, enum cgroup_file file, const char *text);
/* Stores a file's one number. "max" and its v1 spellings do not apply. */
void visit_store_file(struct visit *visit, enum cgroup_file file, enum cgroup_metric metric);

static inline void visit_store(const struct visit *visit, int metric, int64_t number)
{
    const struct block *rows = &visit->cgroups->rows;

    cell_store(rows->table, visit->group->row, rows->first + metric, number, visit->span);
}

static inline void visit_unknown(const struct visit *visit, int metric, enum state reason)
{
    const struct block *rows = &visit->cgroups->rows;

    cell_set_unknown(rows->table, visit->group->row, rows->first + metric, reason);
}

/* -1 if it is unknown. */
static inline int64_t group_number(const struct cgroups *cgroups, const struct group *group,
                                   int metric)
{
    return cell_number(cgroups->rows.table, group->row, cgroups->rows.first + metric, -1);
}

/* Fills the group's row, but for what is summed from its children. */
void visit_group(struct visit *visit);
/* Sums those, once its children have been visited. */
void visit_finish(const struct visit *visit);

void visit_io(struct visit *visit);
void cgroups_forget_devices(struct cgroups *cgroups);
