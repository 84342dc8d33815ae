/* Reads one process from procfs, and decides which of its threads need reading. */
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "collectors/tasks/procfs.h"

enum { SEARCHES_BEFORE_KEEPING = 2 };

struct occasion {
    int64_t now;
    bool ran, sweep, in_sight;
};

static char *read_file(struct tasks *tasks, struct process *process, struct kept_file *file,
                       const char *name)
{
    bool keep = file->descriptor_plus_one || recently(tasks, process->ran_pass);

    return host_reread(tasks->host, keep ? file : NULL, "/proc/%d/%s", process->pid, name);
}

static void close_files(struct tasks *tasks, struct process *process)
{
    host_forget(tasks->host, &process->stat);
    host_forget(tasks->host, &process->status);
}

void process_free(struct tasks *tasks, struct process *process)
{
    ARRAY_EACH(thread, &process->threads)
        thread_close_files(tasks, thread);
    close_files(tasks, process);
    tasks_depart(tasks, &tasks->processes, process->row);
    ARRAY_FREE(&process->threads);
    free(process);
}

void procfs_store_stat(const struct tasks *tasks, const struct block *block, uint32_t row,
                       const struct task_stat *stat, int64_t span)
{
    uint64_t tick = tasks->tick / MICROSECOND;

    block_read_fields(block, row, TASK_STAT, stat->fields, stat->count, span);
    cell_store(block->table, row, block->first + TASK_CPU_USER,
               (int64_t)(stat_field(stat, STAT_UTIME) * tick), span);
    cell_store(block->table, row, block->first + TASK_CPU_SYSTEM,
               (int64_t)(stat_field(stat, STAT_STIME) * tick), span);
}

/* A first thread that has ended shows no memory or command line, while the others live on. */
static pid_t living_thread(struct tasks *tasks, pid_t pid, const struct task_stat *stat)
{
    tasks->tids.count = 0;
    if (stat->state[0] == 'Z' && stat_field(stat, STAT_THREADS) > 1)
        pids_from_folder(&tasks->tids, host_open_folder(tasks->host, "/proc/%d/task", pid));
    ARRAY_EACH(tid, &tasks->tids)
        if (*tid != pid)
            return *tid;
    return pid;
}

static bool read_status(struct tasks *tasks, struct process *process, pid_t tid)
{
    const char *text = tid == process->pid ? read_file(tasks, process, &process->status, "status")
                                           : host_read(tasks->host, "/proc/%d/status", tid);

    if (!text && tid == process->pid && (errno == ESRCH || errno == ENOENT))
        return false;
    tasks_store_status(tasks, process->row, text);
    return true;
}

static void drop_gone_threads(struct tasks *tasks, struct process *process)
{
    size_t kept = 0;

    process->restless = false;
    ARRAY_EACH(thread, &process->threads) {
        if (thread->gone) {
            thread_close_files(tasks, thread);
            tasks_depart(tasks, &tasks->threads, thread->row);
        } else {
            process->restless |= thread->restless;
            if (thread != &process->threads.items[kept++])
                process->threads.items[kept - 1] = *thread;
        }
    }
    process->threads.count = kept;
}

static void add_thread(struct tasks *tasks, struct process *process, pid_t tid)
{
    ARRAY_PUSH(&process->threads, (struct thread){ .tid = tid, .row = NO_ROW });
    thread_sample(tasks, process, &process->threads.items[process->threads.count - 1],
                  READ_IF_IT_RAN);
}

static void add_new_threads(struct tasks *tasks, struct process *process, size_t count)
{
    struct map known = { 0 };

    tasks->tids.count = 0;
    if (count == 1 || tasks->sampling->deadline)
        ARRAY_PUSH(&tasks->tids, process->pid);
    else
        pids_from_folder(&tasks->tids,
                         host_open_folder(tasks->host, "/proc/%d/task", process->pid));
    ARRAY_EACH(thread, &process->threads)
        map_put(&known, KEY(thread->tid, 0));
    ARRAY_EACH(tid, &tasks->tids)
        if (!map_find(&known, KEY(*tid, 0)))
            add_thread(tasks, process, *tid);
    map_free(&known);
    drop_gone_threads(tasks, process);
}

static int64_t unexplained_time(const struct process *process)
{
    int64_t time = process->cpu_time;

    ARRAY_EACH(thread, &process->threads)
        time -= process->has_clock ? thread->runtime : 0;
    return time;
}

/* Reads the threads in sight and the restless ones, and if the process ran, its likely runners. */
static void read_likely_threads(struct tasks *tasks, struct process *process, bool ran,
                                bool in_sight)
{
    const struct focus *focus = tasks->sampling->focus;

    ARRAY_EACH(thread, &process->threads) {
        if (in_sight && (thread->tid == process->pid ||
                         focus_has(focus, ENTITY_THREAD, tasks->threads.table->keys[thread->row])))
            thread_sample(tasks, process, thread, READ_AFRESH);
        else if (thread->restless || (ran && recently(tasks, thread->ran_pass)))
            thread_sample(tasks, process, thread, READ_IF_IT_RAN);
    }
}

/*
 * If the likely runners account for every nanosecond of the process's clock, no other thread ran.
 * One that ran after the clock was read leaves a difference, which only costs a search.
 */
static void read_other_threads(struct tasks *tasks, struct process *process, size_t count,
                               struct occasion occasion)
{
    bool sweep = occasion.sweep;
    bool explained = process->has_clock && unexplained_time(process) == process->unexplained;

    if (sweep || !explained || count != process->threads.count) {
        enum reading reading = sweep ? (occasion.ran ? READ_AFRESH : READ_IDLE)
                               : ++process->searches > SEARCHES_BEFORE_KEEPING
                                   ? READ_IF_IT_RAN_KEEPING
                                   : READ_IF_IT_RAN;

        ARRAY_EACH(thread, &process->threads)
            if (thread->read_pass != tasks->pass)
                thread_sample(tasks, process, thread, reading);
    }
    drop_gone_threads(tasks, process);
    if (count != process->threads.count)
        add_new_threads(tasks, process, count);
    process->unexplained = unexplained_time(process);
}

static void schedule_sweep(struct tasks *tasks, struct process *process)
{
    process->sweep_due = tasks_next_sweep(tasks, process->pid, !process->sweep_due);
    if (!recently(tasks, process->ran_pass))
        close_files(tasks, process);
    ARRAY_EACH(thread, &process->threads) {
        if (process->searches <= SEARCHES_BEFORE_KEEPING && !recently(tasks, thread->ran_pass))
            thread_close_files(tasks, thread);
        thread->io_denied = false;
    }
    process->searches = 0;
}

static bool place(struct tasks *tasks, struct process *process, int64_t start, int64_t *span)
{
    struct placing placing =
        tasks_add_process(tasks, KEY(process->pid, start), tasks_life(tasks, start));

    process->row = placing.row;
    *span = placing.span;
    return process->row != NO_ROW;
}

/* A change of cgroup moves every thread, so what they had of their own is stale. */
static void read_labels(struct tasks *tasks, struct process *process, pid_t tid, int64_t now)
{
    bool newborn = tasks->processes.table->lives[process->row] == ROW_NEWBORN;

    tasks_read_cgroup(tasks, process->row, tid);
    if (cell_changed(tasks->processes.table, process->row,
                     tasks->processes.first + TASK_CGROUP_PATHS))
        ARRAY_EACH(thread, &process->threads)
            tasks_read_thread_cgroup(tasks, thread->row);
    if (process->ran_since_labelled)
        tasks_request_cmdline(tasks, process->row, tid);
    /* A newborn is usually about to exec, and to be moved. */
    process->labelled = newborn ? 0 : now;
    process->ran_since_labelled = newborn;
}

static uint64_t memory_digest(const struct task_stat *stat)
{
    int64_t fields[] = { stat_field(stat, STAT_MINOR_FAULTS), stat_field(stat, STAT_MAJOR_FAULTS),
                         stat_field(stat, STAT_VIRTUAL), stat_field(stat, STAT_RESIDENT) };

    return hash_bytes(0, fields, sizeof fields);
}

/* Reads the dearer files where the stat file hints at a change, or they are due. */
static bool read_details(struct tasks *tasks, struct process *process, const struct task_stat *stat,
                         struct occasion occasion)
{
    pid_t tid = living_thread(tasks, process->pid, stat);
    int64_t program =
        (int64_t)hash_bytes(stat_field(stat, STAT_START_CODE), stat->comm, strlen(stat->comm));
    uint64_t memory = memory_digest(stat);
    bool due = occasion.sweep || occasion.in_sight || program != process->program ||
               occasion.now - process->labelled >= LABEL_LIFETIME || !process->labelled;

    process->ran_since_labelled |= occasion.ran || !process->program;
    if ((memory != process->memory || !process->has_clock || due) &&
        !read_status(tasks, process, tid))
        return false;
    /* On v1, procfs puts a zombie in the root cgroup. */
    if (due && (!process->program || tid != process->pid || stat->state[0] != 'Z'))
        read_labels(tasks, process, tid, occasion.now);
    if (program != process->program)
        ARRAY_EACH(thread, &process->threads)
            thread->io_denied = false;
    process->program = program;
    process->memory = memory;
    return true;
}

static bool read_process(struct tasks *tasks, struct process *process, struct occasion occasion)
{
    const struct block *block = &tasks->processes;
    int64_t span = occasion.now - process->confirmed;
    bool first = process->row == NO_ROW;
    struct task_stat stat;

    if (!task_stat_parse(read_file(tasks, process, &process->stat, "stat"), &stat))
        return false;

    int64_t start = stat_field(&stat, STAT_START);
    if (first ? !place(tasks, process, start, &span)
              : block->table->keys[process->row].generation != (uint64_t)start)
        return false;
    if (occasion.ran && !first)
        process->ran_pass = tasks->pass;
    procfs_store_stat(tasks, block, process->row, &stat, span);
    if (process->has_clock)
        cell_store(block->table, process->row, block->first + TASK_CPU,
                   process->cpu_time / MICROSECOND, span);
    if (!read_details(tasks, process, &stat, occasion))
        return false;
    if (!occasion.sweep)
        read_likely_threads(tasks, process, occasion.ran, occasion.in_sight);
    read_other_threads(tasks, process, stat_field(&stat, STAT_THREADS), occasion);
    if (occasion.sweep)
        schedule_sweep(tasks, process);
    return process->threads.count > 0;
}

bool process_sample(struct tasks *tasks, struct process *process, bool in_sight)
{
    if (process->row == NO_ROW)
        process->has_clock =
            tasks->host->own_pids && clock_getcpuclockid(process->pid, &process->clock) == 0;

    int64_t cpu_time = process->has_clock ? clock_read(process->clock) : 0;
    struct occasion occasion = {
        .now = sampling_time(tasks->sampling),
        .ran = !process->has_clock || cpu_time != process->cpu_time,
        .sweep = tasks->sweep_all || tasks->sampling->start >= process->sweep_due,
        .in_sight = in_sight,
    };

    process->cpu_time = cpu_time;
    if (cpu_time < 0 || ((occasion.ran || occasion.sweep || in_sight || process->restless) &&
                         !read_process(tasks, process, occasion)))
        return false;
    process->confirmed = occasion.now;
    return true;
}
