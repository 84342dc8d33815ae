/* The procfs source of tasks: visits the listed processes, and keeps track of who came and went. */
#include "collectors/tasks/procfs.h"

#include <string.h>

#include "base/text.h"

static void note_in_sight(struct tasks *tasks, struct map *pids)
{
    const struct focus *focus = tasks->sampling->focus;
    const struct table *threads = tasks->threads.table;

    MAP_EACH(entry, &focus->rows[ENTITY_PROCESS])
        map_put(pids, KEY(entry->key.id, 0));
    MAP_EACH(entry, &focus->rows[ENTITY_THREAD]) {
        uint32_t row = table_find(threads, entry->key);

        if (row != NO_ROW)
            map_put(pids, KEY(tasks->processes.table->keys[table_owner(threads, row)].id, 0));
    }
}

/* A process that was moved into or out of the attached cgroup need not have run. */
static void note_moved(struct tasks *tasks, struct map *pids)
{
    const char *attached = tasks->sampling->focus->cgroup;
    struct map members = { 0 };

    if (!attached || strcmp(attached, "/") == 0 || !tasks->by_pid.count)
        return;
    tasks->tids.count = 0;
    layout_list_tasks(tasks->layout, tasks->host, attached, false, &tasks->tids);
    ARRAY_EACH(pid, &tasks->tids)
        map_put(&members, KEY(*pid, 0));
    MAP_EACH(entry, &tasks->by_pid) {
        const struct process *process = entry->pointer;
        const char *paths = cell_text(tasks->processes.table, process->row,
                                      tasks->processes.first + TASK_CGROUP_PATHS);

        if ((paths && path_list_within(paths, attached)) !=
            (map_find(&members, entry->key) != NULL))
            map_put(pids, entry->key);
    }
    map_free(&members);
}

static void forget(struct tasks *tasks, struct process *process)
{
    map_remove(&tasks->by_pid, KEY(process->pid, 0));
    process_free(tasks, process);
}

static void visit(struct tasks *tasks, pid_t pid, bool in_sight)
{
    struct process *process = map_get(&tasks->by_pid, KEY(pid, 0));

    if (process && !process_sample(tasks, process, in_sight)) {
        forget(tasks, process);
        process = NULL;
    }
    if (!process) {
        process = NEW(struct process);
        *process = (struct process){ .pid = pid, .row = NO_ROW };
        if (!process_sample(tasks, process, in_sight)) {
            process_free(tasks, process);
            return;
        }
        map_put(&tasks->by_pid, KEY(pid, 0))->pointer = process;
    }
    process->listed_pass = tasks->pass;
}

/* Returns the number of threads that are left. */
static size_t forget_unlisted(struct tasks *tasks)
{
    size_t threads = 0;

    tasks->tids.count = 0;
    MAP_EACH(entry, &tasks->by_pid) {
        const struct process *process = entry->pointer;

        if (process->listed_pass == tasks->pass)
            threads += process->threads.count;
        else
            ARRAY_PUSH(&tasks->tids, process->pid);
    }
    ARRAY_EACH(pid, &tasks->tids)
        forget(tasks, map_get(&tasks->by_pid, KEY(*pid, 0)));
    return threads;
}

size_t procfs_sample(struct tasks *tasks)
{
    struct sampling *sampling = tasks->sampling;
    struct map in_sight = { 0 };

    pids_sort(&tasks->listing);
    note_in_sight(tasks, &in_sight);
    note_moved(tasks, &in_sight);
    ARRAY_EACH(pid, &tasks->listing)
        if (!sampling->deadline || sampling_time(sampling) < sampling->deadline)
            visit(tasks, *pid, map_find(&in_sight, KEY(*pid, 0)));
    map_free(&in_sight);
    return forget_unlisted(tasks);
}

void procfs_close(struct tasks *tasks)
{
    MAP_EACH(entry, &tasks->by_pid)
        process_free(tasks, entry->pointer);
    map_free(&tasks->by_pid);
}
