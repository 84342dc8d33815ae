#include "collectors/target.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/scan.h"

enum { HIGHEST_CPU = 16383 };

bool target_init(struct target *target, enum target_kind kind, struct error *error)
{
    *target = (struct target){ .kind = kind, .host = host_open(error) };
    if (target->host)
        target->layout = layout_open(target->host);
    return target->host;
}

void target_free(struct target *target)
{
    ARRAY_FREE(&target->pids);
    ARRAY_FREE(&target->tids);
    free(target->cgroup);
    layout_free(target->layout);
    host_close(target->host);
    *target = (struct target){ 0 };
}

void target_list_processes(const struct target *target, pid_list *list)
{
    list->count = 0;
    if (target->kind == TARGET_MACHINE)
        pids_from_folder(list, host_open_folder(target->host, "/proc"));
    if (target->kind == TARGET_CGROUP)
        layout_list_tasks(target->layout, target->host, target->cgroup, false, list);
    ARRAY_EACH(pid, &target->pids)
        ARRAY_PUSH(list, *pid);
    ARRAY_EACH(tid, &target->tids) {
        pid_t pid = pid_of_thread(target->host, *tid);

        if (pid)
            ARRAY_PUSH(list, pid);
    }
    pids_sort(list);
}

void target_list_threads(const struct target *target, pid_list *list)
{
    pid_list everyone = { 0 };

    list->count = 0;
    if (target->kind == TARGET_MACHINE)
        target_list_processes(target, &everyone);
    if (target->kind == TARGET_CGROUP)
        layout_list_tasks(target->layout, target->host, target->cgroup, true, list);
    ARRAY_EACH(pid, target->kind == TARGET_MACHINE ? (const pid_list *)&everyone : &target->pids)
        pids_from_folder(list, host_open_folder(target->host, "/proc/%d/task", *pid));
    ARRAY_EACH(tid, &target->tids)
        ARRAY_PUSH(list, *tid);
    pids_sort(list);
    ARRAY_FREE(&everyone);
}

/* Hierarchies join by path, but a folder of the same name need not hold the same tasks. */
static bool holds_the_tasks(const struct target *target, const struct hierarchy *hierarchy)
{
    const struct cgroup_layout alone = { { (struct hierarchy *)hierarchy, 1, 1 } };
    pid_list tasks = { 0 };

    layout_list_tasks(&alone, target->host, target->cgroup, true, &tasks);

    bool holds = tasks.count > 0;
    if (!holds) {
        target_list_threads(target, &tasks);
        holds = tasks.count == 0;
    }
    ARRAY_FREE(&tasks);
    return holds;
}

int target_open_cgroup(const struct target *target, const struct hierarchy *hierarchy,
                       struct error *error)
{
    if (!hierarchy) {
        fail(error, "the cgroup hierarchy that this needs is not mounted");
        return -1;
    }

    int folder = host_open_path(target->host, O_RDONLY | O_DIRECTORY, "%s%s", hierarchy->point,
                                target->cgroup);
    if (folder < 0) {
        fail_system(error, -folder, "cannot open %s%s", hierarchy->point, target->cgroup);
    } else if (!holds_the_tasks(target, hierarchy)) {
        fail(error, "the tasks of %s are not in %s%s", target->cgroup, hierarchy->point,
             target->cgroup);
        close(folder);
        folder = -1;
    }
    return MAX(folder, -1);
}

void target_list_cpus(const struct target *target, cpu_list *cpus)
{
    const char *online = host_read(target->host, "/sys/devices/system/cpu/online");

    cpus->count = 0;
    for (int64_t first, last; online && scan_range(&online, &first, &last);)
        while (first >= (int64_t)cpus->count && first <= MIN(last, HIGHEST_CPU))
            ARRAY_PUSH(cpus, (int)first++);
    for (int cpu = 0; !online && cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
        ARRAY_PUSH(cpus, cpu);
}
