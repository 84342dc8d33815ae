#include "collectors/cgroup/layout.h"

#include <libcgroup.h>
#include <string.h>

#include "base/scan.h"
#include "base/text.h"

#define ALL_CONTROLLERS ((1U << CONTROLLER_COUNT) - 1)

/* From a list such as "rw,cpu,cpuacct". */
static unsigned controllers_named(const char *list)
{
    static const char *const names[CONTROLLER_COUNT] = { "cpuacct", "cpu",    "memory",    "blkio",
                                                         "pids",    "cpuset", "perf_event" };
    unsigned found = 0;

    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        for (int i = 0; i < CONTROLLER_COUNT; i++)
            if (strlen(names[i]) == length && strncmp(names[i], list, length) == 0)
                found |= 1U << i;
    }
    return found;
}

/* libcgroup knows one mount of each controller, and only on the running machine. */
static unsigned controllers_at(const struct mount *mount, bool ask_library)
{
    struct cgroup_mount_point controller;
    unsigned found = 0;
    void *walk = NULL;

    if (ask_library) {
        for (int status = cgroup_get_controller_begin(&walk, &controller); status == 0;
             status = cgroup_get_controller_next(&walk, &controller))
            if (strcmp(controller.path, mount->point) == 0)
                found |= controllers_named(controller.name);
        cgroup_get_controller_end(&walk);
    }
    return found ? found : controllers_named(mount->options);
}

/* Of several mounts of one hierarchy, the one that shows the most wins, or the one on top. */
static void add_mount(struct cgroup_layout *layout, const struct mount *mount, unsigned controllers)
{
    struct hierarchy *same = NULL;

    ARRAY_EACH(known, &layout->hierarchies)
        if (known->controllers == controllers)
            same = known;
    if (!same) {
        ARRAY_PUSH(&layout->hierarchies,
                   (struct hierarchy){ .unified = !controllers, .controllers = controllers });
        same = &layout->hierarchies.items[layout->hierarchies.count - 1];
    } else if (strcmp(same->point, mount->point) != 0 &&
               (strcmp(same->root, mount->root) == 0 || !path_within(same->root, mount->root))) {
        return;
    }
    replace_text(&same->point, mount->point);
    replace_text(&same->root, mount->root);
}

struct cgroup_layout *layout_open(struct host *host)
{
    struct cgroup_layout *layout = NEW(struct cgroup_layout);
    bool ask_library = !host->snapshots && cgroup_init() == 0;
    char *text = host_read(host, "/proc/self/mountinfo");
    unsigned taken = 0;

    for (struct mount mount; text && scan_mount(&text, &mount);) {
        unsigned controllers =
            strcmp(mount.type, "cgroup") == 0 ? controllers_at(&mount, ask_library) : 0;

        if (controllers || strcmp(mount.type, "cgroup2") == 0)
            add_mount(layout, &mount, controllers);
        taken |= controllers;
    }
    ARRAY_EACH(hierarchy, &layout->hierarchies)
        if (hierarchy->unified)
            hierarchy->controllers = ALL_CONTROLLERS & ~taken;
    return layout;
}

void layout_free(struct cgroup_layout *layout)
{
    if (!layout)
        return;
    ARRAY_EACH(hierarchy, &layout->hierarchies) {
        free(hierarchy->point);
        free(hierarchy->root);
    }
    ARRAY_FREE(&layout->hierarchies);
    free(layout);
}

const struct hierarchy *layout_find(const struct cgroup_layout *layout, enum controller controller)
{
    ARRAY_EACH(hierarchy, &layout->hierarchies)
        if (hierarchy->controllers & 1U << controller)
            return hierarchy;
    return NULL;
}

const struct hierarchy *layout_unified(const struct cgroup_layout *layout)
{
    ARRAY_EACH(hierarchy, &layout->hierarchies)
        if (hierarchy->unified)
            return hierarchy;
    return NULL;
}

/* A cgroup namespace hides the mount's root, but the true one has files of its own. */
bool layout_shows_machine(const struct cgroup_layout *layout, const struct host *host)
{
    const struct hierarchy *top = layout_find(layout, CONTROLLER_CPUACCT);

    if (!top)
        return true;
    if (top->unified)
        return !host_has(host, "%s/cgroup.events", top->point);
    return host_has(host, "%s/release_agent", top->point) ||
           !host_has(host, "%s/notify_on_release", top->point);
}

/* The hierarchy of a line "ID:CONTROLLERS:PATH", with *path pointing into the line. */
static const struct hierarchy *parse_line(const struct cgroup_layout *layout, char *line,
                                          const char **path)
{
    strsep(&line, ":");

    const char *names = strsep(&line, ":");
    unsigned controllers = line ? controllers_named(names) : 0;
    *path = line;
    if (line && !*names)
        return layout_unified(layout);
    ARRAY_EACH(hierarchy, &layout->hierarchies)
        if (!hierarchy->unified && (hierarchy->controllers & controllers))
            return hierarchy;
    return NULL;
}

/* NULL for a path that lies outside the mount. */
static const char *resolve(const struct hierarchy *hierarchy, const char *path)
{
    if (!path_within(path, hierarchy->root))
        return NULL;
    path += strcmp(hierarchy->root, "/") == 0 ? 0 : strlen(hierarchy->root);
    return path_within(path, "/..") ? NULL : *path ? path : "/";
}

static void add_distinct(struct buffer *lines, const char *path)
{
    size_t length = strlen(path);

    for (const char *line = buffer_text(lines); *line; line += *line == '\n') {
        if (strncmp(line, path, length) == 0 && strchr("\n", line[length]))
            return;
        line = strchrnul(line, '\n');
    }
    if (lines->length)
        buffer_add_byte(lines, '\n');
    buffer_add(lines, path, length);
}

void layout_parse_membership(const struct cgroup_layout *layout, char *text,
                             struct membership *membership)
{
    const char *accounting = NULL, *unified = NULL, *other = NULL, *outside = NULL, *raw;

    buffer_clear(&membership->cgroup);
    buffer_clear(&membership->paths);
    for (char *line; (line = scan_line(&text));) {
        const struct hierarchy *hierarchy = parse_line(layout, line, &raw);
        const char *path = hierarchy ? resolve(hierarchy, raw) : NULL;
        bool accounts = hierarchy && (hierarchy->controllers & 1U << CONTROLLER_CPUACCT);

        if (path) {
            add_distinct(&membership->paths, path);
            *(accounts ? &accounting : hierarchy->unified ? &unified : &other) = path;
        } else if (accounts) {
            outside = raw;
        }
    }
    if (unified && (!accounting || path_within(unified, accounting)))
        accounting = unified;
    if (outside)
        buffer_printf(&membership->cgroup, "(outside) %s", outside);
    else if (accounting || other)
        buffer_add_text(&membership->cgroup, accounting ? accounting : other);
}

void membership_free(struct membership *membership)
{
    buffer_free(&membership->cgroup);
    buffer_free(&membership->paths);
}

static void list_below(struct host *host, struct buffer *folder, const char *file, pid_list *tasks)
{
    const char *text = host_read(host, "%s/%s", folder->data, file);
    size_t length = folder->length;

    if (text)
        pids_from_text(tasks, text);

    DIR *entries = host_open_folder(host, "%s", folder->data);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
            strcmp(entry->d_name, "..") == 0)
            continue;
        buffer_printf(folder, "/%s", entry->d_name);
        list_below(host, folder, file, tasks);
        buffer_truncate(folder, length);
    }
    if (entries)
        closedir(entries);
}

void layout_list_tasks(const struct cgroup_layout *layout, struct host *host, const char *path,
                       bool threads, pid_list *tasks)
{
    struct buffer folder = { 0 };

    ARRAY_EACH(hierarchy, &layout->hierarchies) {
        buffer_clear(&folder);
        buffer_printf(&folder, "%s%s", hierarchy->point, path);
        list_below(host, &folder,
                   !threads             ? "cgroup.procs"
                   : hierarchy->unified ? "cgroup.threads"
                                        : "tasks",
                   tasks);
    }
    buffer_free(&folder);
    pids_sort(tasks);
}
