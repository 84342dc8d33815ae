/* Reads one thread from procfs. */
#include <errno.h>
#include <string.h>

#include "base/scan.h"
#include "collectors/tasks/procfs.h"

enum { RUNTIME, WAIT, SLICES, SCHEDSTAT_FIELDS };

struct visit {
    struct tasks *tasks;
    struct process *process;
    struct thread *thread;
    int64_t schedstat[SCHEDSTAT_FIELDS];
    bool has_schedstat, ran;
    struct task_stat stat;
    int64_t span;
};

static char *read_file(const struct visit *visit, struct kept_file *file, bool keep,
                       const char *name)
{
    return host_reread(visit->tasks->host,
                       file && (keep || file->descriptor_plus_one) ? file : NULL,
                       "/proc/%d/task/%d/%s", visit->process->pid, visit->thread->tid, name);
}

void thread_close_files(struct tasks *tasks, struct thread *thread)
{
    host_forget(tasks->host, &thread->schedstat);
    host_forget(tasks->host, &thread->stat);
    host_forget(tasks->host, &thread->status);
    host_forget(tasks->host, &thread->io);
}

/* A thread has a cgroup of its own only where it differs from its process's. */
void thread_read_cgroup(struct tasks *tasks, const struct process *process,
                        const struct thread *thread)
{
    struct table *table = tasks->threads.table;
    int first = tasks->threads.first;
    const char *shared = cell_text(tasks->processes.table, process->row,
                                   tasks->processes.first + PROCESS_CGROUP_PATHS);
    char *text =
        thread->tid == process->pid || !shared
            ? NULL
            : host_reread(tasks->host, NULL, "/proc/%d/task/%d/cgroup", process->pid, thread->tid);

    if (text)
        layout_parse_membership(tasks->layout, text, &tasks->membership);
    if (text && strcmp(buffer_text(&tasks->membership.paths), shared) != 0) {
        cell_set_text(table, thread->row, first + THREAD_CGROUP,
                      buffer_text(&tasks->membership.cgroup));
        cell_set_text(table, thread->row, first + THREAD_CGROUP_PATHS,
                      buffer_text(&tasks->membership.paths));
    } else {
        cell_set_unknown(table, thread->row, first + THREAD_CGROUP, UNREAD);
        cell_set_unknown(table, thread->row, first + THREAD_CGROUP_PATHS, UNREAD);
    }
}

static void place(struct visit *visit)
{
    struct tasks *tasks = visit->tasks;
    struct thread *thread = visit->thread;
    struct table *table = tasks->threads.table;
    int64_t start = stat_field(&visit->stat, STAT_START);
    enum life life = tasks_life(tasks, start);

    table_remove(table, thread->row);
    thread->row = table_add(table, KEY(thread->tid, start), visit->process->row, life);
    visit->span = life == ROW_NEWBORN ? tasks_newborn_span(tasks, start) : NEW_BASELINE;
    visit->ran = true;
    cell_set(table, thread->row, tasks->threads.first + THREAD_TID, thread->tid);
    cell_set(table, thread->row, tasks->threads.first + THREAD_EXITED, false);
}

/*
 * The kernel credits a wait when it ends, so a starved thread would read 0 for seconds and then far
 * above 100. One that was runnable at both ends of an interval and never ran has waited throughout.
 */
static void store_cpu_wait(const struct visit *visit)
{
    struct table *table = visit->tasks->threads.table;
    uint32_t row = visit->thread->row;
    int first = visit->tasks->threads.first;
    const char *before = cell_text(table, row, first + THREAD_STATE);
    bool starved = !visit->ran && visit->stat.state[0] == 'R' && before && *before == 'R';
    int64_t credited = cell_number(table, row, first + THREAD_CPU_WAIT, 0);

    if (starved)
        credited += visit->span / MICROSECOND;
    cell_store(table, row, first + THREAD_CPU_WAIT,
               MAX(visit->schedstat[WAIT] / MICROSECOND, credited), visit->span);
}

static void store_cpu(const struct visit *visit)
{
    struct table *table = visit->tasks->threads.table;
    uint32_t row = visit->thread->row;
    int first = visit->tasks->threads.first;
    uint64_t ticks =
        (uint64_t)stat_field(&visit->stat, STAT_UTIME) + stat_field(&visit->stat, STAT_STIME);

    if (visit->has_schedstat) {
        cell_store(table, row, first + THREAD_CPU, visit->schedstat[RUNTIME] / MICROSECOND,
                   visit->span);
        store_cpu_wait(visit);
    } else {
        cell_store(table, row, first + THREAD_CPU,
                   (int64_t)(ticks * (SECOND / MICROSECOND) / visit->tasks->host->ticks_per_second),
                   visit->span);
        cell_set_unknown(table, row, first + THREAD_CPU_WAIT, UNSUPPORTED);
    }
}

/* This too is credited at its end, so it is spread over the time that the thread was blocked. */
static void store_io_wait(const struct visit *visit, int64_t now)
{
    const struct tasks *tasks = visit->tasks;
    struct thread *thread = visit->thread;
    int column = tasks->threads.first + THREAD_IO_WAIT;
    int64_t span = visit->span && thread->blocked_since ? now - thread->blocked_since : visit->span;

    /* The kernel never accounts a thread that started while accounting was off. */
    if (tasks->accounting_since < 0 ||
        stat_field(&visit->stat, STAT_START) < tasks->accounting_since)
        cell_set_unknown(tasks->threads.table, thread->row, column, ACCOUNTING_OFF);
    else
        cell_store(tasks->threads.table, thread->row, column,
                   stat_field(&visit->stat, STAT_BLOCK_WAIT), span);
    if (visit->stat.state[0] != 'D')
        thread->blocked_since = 0;
    else if (visit->ran || !thread->blocked_since)
        thread->blocked_since = now;
}

static void store_wchan(const struct visit *visit, bool in_sight)
{
    struct table *table = visit->tasks->threads.table;
    int column = visit->tasks->threads.first + THREAD_WCHAN;
    uint32_t row = visit->thread->row;
    char state = visit->stat.state[0];

    if (state == 'R' || state == 'Z') {
        cell_set_unknown(table, row, column, NOT_APPLICABLE);
    } else if (state != 'D' && !in_sight && !visit->tasks->wants_wchan) {
        if (visit->ran)
            cell_set_unknown(table, row, column, UNREAD);
    } else if (visit->ran || cell_state(table, row, column) != KNOWN) {
        const char *name = read_file(visit, NULL, false, "wchan");

        /* The kernel says 0 to those who may not trace the thread. */
        if (name && strcmp(name, "0") != 0)
            cell_set_text(table, row, column, name);
        else
            cell_set_unknown(table, row, column, DENIED);
    }
}

static bool vanished(const char *text)
{
    return !text && errno == ESRCH;
}

/* False if the thread ended meanwhile. */
static bool store_counts(const struct visit *visit, bool keep)
{
    const struct block *block = &visit->tasks->threads;
    struct thread *thread = visit->thread;
    const char *text = read_file(visit, &thread->status, keep, "status");

    if (vanished(text) || (!text && errno == ENOENT))
        return false;
    block_read_keys(block, thread->row, TASK_STATUS, text, visit->span);
    text = read_file(visit, &thread->io, keep, "io");
    if (vanished(text))
        return false;
    block_read_keys(block, thread->row, TASK_IO, text, visit->span);
    return true;
}

static void store_stat(const struct visit *visit)
{
    const struct block *block = &visit->tasks->threads;
    const struct task_stat *stat = &visit->stat;
    uint32_t row = visit->thread->row;

    block_read_fields(block, row, TASK_STAT, stat->fields, stat->count, visit->span);
    cell_set_text(block->table, row, block->first + THREAD_COMM, stat->comm);
    cell_set_text(block->table, row, block->first + THREAD_STATE, stat->state);
    cell_set_text(block->table, row, block->first + THREAD_POLICY,
                  task_policy_name(stat_field(stat, STAT_POLICY)));
}

static bool in_sight(const struct visit *visit)
{
    const struct tasks *tasks = visit->tasks;
    const struct focus *focus = tasks->sampling->focus;

    return focus_has(focus, ENTITY_THREAD, tasks->threads.table->keys[visit->thread->row]) ||
           (visit->thread->tid == visit->process->pid &&
            focus_has(focus, ENTITY_PROCESS, tasks->processes.table->keys[visit->process->row]));
}

static bool read_all(struct visit *visit, enum reading reading, int64_t now)
{
    struct tasks *tasks = visit->tasks;
    struct thread *thread = visit->thread;
    const struct table *table = tasks->threads.table;
    bool keep = recently(tasks, thread->ran_pass);

    if (!task_stat_parse(read_file(visit, &thread->stat, keep, "stat"), &visit->stat))
        return false;

    bool new = thread->row == NO_ROW || table->keys[thread->row].generation !=
                                            (uint64_t)stat_field(&visit->stat, STAT_START);
    if (new)
        place(visit);
    else if (visit->ran)
        thread->ran_pass = tasks->pass;
    if (thread->row == NO_ROW || (visit->ran && !store_counts(visit, keep)))
        return false;
    store_cpu(visit);
    store_io_wait(visit, now);
    store_stat(visit);
    store_wchan(visit, in_sight(visit));
    if (new || reading == READ_AFRESH)
        thread_read_cgroup(tasks, visit->process, thread);
    /* A newborn is often given its name by another thread, just after its birth. */
    thread->restless =
        strchr("RD", visit->stat.state[0]) || table->lives[thread->row] == ROW_NEWBORN;
    return true;
}

void thread_sample(struct tasks *tasks, struct process *process, struct thread *thread,
                   enum reading reading)
{
    struct visit visit = { .tasks = tasks, .process = process, .thread = thread, .ran = true };
    bool keep = reading == READ_IF_IT_RAN_KEEPING || recently(tasks, thread->ran_pass);
    const char *text = read_file(&visit, &thread->schedstat, keep, "schedstat");
    int64_t now = sampling_time(tasks->sampling);

    /* One that the last pass skipped was proved idle then, along with its process. */
    visit.span =
        now - (thread->read_pass == tasks->pass - 1 ? thread->read_at : process->confirmed);
    thread->read_at = now;
    thread->read_pass = tasks->pass;
    visit.has_schedstat =
        text && scan_numbers(text, visit.schedstat, SCHEDSTAT_FIELDS) == SCHEDSTAT_FIELDS;
    if (visit.has_schedstat) {
        visit.ran = visit.schedstat[RUNTIME] != thread->runtime ||
                    visit.schedstat[SLICES] != thread->slices;
        thread->runtime = visit.schedstat[RUNTIME];
        thread->slices = visit.schedstat[SLICES];
    }
    if (visit.ran || thread->restless || reading == READ_AFRESH || thread->row == NO_ROW)
        thread->gone = !read_all(&visit, reading, now);
}
