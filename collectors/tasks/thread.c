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
    return host_reread(visit->tasks->host, keep || file->descriptor_plus_one ? file : NULL,
                       "/proc/%d/task/%d/%s", visit->process->pid, visit->thread->tid, name);
}

void thread_close_files(struct tasks *tasks, struct thread *thread)
{
    host_forget(tasks->host, &thread->schedstat);
    host_forget(tasks->host, &thread->stat);
    host_forget(tasks->host, &thread->status);
    host_forget(tasks->host, &thread->io);
}

static void place(struct visit *visit)
{
    struct tasks *tasks = visit->tasks;
    struct thread *thread = visit->thread;
    int64_t start = stat_field(&visit->stat, STAT_START);

    tasks_depart(tasks, &tasks->threads, thread->row);

    struct placing placing = tasks_add_thread(tasks, KEY(thread->tid, start), visit->process->row,
                                              tasks_life(tasks, start));
    thread->row = placing.row;
    visit->span = placing.span;
    visit->ran = true;
}

static void store_times(const struct visit *visit, int64_t now)
{
    struct tasks *tasks = visit->tasks;
    struct thread *thread = visit->thread;
    uint64_t ticks =
        (uint64_t)stat_field(&visit->stat, STAT_UTIME) + stat_field(&visit->stat, STAT_STIME);
    struct sighting sighting = { .row = thread->row,
                                 .now = now,
                                 .span = visit->span,
                                 .state = visit->stat.state[0],
                                 .ran = visit->ran,
                                 .cpu_wait = visit->has_schedstat ? visit->schedstat[WAIT] : -1,
                                 .io_wait = stat_field(&visit->stat, STAT_BLOCK_WAIT) };

    cell_store(tasks->threads.table, thread->row, tasks->threads.first + TASK_CPU,
               visit->has_schedstat ? visit->schedstat[RUNTIME] / MICROSECOND
                                    : (int64_t)(ticks * (tasks->tick / MICROSECOND)),
               visit->span);
    tasks_store_waits(tasks, &sighting, &thread->blocked_since);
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
    if (thread->io_denied)
        return true;
    text = read_file(visit, &thread->io, keep, "io");
    if (vanished(text))
        return false;
    thread->io_denied = !text && errno == EACCES;
    block_read_keys(block, thread->row, TASK_IO, text, visit->span);
    return true;
}

static void store_stat(const struct visit *visit)
{
    const struct block *block = &visit->tasks->threads;
    const struct task_stat *stat = &visit->stat;
    uint32_t row = visit->thread->row;

    procfs_store_stat(visit->tasks, block, row, stat, visit->span);
    cell_set_text(block->table, row, block->first + THREAD_COMM, stat->comm);
    cell_set_text(block->table, row, block->first + THREAD_POLICY,
                  task_policy_name(stat_field(stat, STAT_POLICY)));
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
    store_times(visit, now);
    store_stat(visit);
    thread->ran_since_placed |= visit->ran;
    if (new || (reading >= READ_IDLE && (thread->ran_since_placed || reading == READ_AFRESH) &&
                now - thread->placed >= LABEL_LIFETIME)) {
        tasks_read_thread_cgroup(tasks, thread->row);
        thread->ran_since_placed = false;
        thread->placed = now;
    }
    /* A newborn is often given its name by another thread, just after its birth. */
    thread->restless =
        strchr("RD", visit->stat.state[0]) || table->lives[thread->row] == ROW_NEWBORN;
    return true;
}

static void read_schedstat(struct visit *visit, enum reading reading)
{
    struct thread *thread = visit->thread;
    bool keep = reading == READ_IF_IT_RAN_KEEPING || recently(visit->tasks, thread->ran_pass);

    if (reading == READ_IDLE && thread->slices) {
        visit->has_schedstat = true;
        visit->schedstat[RUNTIME] = thread->runtime;
        visit->ran = false;
        return;
    }

    const char *text = read_file(visit, &thread->schedstat, keep, "schedstat");
    visit->has_schedstat =
        text && scan_numbers(text, visit->schedstat, SCHEDSTAT_FIELDS) == SCHEDSTAT_FIELDS;
    if (visit->has_schedstat) {
        visit->ran = visit->schedstat[RUNTIME] != thread->runtime ||
                     visit->schedstat[SLICES] != thread->slices;
        thread->runtime = visit->schedstat[RUNTIME];
        thread->slices = visit->schedstat[SLICES];
    }
}

void thread_sample(struct tasks *tasks, struct process *process, struct thread *thread,
                   enum reading reading)
{
    struct visit visit = { .tasks = tasks, .process = process, .thread = thread, .ran = true };

    read_schedstat(&visit, reading);

    /* One that the last pass skipped was proved idle then, along with its process. */
    int64_t now = sampling_time(tasks->sampling);
    visit.span =
        now - (thread->read_pass == tasks->pass - 1 ? thread->read_at : process->confirmed);
    thread->read_at = now;
    thread->read_pass = tasks->pass;
    if (visit.ran || thread->restless || reading >= READ_IDLE || thread->row == NO_ROW)
        thread->gone = !read_all(&visit, reading, now);
}
