/* The folders of all cgroup hierarchies, joined by path into one tree of groups. */
#pragma once

#include "collectors/cgroup/layout.h"
#include "collectors/cgroup/metrics.h"

enum { MOST_HIERARCHIES = CONTROLLER_COUNT + 1, DEEPEST_GROUP = 64 };

struct folder {
    uint64_t inode; /* 0 where the hierarchy has no such folder */
    unsigned seen;  /* in this scan */
    bool newborn;   /* made since the scan before */
};

struct group {
    char *path;
    struct group *parent;
    ARRAY(struct group *) children;
    struct folder folders[MOST_HIERARCHIES]; /* in the order of the layout */
    bool moved;                              /* one of them came or went in this scan */
    bool replaced;                           /* one of them was removed and made again */

    /* The rest is the reader's. */
    uint32_t row;
    struct kept_file files[CGROUP_FILES];
    unsigned absent; /* a bit for each file that was not there */
    int64_t confirmed, sweep_due;
    unsigned active_pass;
    bool machine;                  /* the true root, and not just the top of a mount */
    int64_t own_tasks;             /* where no controller counts them; else -1 */
    int64_t tasks_waited;          /* since they were last listed; 0 to list them now */
    int64_t own_kills, past_kills; /* where its descendants' are not included; else -1 */
};

struct group_tree {
    struct host *host;
    const struct cgroup_layout *layout;
    struct group *top;
    struct map by_name;
    uint64_t newest[MOST_HIERARCHIES]; /* the largest inode seen in each */
    unsigned scans;
    struct error problem; /* why the last scan was incomplete */
};

/*
 * Adds the groups that are new, and stamps the folders that exist. False if some could not be
 * listed. Call group_settle() on each group afterwards.
 */
bool tree_scan(struct group_tree *tree);
/* Forgets the folders that the last scan did not see. False if none is left. */
bool group_settle(const struct group_tree *tree, struct group *group);
/* Asks the kernel whether all of its folders are still there. */
bool group_exists(const struct group_tree *tree, const struct group *group);
void group_close_files(const struct group_tree *tree, struct group *group);
/* Frees it with its descendants. The caller takes it out of its parent's list. */
void group_free(struct group_tree *tree, struct group *group);
void tree_free(struct group_tree *tree);

/* `hierarchy` may be NULL. */
static inline bool group_is_in(const struct group_tree *tree, const struct group *group,
                               const struct hierarchy *hierarchy)
{
    size_t index = hierarchy ? (size_t)(hierarchy - tree->layout->hierarchies.items) : SIZE_MAX;

    return index < MOST_HIERARCHIES && group->folders[index].inode;
}

/* The hierarchy that identifies it: the one that accounts CPU, the unified one, or any. */
const struct hierarchy *group_leader(const struct group_tree *tree, const struct group *group);
struct key group_key(const struct group_tree *tree, const struct group *group);
/* Whether all of its counters started from zero since the scan before. */
bool group_is_newborn(const struct group *group);
