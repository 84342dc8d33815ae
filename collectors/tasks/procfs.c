/* The procfs task collector: lists the processes, and keeps track of who came and went. */
#include "collectors/tasks/procfs.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

enum { LONGEST_CMDLINE = 4096 };

/* A task gets its start time a moment before it shows in /proc. */
#define BIRTH_TAKES (200 * MILLISECOND)
#define CMDLINE_PATIENCE (250 * MILLISECOND)

static void *tasks_open(const struct setup *setup, struct error *error UNUSED)
{
    struct tasks *tasks = NEW(struct tasks);

    tasks->host = setup->host;
    tasks->layout = setup->layout;
    tasks->interval = setup->interval;
    tasks->processes = block_of(setup->frame, &task_sets[0]);
    tasks->threads = block_of(setup->frame, &task_sets[1]);
    tasks->cmdlines = errands_create(setup->host, LONGEST_CMDLINE);
    return tasks;
}

static int64_t time_of(const struct tasks *tasks, int64_t ticks)
{
    int64_t tick = SECOND / tasks->host->ticks_per_second;

    return CLAMP(ticks, 0, INT64_MAX / tick) * tick;
}

enum life tasks_life(const struct tasks *tasks, int64_t start_ticks)
{
    int64_t previous = tasks->sampling->previous;

    return previous && time_of(tasks, start_ticks) >= previous - BIRTH_TAKES ? ROW_NEWBORN
                                                                             : ROW_ADDED;
}

int64_t tasks_newborn_span(const struct tasks *tasks, int64_t start_ticks)
{
    struct sampling *sampling = tasks->sampling;

    return MAX(sampling->start - sampling->previous,
               sampling_time(sampling) - time_of(tasks, start_ticks));
}

static void sweep_all_now(struct tasks *tasks)
{
    MAP_EACH(entry, &tasks->by_pid)
        ((struct process *)entry->pointer)->sweep_due = 0;
}

static void check_accounting(struct tasks *tasks)
{
    int64_t on = 0, before = tasks->accounting_since;

    host_read_number(tasks->host, &on, "/proc/sys/kernel/task_delayacct");
    if (!on)
        tasks->accounting_since = -1;
    else if (before < 0)
        tasks->accounting_since = tasks->sampling->start / (SECOND / tasks->host->ticks_per_second);
    if (tasks->accounting_since != before)
        sweep_all_now(tasks);
}

static void check_wchan_demand(struct tasks *tasks)
{
    bool wanted = focus_wants(tasks->sampling->focus, "wchan");

    if (wanted && !tasks->wants_wchan)
        sweep_all_now(tasks);
    tasks->wants_wchan = wanted;
}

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

    if (!attached || strcmp(attached, "/") == 0)
        return;
    tasks->tids.count = 0;
    layout_list_tasks(tasks->layout, tasks->host, attached, false, &tasks->tids);
    ARRAY_EACH(pid, &tasks->tids)
        map_put(&members, KEY(*pid, 0));
    MAP_EACH(entry, &tasks->by_pid) {
        const struct process *process = entry->pointer;
        const char *paths = cell_text(tasks->processes.table, process->row,
                                      tasks->processes.first + PROCESS_CGROUP_PATHS);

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

static void forget_unlisted(struct tasks *tasks)
{
    tasks->tids.count = 0;
    MAP_EACH(entry, &tasks->by_pid)
        if (((struct process *)entry->pointer)->listed_pass != tasks->pass)
            ARRAY_PUSH(&tasks->tids, (pid_t)entry->key.id);
    ARRAY_EACH(pid, &tasks->tids)
        forget(tasks, map_get(&tasks->by_pid, KEY(*pid, 0)));
}

static void store_cmdline(void *context, struct key key, int result, struct buffer *content)
{
    struct tasks *tasks = context;
    struct table *table = tasks->processes.table;
    uint32_t row = table_find(table, key);
    int column = tasks->processes.first + PROCESS_CMDLINE;

    while (content->length && content->data[content->length - 1] == '\0')
        content->length--;
    for (size_t i = 0; i < content->length; i++)
        if (content->data[i] == '\0')
            content->data[i] = ' ';
    /* A process that is ending has no command line any more, and keeps the one that it had. */
    if (result == 0 && (content->length || !cell_text(table, row, column)))
        cell_set_bytes(table, row, column, buffer_text(content), content->length);
    else if (!cell_text(table, row, column))
        cell_set_unknown(table, row, column, result == -ENOENT ? UNREAD : state_of_errno(-result));
}

static bool tasks_sample(void *state, struct sampling *sampling, struct error *error)
{
    struct tasks *tasks = state;
    struct map in_sight = { 0 };

    tasks->sampling = sampling;
    tasks->pass++;
    tasks->listing.count = 0;

    int cause =
        pids_from_folder(&tasks->listing, host_open_folder(tasks->host, "/proc")) ? 0 : errno;
    check_accounting(tasks);
    check_wchan_demand(tasks);
    note_in_sight(tasks, &in_sight);
    note_moved(tasks, &in_sight);
    ARRAY_EACH(pid, &tasks->listing)
        if (!sampling->deadline || sampling_time(sampling) < sampling->deadline)
            visit(tasks, *pid, map_find(&in_sight, KEY(*pid, 0)));
    map_free(&in_sight);
    forget_unlisted(tasks);
    errands_collect(tasks->cmdlines,
                    MIN(CMDLINE_PATIENCE, sampling->previous ? tasks->interval / 4 : SECOND),
                    store_cmdline, tasks);
    if (cause)
        return fail_system(error, cause, "cannot list /proc");
    if (!map_find(&tasks->by_pid, KEY(1, 0)))
        return fail(
            error,
            "other users' processes are hidden by /proc's hidepid option; run as root to see them");
    return true;
}

static void tasks_close(void *state)
{
    struct tasks *tasks = state;

    MAP_EACH(entry, &tasks->by_pid)
        process_free(tasks, entry->pointer);
    map_free(&tasks->by_pid);
    errands_free(tasks->cmdlines);
    users_free(&tasks->users);
    membership_free(&tasks->membership);
    ARRAY_FREE(&tasks->listing);
    ARRAY_FREE(&tasks->tids);
    free(tasks);
}

const struct collector tasks_collector = {
    .name = "tasks",
    .summary = "Processes and threads, from procfs",
    .sets = task_sets,
    .open = tasks_open,
    .sample = tasks_sample,
    .close = tasks_close,
};
