/* The `tasks` collector: processes and threads from the BPF iterator if it can, else from procfs.
 */
#include "config.h"

#include <errno.h>
#include <string.h>

#include "base/scan.h"
#include "collectors/tasks/iterator.h"
#include "collectors/tasks/procfs.h"

enum { LONGEST_CMDLINE = MESSAGE_TEXT };

static void *tasks_open(const struct setup *setup, struct error *error UNUSED)
{
    struct tasks *tasks = NEW(struct tasks);
    struct peer bpf = setup->find_peer(setup, "bpf");

    tasks->host = setup->host;
    tasks->layout = setup->layout;
    tasks->interval = setup->interval;
    tasks->tick = SECOND / setup->host->ticks_per_second;
    tasks->processes = block_of(setup->frame, &task_sets[0]);
    tasks->threads = block_of(setup->frame, &task_sets[1]);
    tasks->cmdlines = errands_create(setup->host, LONGEST_CMDLINE);
#ifdef HAVE_BPF
    if (bpf.state)
        tasks->iterator = iterator_create(tasks, bpf.state);
#endif
    tasks->description =
        bpf.state ? copy_text("Processes and threads, from the BPF task iterator")
                  : format_text("Processes and threads, from procfs, as bpf is %s", bpf.absence);
    return tasks;
}

static void check_demands(struct tasks *tasks)
{
    const char *text =
        host_reread(tasks->host, &tasks->accounting, "/proc/sys/kernel/task_delayacct");
    bool wants_wchan = focus_wants(tasks->sampling->focus, "wchan");
    int64_t before = tasks->accounting_since;

    if (!text || *text != '1')
        tasks->accounting_since = -1;
    else if (before < 0)
        tasks->accounting_since = tasks->sampling->start / tasks->tick;
    tasks->sweep_all = tasks->accounting_since != before || (wants_wchan && !tasks->wants_wchan);
    tasks->wants_wchan = wants_wchan;
}

static void remove_departed(struct tasks *tasks)
{
    MAP_EACH(entry, &tasks->departed)
        table_remove(&tasks->threads.table->frame->tables[entry->key.generation], entry->key.id);
    map_free(&tasks->departed);
}

static bool list_processes(struct tasks *tasks, struct error *error)
{
    return pids_from_folder(&tasks->listing, host_open_folder(tasks->host, "/proc")) ||
           fail_system(error, errno, "cannot list /proc");
}

#ifdef HAVE_BPF
/* The fourth word of /proc/loadavg ends with the number of threads on the machine. */
static bool all_are_served(struct tasks *tasks)
{
    const char *text = host_reread(tasks->host, &tasks->load, "/proc/loadavg");
    const char *total = text && (text = strchr(text, '/')) ? text + 1 : "";
    int64_t count;

    return scan_number(&total, &count) &&
           (size_t)count == iterator_count(tasks->iterator) + procfs_count(tasks);
}

/*
 * Some kernels leave tasks out of the iterator, so procfs serves what it lists beyond those. The
 * listing comes first, or it would claim the newest processes; it is spared while the count is
 * right.
 */
static bool sample_both(struct tasks *tasks, struct error *error)
{
    bool whole = tasks->complete || list_processes(tasks, error);
    size_t kept = 0;

    if (tasks->complete)
        MAP_EACH(entry, &tasks->by_pid)
            ARRAY_PUSH(&tasks->listing, (pid_t)entry->key.id);
    whole &= iterator_sample(tasks->iterator, error);
    ARRAY_EACH(pid, &tasks->listing)
        if (!iterator_serves(tasks->iterator, *pid))
            tasks->listing.items[kept++] = *pid;
    tasks->listing.count = kept;
    pids_sort(&tasks->listing);
    procfs_sample(tasks);
    tasks->complete = all_are_served(tasks);
    return whole;
}
#endif

static bool sample_tasks(struct tasks *tasks, struct error *error)
{
#ifdef HAVE_BPF
    if (tasks->iterator)
        return sample_both(tasks, error);
#endif
    bool listed = list_processes(tasks, error);

    procfs_sample(tasks);
    return listed &&
           (map_find(&tasks->by_pid, KEY(1, 0)) ||
            fail(error, "other users' processes are hidden by /proc's hidepid option; run as root "
                        "to see them"));
}

static bool tasks_sample(void *state, struct sampling *sampling, struct error *error)
{
    struct tasks *tasks = state;

    tasks->sampling = sampling;
    tasks->pass++;
    tasks->listing.count = 0;
    remove_departed(tasks);
    check_demands(tasks);

    bool whole = sample_tasks(tasks, error);
    tasks_collect_cmdlines(tasks);
    return whole;
}

static const char *tasks_describe(void *state)
{
    return ((struct tasks *)state)->description;
}

static void tasks_close(void *state)
{
    struct tasks *tasks = state;

#ifdef HAVE_BPF
    iterator_free(tasks->iterator);
#endif
    procfs_close(tasks);
    host_forget(tasks->host, &tasks->accounting);
    host_forget(tasks->host, &tasks->load);
    errands_free(tasks->cmdlines);
    users_free(&tasks->users);
    membership_free(&tasks->membership);
    map_free(&tasks->departed);
    ARRAY_FREE(&tasks->listing);
    ARRAY_FREE(&tasks->tids);
    free(tasks->description);
    free(tasks);
}

const struct collector tasks_collector = {
    .name = "tasks",
    .summary = "Processes and threads",
    .sets = task_sets,
    .open = tasks_open,
    .sample = tasks_sample,
    .close = tasks_close,
    .describe = tasks_describe,
};
