/* Adds and drops the rows of tasks, and stores what every source works out in the same way. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "collectors/tasks/tasks.h"

/* A task gets its start time a moment before it can be listed. */
#define BIRTH_TAKES (200 * MILLISECOND)

static int64_t time_of(const struct tasks *tasks, int64_t ticks)
{
    return CLAMP(ticks, 0, INT64_MAX / tasks->tick) * tasks->tick;
}

enum life tasks_life(const struct tasks *tasks, int64_t start_ticks)
{
    int64_t previous = tasks->sampling->previous;

    return previous && time_of(tasks, start_ticks) >= previous - BIRTH_TAKES ? ROW_NEWBORN
                                                                             : ROW_ADDED;
}

static struct placing add(struct tasks *tasks, const struct block *block, struct key key,
                          uint32_t owner, enum life life)
{
    struct sampling *sampling = tasks->sampling;
    struct placing placing = { table_add(block->table, key, owner, life), NEW_BASELINE };

    if (tasks->departed.count)
        map_remove(&tasks->departed, KEY(placing.row, block->table->entity));
    if (life == ROW_NEWBORN)
        placing.span = MAX(sampling->start - sampling->previous,
                           sampling_time(sampling) - time_of(tasks, (int64_t)key.generation));
    cell_set(block->table, placing.row, block->first + TASK_ID, (int64_t)key.id);
    cell_set(block->table, placing.row, block->first + TASK_START, (int64_t)key.generation);
    cell_set(block->table, placing.row, block->first + TASK_EXITED, false);
    return placing;
}

struct placing tasks_add_process(struct tasks *tasks, struct key key, enum life life)
{
    const struct block *block = &tasks->processes;
    struct placing placing = add(tasks, block, key, NO_ROW, life);

    cell_set_unknown(block->table, placing.row, block->first + PROCESS_EXIT_STATUS, NOT_APPLICABLE);
    cell_set_unknown(block->table, placing.row, block->first + PROCESS_EXIT_SIGNAL, NOT_APPLICABLE);
    return placing;
}

struct placing tasks_add_thread(struct tasks *tasks, struct key key, uint32_t process,
                                enum life life)
{
    if (process == NO_ROW)
        return (struct placing){ NO_ROW, NEW_BASELINE };
    return add(tasks, &tasks->threads, key, process, life);
}

void tasks_depart(struct tasks *tasks, const struct block *block, uint32_t row)
{
    if (!tasks->keeps_departed || !table_has(block->table, row)) {
        table_remove(block->table, row);
        return;
    }
    map_put(&tasks->departed, KEY(row, block->table->entity));
    if (block == &tasks->processes)
        TABLE_EACH_MEMBER(thread, tasks->threads.table, row)
            map_put(&tasks->departed, KEY(thread, ENTITY_THREAD));
}

bool tasks_has_departed(const struct tasks *tasks, const struct block *block, uint32_t row)
{
    return map_find(&tasks->departed, KEY(row, block->table->entity));
}

int64_t tasks_next_sweep(const struct tasks *tasks, pid_t pid, bool first)
{
    int64_t period = MAX(OLDEST_VALUE - 2 * tasks->interval, 1);

    if (first)
        period = (int64_t)(hash_bytes(0, &pid, sizeof pid) % (uint64_t)period);
    return tasks->sampling->deadline ? 0 : tasks->sampling->start + period;
}

/*
 * The kernel credits a wait when it ends, so a starved thread would read 0 for seconds and then far
 * above 100. One that was runnable at both ends of an interval and never ran has waited throughout.
 */
static void store_cpu_wait(const struct block *block, const struct sighting *sighting)
{
    int column = block->first + THREAD_CPU_WAIT;
    int64_t credited = cell_number(block->table, sighting->row, column, 0);

    if (sighting->cpu_wait < 0) {
        cell_set_unknown(block->table, sighting->row, column, UNSUPPORTED);
        return;
    }
    if (!sighting->ran && sighting->state == 'R') {
        const char *before = cell_text(block->table, sighting->row, block->first + THREAD_STATE);

        credited += before && *before == 'R' ? sighting->span / MICROSECOND : 0;
    }
    cell_store(block->table, sighting->row, column, MAX(sighting->cpu_wait / MICROSECOND, credited),
               sighting->span);
}

/* This too is credited at its end, so it is spread over the time that the thread was blocked. */
static void store_io_wait(const struct tasks *tasks, const struct sighting *sighting,
                          int64_t *blocked_since)
{
    struct table *table = tasks->threads.table;
    int column = tasks->threads.first + THREAD_IO_WAIT;
    int64_t span =
        sighting->span && *blocked_since ? sighting->now - *blocked_since : sighting->span;

    /* The kernel never accounts a thread that started while accounting was off. */
    if (tasks->accounting_since < 0 ||
        (int64_t)table->keys[sighting->row].generation < tasks->accounting_since)
        cell_set_unknown(table, sighting->row, column, ACCOUNTING_OFF);
    else
        cell_store(table, sighting->row, column, sighting->io_wait, span);
    if (sighting->state != 'D')
        *blocked_since = 0;
    else if (sighting->ran || !*blocked_since)
        *blocked_since = sighting->now;
}

static bool in_sight(const struct tasks *tasks, uint32_t row)
{
    const struct focus *focus = tasks->sampling->focus;
    const struct table *threads = tasks->threads.table;

    /* A process has the key of its first thread. */
    return focus_has(focus, ENTITY_THREAD, threads->keys[row]) ||
           focus_has(focus, ENTITY_PROCESS, threads->keys[row]);
}

/* The kernel gives a wchan of 0 for a thread that woke since, and to those who may not trace it. */
static enum state why_no_wchan(const struct tasks *tasks, pid_t pid, pid_t tid)
{
    int root = host_open_path(tasks->host, O_PATH, "/proc/%d/task/%d/root", pid, tid);

    if (root >= 0)
        close(root);
    return root == -EACCES || root == -EPERM ? DENIED : NOT_APPLICABLE;
}

static void store_wchan(struct tasks *tasks, const struct sighting *sighting)
{
    struct table *table = tasks->threads.table;
    int column = tasks->threads.first + THREAD_WCHAN;
    uint32_t row = sighting->row;
    char state = sighting->state;
    enum state known = cell_state(table, row, column);

    if (state == 'R' || state == 'Z' || state == 'X') {
        cell_set_unknown(table, row, column, NOT_APPLICABLE);
    } else if (state != 'D' && !tasks->wants_wchan && !in_sight(tasks, row)) {
        if (sighting->ran)
            cell_set_unknown(table, row, column, UNREAD);
    } else if (sighting->ran || (known != KNOWN && known != DENIED)) {
        pid_t pid = (pid_t)tasks->processes.table->keys[table_owner(table, row)].id;
        pid_t tid = (pid_t)table->keys[row].id;
        const char *name = host_reread(tasks->host, NULL, "/proc/%d/task/%d/wchan", pid, tid);

        if (name && strcmp(name, "0") != 0)
            cell_set_text(table, row, column, name);
        else
            cell_set_unknown(table, row, column,
                             known == DENIED ? DENIED : why_no_wchan(tasks, pid, tid));
    }
}

void tasks_store_waits(struct tasks *tasks, const struct sighting *sighting, int64_t *blocked_since)
{
    const struct block *block = &tasks->threads;

    if (!table_has(block->table, sighting->row))
        return;
    store_cpu_wait(block, sighting);
    store_io_wait(tasks, sighting, blocked_since);
    store_wchan(tasks, sighting);
    cell_set_bytes(block->table, sighting->row, block->first + THREAD_STATE, &sighting->state, 1);
}
