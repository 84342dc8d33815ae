/* The cgroups collector: keeps a row for each group, and decides how closely to read it. */
#include <string.h>

#include "base/text.h"
#include "collectors/cgroup/visit.h"

static void *cgroups_open(const struct setup *setup, struct error *error)
{
    if (!setup->layout->hierarchies.count) {
        fail(error, "no cgroup hierarchy is mounted; try 'mount -t cgroup2 none /sys/fs/cgroup'");
        return NULL;
    }

    struct cgroups *cgroups = NEW(struct cgroups);
    cgroups->tree = (struct group_tree){ .host = setup->host, .layout = setup->layout };
    cgroups->rows = block_of(setup->frame, &cgroup_sets[SET_CGROUPS]);
    cgroups->disks = block_of(setup->frame, &cgroup_sets[SET_CGROUP_DISKS]);
    cgroups->mounts_column = block_of(setup->frame, &cgroup_sets[SET_CGROUP_HOST]).first;
    cgroups->unified = layout_unified(setup->layout);
    for (int i = 0; i < CONTROLLER_COUNT; i++)
        cgroups->controllers[i] = layout_find(setup->layout, i);
    cgroups->interval = setup->interval;
    cgroups->others_descriptors = setup->host->spare_descriptors / 2;
    return cgroups;
}

/* A hierarchy that holds several controllers is also reached by a link named after each. */
static void publish_mounts(const struct cgroups *cgroups)
{
    struct buffer points = { 0 };

    ARRAY_EACH(hierarchy, &cgroups->tree.layout->hierarchies) {
        const char *leaf = path_leaf(hierarchy->point);
        struct words links = { 0 };

        buffer_printf(&points, "%s\n", hierarchy->point);
        if (strchr(leaf, ','))
            words_split(&links, leaf, ',');
        ARRAY_EACH(link, &links)
            buffer_printf(&points, "%.*s%s\n", (int)(leaf - hierarchy->point), hierarchy->point,
                          *link);
        words_free(&links);
    }
    cell_set_text(&cgroups->rows.table->frame->tables[ENTITY_HOST], HOST_ROW,
                  cgroups->mounts_column, buffer_text(&points));
    buffer_free(&points);
}

/* Gives the group a row if it has none, or if its old one stood for a folder that is gone. */
static bool place(struct cgroups *cgroups, struct group *group, const struct sampling *sampling)
{
    struct table *table = cgroups->rows.table;
    bool placed = table_has(table, group->row);

    if (placed && !group->moved)
        return true;

    struct key key = group_key(&cgroups->tree, group);
    group_close_files(&cgroups->tree, group);
    group->sweep_due = 0;
    group->absent = 0;
    if (group->replaced)
        group->confirmed = 0;
    group->moved = group->replaced = false;
    if (placed && key_equal(key, table->keys[group->row]))
        return true;
    table_remove(table, group->row);
    /* v1 can rename a group, which leaves its row under the old name. */
    table_remove(table, table_find(table, key));

    bool newborn = sampling->previous && group_is_newborn(group);
    group->row = table_add(table, key, group->parent ? group->parent->row : NO_ROW,
                           newborn ? ROW_NEWBORN : ROW_ADDED);
    group->confirmed = newborn ? sampling->previous : 0;
    group->machine =
        !group->parent && layout_shows_machine(cgroups->tree.layout, cgroups->tree.host);
    group->own_tasks = group->own_kills = -1;
    group->past_kills = 0;
    cell_set_text(table, group->row, cgroups->rows.first + CGROUP_PATH, group->path);
    cgroups->overflowed |= group->row == NO_ROW;
    return group->row != NO_ROW;
}

/* The first sweeps are spread evenly, so that every sample does its share of them. */
static void schedule_sweep(const struct visit *visit, const struct sampling *sampling)
{
    struct group *group = visit->group;
    int64_t period = MAX(OLDEST_VALUE - 2 * visit->cgroups->interval, 1);

    if (!group->sweep_due)
        period = (int64_t)(key_of_text(group->path).id % (uint64_t)period);
    group->sweep_due = sampling->start + period;
    for (int file = FIRST_QUIET_FILE; !visit->active && file < CGROUP_FILES; file++)
        host_forget(visit->cgroups->tree.host, &group->files[file]);
}

/* The limits of an attached group's ancestors are on screen too. */
static bool in_sight(const struct visit *visit, const struct focus *focus)
{
    const struct group *group = visit->group;

    return (focus->cgroup && path_within(focus->cgroup, group->path)) ||
           focus_has(focus, ENTITY_CGROUP, visit->cgroups->rows.table->keys[group->row]);
}

/* False if the group vanished after it was listed. */
static bool read_group(struct visit *visit, struct sampling *sampling)
{
    struct group *group = visit->group;
    bool sweep = sampling->start >= group->sweep_due || sampling->host->snapshots;

    if (!sampling->previous)
        group->confirmed = 0;
    visit->span = sampling_span(sampling, &group->confirmed);
    visit->thorough = sweep || !sampling->previous || in_sight(visit, sampling->focus);
    if (visit->thorough)
        group->tasks_waited = 0;
    visit_group(visit);
    if (sweep)
        schedule_sweep(visit, sampling);
    return !visit->gone && (!visit->missed || group_exists(&visit->cgroups->tree, group));
}

/* False if the group is gone, and is for the caller to free. */
static bool sample_group(struct cgroups *cgroups, struct group *group, struct sampling *sampling)
{
    struct visit visit = { .cgroups = cgroups, .group = group };
    int64_t kills = CLAMP(group_number(cgroups, group, CGROUP_OOM_KILLS), 0, INT32_MAX);
    bool hurried = sampling->deadline && sampling_time(sampling) > sampling->deadline;
    size_t kept = 0;

    if (!group_settle(&cgroups->tree, group) || !place(cgroups, group, sampling) ||
        (!hurried && !read_group(&visit, sampling))) {
        if (group->parent)
            group->parent->past_kills += kills;
        table_remove(cgroups->rows.table, group->row);
        return false;
    }
    ARRAY_EACH(child, &group->children) {
        if (sample_group(cgroups, *child, sampling))
            group->children.items[kept++] = *child;
        else
            group_free(&cgroups->tree, *child);
    }
    group->children.count = kept;
    visit_finish(&visit);
    return true;
}

static bool cgroups_sample(void *state, struct sampling *sampling, struct error *error)
{
    struct cgroups *cgroups = state;
    struct group_tree *tree = &cgroups->tree;
    bool whole = tree_scan(tree);

    if (!sampling->previous)
        publish_mounts(cgroups);
    if (sampling->start - cgroups->devices_read >= OLDEST_VALUE ||
        cgroups->rows.table->frame->tables[ENTITY_DISK].reshaped) {
        cgroups_forget_devices(cgroups);
        cgroups->devices_read = sampling->start;
    }
    cgroups->overflowed = false;
    if (!sample_group(cgroups, tree->top, sampling)) {
        group_free(tree, tree->top);
        tree->top = NULL;
    }
    if (!whole)
        *error = tree->problem;
    return whole && (!cgroups->overflowed || fail(error, "there are too many cgroups to show all"));
}

static void cgroups_close(void *state)
{
    struct cgroups *cgroups = state;

    tree_free(&cgroups->tree);
    cgroups_forget_devices(cgroups);
    ARRAY_FREE(&cgroups->io);
    free(cgroups);
}

const struct collector cgroups_collector = {
    .name = "cgroups",
    .summary = "Cgroups of v1, v2 and hybrid layouts, with their limits",
    .sets = cgroup_sets,
    .open = cgroups_open,
    .sample = cgroups_sample,
    .close = cgroups_close,
};
