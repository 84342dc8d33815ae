/* The `tasks` collector: processes and threads, from the BPF iterator or else from procfs. */
#include "config.h"

#include <errno.h>
#include <string.h>

#include "base/scan.h"
#include "collectors/tasks/iterator.h"
#include "collectors/tasks/procfs.h"

enum { LONGEST_CMDLINE = MESSAGE_TEXT };

struct census {
    int64_t threads, newest_pid;
};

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

/* /proc/loadavg ends with "RUNNING/THREADS NEWEST_PID". Zeroed if that is not to be had. */
static struct census take_census(struct tasks *tasks)
{
    const char *text =
        tasks->host->own_pids ? host_reread(tasks->host, &tasks->load, "/proc/loadavg") : NULL;
    const char *slash = text ? strchr(text, '/') : NULL;
    int64_t numbers[2];

    if (!slash || scan_numbers(slash + 1, numbers, COUNT_OF(numbers)) < COUNT_OF(numbers))
        return (struct census){ 0 };
    return (struct census){ numbers[0], numbers[1] };
}

/*
 * Listing /proc takes the kernel through every thread. While all of them are accounted for, the
 * only other processes are among the pids given out since, and those are quicker to try one by one.
 * Where tasks come and go, the counts often differ for a moment; a BPF program that hears of every
 * birth makes that harmless.
 */
static bool list_processes(struct tasks *tasks, struct census now, struct error *error)
{
    enum { MOST_TRIED = 256, MOST_DOUBTS = 8 };
    int64_t *newest = tasks->newest_pids;
    int64_t first = newest[1] + 1;
    clockid_t clock;

    /* A pid is given out a moment before it exists, so each is tried in two passes. */
    newest[1] = newest[0] ? newest[0] : now.newest_pid;
    newest[0] = now.newest_pid;
    if (!now.threads || !tasks->sampling->previous ||
        tasks->doubts > (tasks->hears_births ? MOST_DOUBTS : 0) ||
        (!tasks->iterator && (uint64_t)(now.newest_pid + 1 - first) > MOST_TRIED)) {
        if (!pids_from_folder(&tasks->listing, host_open_folder(tasks->host, "/proc")))
            return fail_system(error, errno, "cannot list /proc");
        tasks->doubts = 0;
        return true;
    }
    MAP_EACH(entry, &tasks->by_pid)
        ARRAY_PUSH(&tasks->listing, (pid_t)entry->key.id);
    for (pid_t pid = (pid_t)first; !tasks->iterator && pid <= now.newest_pid; pid++)
        if (!map_find(&tasks->by_pid, KEY(pid, 0)) && clock_getcpuclockid(pid, &clock) == 0)
            ARRAY_PUSH(&tasks->listing, pid);
    return true;
}

/*
 * Some kernels leave tasks out of the iterator, so procfs serves what is listed beyond those. The
 * listing comes first, or it would claim the newest processes.
 */
static bool sample_tasks(struct tasks *tasks, struct error *error)
{
    struct census before = take_census(tasks);
    bool whole = list_processes(tasks, before, error);
    size_t served = 0;

#ifdef HAVE_BPF
    if (tasks->iterator) {
        whole &= iterator_sample(tasks->iterator, &tasks->listing, error);
        served = iterator_count(tasks->iterator);
    }
#endif
    served += procfs_sample(tasks);

    int64_t after = take_census(tasks).threads;
    bool complete = (int64_t)served >= MIN(before.threads, after) &&
                    (int64_t)served <= MAX(before.threads, after);
    tasks->doubts = complete ? 0 : tasks->doubts + 1;
    return whole && (tasks->iterator || map_find(&tasks->by_pid, KEY(1, 0)) ||
                     fail(error, "other users' processes are hidden by /proc's hidepid option; run "
                                 "as root to see them"));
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
