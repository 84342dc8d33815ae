#include "collectors/cgroup/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* A folder's link count is two more than its number of subfolders. */
enum { LINKS_OF_LEAF = 2 };

struct scan {
    struct group_tree *tree;
    size_t hierarchy;
    uint64_t newest_before;
    bool whole;
};

static size_t hierarchy_count(const struct group_tree *tree)
{
    return MIN(tree->layout->hierarchies.count, MOST_HIERARCHIES);
}

static struct key name_key(const struct group *parent, const char *name)
{
    struct key key = key_of_text(name);

    key.generation ^= (uintptr_t)parent;
    return key;
}

static struct group *group_create(struct group *parent, const char *name)
{
    struct group *group = NEW(struct group);

    group->path = format_text("%s/%s", parent && parent->parent ? parent->path : "", name);
    group->parent = parent;
    group->row = NO_ROW;
    if (parent)
        ARRAY_PUSH(&parent->children, group);
    return group;
}

static struct group *child_named(struct group_tree *tree, struct group *parent, const char *name)
{
    struct map_entry *entry = map_put(&tree->by_name, name_key(parent, name));

    if (!entry->pointer)
        entry->pointer = group_create(parent, name);
    return entry->pointer;
}

/* Each snapshot is a copy with inodes of its own, so there the path stands in. */
static void stamp(struct scan *scan, struct group *group, uint64_t inode)
{
    struct group_tree *tree = scan->tree;
    struct folder *folder = &group->folders[scan->hierarchy];
    bool copied = tree->host->snapshots;

    if (copied)
        inode = key_of_text(group->path).id | 1;
    group->moved |= folder->inode != inode;
    group->replaced |= folder->inode && folder->inode != inode;
    /* The kernel hands out inodes in rising order, which tells a new folder from a renamed one. */
    *folder = (struct folder){ .inode = inode,
                               .seen = tree->scans,
                               .newborn = !copied && inode > scan->newest_before };
    tree->newest[scan->hierarchy] = MAX(tree->newest[scan->hierarchy], inode);
}

static void note_failure(struct scan *scan, const struct group *group, int cause)
{
    if (cause == ENOENT || cause == ENODEV)
        return;
    scan->whole = false;
    fail_system(&scan->tree->problem, cause, "cannot list the cgroups in %s%s",
                scan->tree->layout->hierarchies.items[scan->hierarchy].point, group->path);
}

static bool is_subfolder(const struct dirent *entry)
{
    return (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
           strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* Most groups are leaves, and one fstatat() proves that without a listing. */
static void scan_below(struct scan *scan, struct group *group, int depth)
{
    struct group_tree *tree = scan->tree;
    DIR *entries = host_open_folder(
        tree->host, "%s%s", tree->layout->hierarchies.items[scan->hierarchy].point, group->path);
    struct stat status;

    if (!entries) {
        note_failure(scan, group, errno);
        return;
    }
    if (!group->parent && fstat(dirfd(entries), &status) == 0)
        stamp(scan, group, status.st_ino);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (!is_subfolder(entry) ||
            fstatat(dirfd(entries), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISDIR(status.st_mode))
            continue;
        if (depth == DEEPEST_GROUP) {
            scan->whole = fail(&tree->problem, "cgroups nested more than %d deep are left out",
                               DEEPEST_GROUP);
            break;
        }

        struct group *child = child_named(tree, group, entry->d_name);
        stamp(scan, child, status.st_ino);
        if (status.st_nlink != LINKS_OF_LEAF)
            scan_below(scan, child, depth + 1);
    }
    closedir(entries);
}

bool tree_scan(struct group_tree *tree)
{
    struct scan scan = { .tree = tree, .whole = true };

    if (!tree->top)
        tree->top = group_create(NULL, "");
    tree->scans++;
    for (; scan.hierarchy < hierarchy_count(tree); scan.hierarchy++) {
        scan.newest_before = tree->scans > 1 ? tree->newest[scan.hierarchy] : UINT64_MAX;
        scan_below(&scan, tree->top, 0);
    }
    return scan.whole;
}

bool group_settle(const struct group_tree *tree, struct group *group)
{
    bool any = false;

    for (size_t i = 0; i < hierarchy_count(tree); i++) {
        struct folder *folder = &group->folders[i];

        if (folder->inode && folder->seen != tree->scans) {
            *folder = (struct folder){ 0 };
            group->moved = true;
        }
        any |= folder->inode != 0;
    }
    return any;
}

bool group_exists(const struct group_tree *tree, const struct group *group)
{
    bool exists = true;

    for (size_t i = 0; exists && !tree->host->snapshots && i < hierarchy_count(tree); i++) {
        if (!group->folders[i].inode)
            continue;

        int folder = host_open_path(tree->host, O_PATH, "%s%s",
                                    tree->layout->hierarchies.items[i].point, group->path);
        struct stat status;

        if (folder < 0) {
            exists = folder != -ENOENT && folder != -ENODEV;
        } else {
            exists = fstat(folder, &status) == 0 && status.st_ino == group->folders[i].inode;
            close(folder);
        }
    }
    return exists;
}

const struct hierarchy *group_leader(const struct group_tree *tree, const struct group *group)
{
    const struct hierarchy *leader = layout_find(tree->layout, CONTROLLER_CPUACCT);

    if (!group_is_in(tree, group, leader))
        leader = layout_unified(tree->layout);
    for (size_t i = 0; !group_is_in(tree, group, leader) && i < hierarchy_count(tree); i++)
        leader = &tree->layout->hierarchies.items[i];
    return leader;
}

struct key group_key(const struct group_tree *tree, const struct group *group)
{
    size_t index = (size_t)(group_leader(tree, group) - tree->layout->hierarchies.items);

    return KEY(group->folders[index].inode, index);
}

bool group_is_newborn(const struct group *group)
{
    for (size_t i = 0; i < MOST_HIERARCHIES; i++)
        if (group->folders[i].inode && !group->folders[i].newborn)
            return false;
    return true;
}

void group_close_files(const struct group_tree *tree, struct group *group)
{
    for (int file = 0; file < CGROUP_FILES; file++)
        host_forget(tree->host, &group->files[file]);
}

void group_free(struct group_tree *tree, struct group *group)
{
    ARRAY_EACH(child, &group->children)
        group_free(tree, *child);
    if (group->parent)
        map_remove(&tree->by_name, name_key(group->parent, path_leaf(group->path)));
    group_close_files(tree, group);
    ARRAY_FREE(&group->children);
    free(group->path);
    free(group);
}

void tree_free(struct group_tree *tree)
{
    if (tree->top)
        group_free(tree, tree->top);
    map_free(&tree->by_name);
}
