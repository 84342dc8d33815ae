#include "collectors/step/candidates.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/task_stat.h"

enum { STAT_FLAGS = 9, STAT_IGNORED = 33, KERNEL_THREAD = 0x200000 };

#define LIST_LIFE (50 * MILLISECOND)

static bool read_stat(struct host *host, pid_t tid, struct task_stat *stat)
{
    return task_stat_parse(host_read(host, "/proc/%d/task/%d/stat", tid, tid), stat);
}

/* The kernel's own lists of children are optional, so this goes by each process's parent. */
static void list_descendants(struct host *host, pid_list *threads)
{
    pid_list everyone = { 0 };
    struct map parents = { 0 };
    struct task_stat stat;
    uint64_t self = getpid();

    pids_from_folder(&everyone, host_open_folder(host, "/proc"));
    ARRAY_EACH(pid, &everyone)
        if (read_stat(host, *pid, &stat))
            map_put(&parents, KEY(*pid, 0))->number = stat_field(&stat, STAT_PPID);
    threads->count = 0;
    MAP_EACH(entry, &parents) {
        const struct map_entry *above = entry;

        /* Pids that were reused during the scan could form a circle. */
        for (size_t left = parents.count; above && above->number != self && left; left--)
            above = map_find(&parents, KEY(above->number, 0));
        if (above && above->number == self)
            pids_from_folder(threads, host_open_folder(host, "/proc/%d/task", (int)entry->key.id));
    }
    map_free(&parents);
    ARRAY_FREE(&everyone);
}

static bool can_step(struct tracer *tracer, pid_t tid)
{
    struct task_stat stat;

    if (tid == getpid() || tid == getppid() || tracer_holds(tracer, tid) ||
        !read_stat(tracer->host, tid, &stat) || *stat.state != 'R' ||
        stat.fields[STAT_FLAGS - 1] & KERNEL_THREAD)
        return false;

    /* The first trap would make the kernel stop ignoring it. */
    bool ignores_trap = stat.fields[STAT_IGNORED - 1] >> (SIGTRAP - 1) & 1;
    tracer->totals.obstacles[OBSTACLE_IGNORES_TRAP] += ignores_trap;
    return !ignores_trap;
}

pid_t candidates_choose(struct candidates *candidates, struct tracer *tracer)
{
    pid_list *threads = &candidates->threads;
    int64_t now = clock_read(CLOCK_MONOTONIC);

    if (now - candidates->listed >= LIST_LIFE) {
        if (candidates->target->kind == TARGET_COMMAND)
            list_descendants(tracer->host, threads);
        else
            target_list_threads(candidates->target, threads);
        candidates->listed = now;
    }
    for (size_t left = threads->count; left; left--) {
        pid_t *drawn = &threads->items[(size_t)nrand48(candidates->seed) % left], tid = *drawn;

        *drawn = threads->items[left - 1];
        threads->items[left - 1] = tid;
        if (can_step(tracer, tid))
            return tid;
    }
    return 0;
}
