/*
 * Joins endings to rows. The kernel reports an ending before the task leaves /proc, so after a scan
 * every departed row has its ending. A task that has a row only adds what it did since that was
 * last read, and one without a row gets a new one: either way its work is counted once.
 */
#include <string.h>
#include <sys/wait.h>

#include "collectors/exits/endings.h"

enum { SIGNALLED_STATUS = 128 };

struct settling {
    struct endings *endings;
    struct tasks *tasks;
    int64_t span;
    struct map rows[2]; /* of processes and threads, by KEY(id, how many rows before had that id) */
    struct map spoken_for; /* like the departed rows */
    ARRAY(uint32_t) made;  /* rows of processes */
};

static struct map *index_of(struct settling *settling, const struct block *block)
{
    return &settling->rows[block == &settling->tasks->threads];
}

static void index_row(struct settling *settling, const struct block *block, uint32_t row)
{
    struct key key = KEY(block->table->keys[row].id, 0);

    while (map_find(index_of(settling, block), key))
        key.generation++;
    map_put(index_of(settling, block), key)->number = row;
}

/* Only needed where start times are not exact. */
static void index_rows(struct settling *settling)
{
    struct tasks *tasks = settling->tasks;
    struct map tids = { 0 };

    ARRAY_EACH(ending, &settling->endings->pending)
        map_put(&tids, KEY(ending->task.thread.tid, 0));
    TABLE_EACH(row, tasks->processes.table)
        index_row(settling, &tasks->processes, row);
    TABLE_EACH(row, tasks->threads.table)
        if (map_find(&tids, KEY(tasks->threads.table->keys[row].id, 0)))
            index_row(settling, &tasks->threads, row);
    map_free(&tids);
}

static uint32_t find_row(struct settling *settling, const struct block *block, pid_t id,
                         int64_t start, int64_t doubt)
{
    int64_t tick = settling->tasks->tick;
    const struct map_entry *entry;

    if (!doubt)
        return table_find(block->table, KEY(id, start / tick));
    for (struct key key = KEY(id, 0); (entry = map_find(index_of(settling, block), key));
         key.generation++) {
        int64_t known = (int64_t)block->table->keys[entry->number].generation;

        if (known >= (start - doubt) / tick && known <= start / tick + 1)
            return (uint32_t)entry->number;
    }
    return NO_ROW;
}

static uint32_t find_thread(struct settling *settling, const struct ending *ending)
{
    const struct thread_facts *facts = &ending->task.thread;

    return find_row(settling, &settling->tasks->threads, facts->tid, facts->start, ending->doubt);
}

static uint32_t find_process(struct settling *settling, const struct ending *ending)
{
    const struct process_facts *facts = &ending->task.process;

    return find_row(settling, &settling->tasks->processes, facts->pid, facts->start, ending->doubt);
}

static void speak_for(struct settling *settling, const struct block *block, uint32_t row)
{
    map_put(&settling->spoken_for, KEY(row, block->table->entity));
}

static bool is_spoken_for(const struct settling *settling, const struct block *block, uint32_t row)
{
    return map_find(&settling->spoken_for, KEY(row, block->table->entity));
}

/*
 * Whether a task without a row is to get one now. One from before the first sample ended during it.
 * One that ended during this sample waits, as the next scan may still find it, unless its whole
 * process is known to be gone.
 */
static bool was_missed(struct settling *settling, const struct ending *ending, int64_t start)
{
    const struct tasks *tasks = settling->tasks;

    return tasks->sampling->previous && start >= settling->endings->baseline &&
           (ending->task.time < tasks->sampling->start ||
            tasks_has_departed(tasks, &tasks->processes, find_process(settling, ending)));
}

static uint32_t make_process(struct settling *settling, const struct ending *ending)
{
    struct tasks *tasks = settling->tasks;
    const struct block *block = &tasks->processes;
    const struct process_facts *facts = &ending->task.process;
    uint32_t row =
        tasks_add_process(tasks, KEY(facts->pid, facts->start / tasks->tick), ROW_NEWBORN).row;

    if (row == NO_ROW)
        return NO_ROW;
    tasks_depart(tasks, block, row);
    if (ending->doubt)
        index_row(settling, block, row);
    ARRAY_PUSH(&settling->made, row);
    return row;
}

static void store_cgroup(const struct block *block, uint32_t row, const struct ending *ending)
{
    if (!ending->cgroup)
        return;
    cell_set_text(block->table, row, block->first + TASK_CGROUP, ending->cgroup);
    cell_set_text(block->table, row, block->first + TASK_CGROUP_PATHS, ending->cgroup_paths);
}

static void store_thread(struct settling *settling, uint32_t row, const struct ending *ending)
{
    struct tasks *tasks = settling->tasks;
    const struct block *block = &tasks->threads;
    struct thread_facts facts = ending->task.thread;
    int64_t blocked_since = 0;
    bool had_priority = cell_state(block->table, row, block->first + THREAD_PRIORITY) == KNOWN;
    struct sighting sighting = { .row = row,
                                 .span = settling->span,
                                 .state = tasks_has_departed(tasks, block, row) ? 'X' : 'Z',
                                 .ran = true,
                                 .cpu_wait = (int64_t)facts.cpu_wait,
                                 .io_wait = (int64_t)facts.io_wait / tasks->tick };

    if (ending->sparse) {
        facts.priority = (int)cell_number(block->table, row, block->first + THREAD_PRIORITY, 0);
        facts.processor = (int)cell_number(block->table, row, block->first + THREAD_PROCESSOR, 0);
    }
    /* Whole ticks, as the living have them, would leave nothing of a short command. */
    facts_store_work(block, row, &facts.work,
                     block->table->lives[row] == ROW_NEWBORN ? 1 : tasks->tick / MICROSECOND,
                     settling->span);
    facts_store_thread(tasks, row, &facts, settling->span);
    if (ending->sparse && !had_priority) {
        cell_set_unknown(block->table, row, block->first + THREAD_PRIORITY, UNSUPPORTED);
        cell_set_unknown(block->table, row, block->first + THREAD_PROCESSOR, UNSUPPORTED);
    }
    tasks_store_waits(tasks, &sighting, &blocked_since);
    if (!facts.kernel || !cell_text(block->table, row, block->first + THREAD_COMM))
        cell_set_bytes(block->table, row, block->first + THREAD_COMM, facts.comm,
                       strnlen(facts.comm, sizeof facts.comm));
    store_cgroup(block, row, ending);
    cell_set(block->table, row, block->first + TASK_EXITED, true);
    speak_for(settling, block, row);
    if (sighting.state == 'Z')
        ARRAY_PUSH(&settling->endings->zombies, block->table->keys[row]);
}

static void store_parentage(struct settling *settling, uint32_t row, const struct ending *ending)
{
    struct tasks *tasks = settling->tasks;
    const struct block *block = &tasks->processes;
    const struct process_facts *facts = &ending->task.process;

    if (!ending->sparse) {
        facts_store_process(tasks, row, facts, settling->span);
    } else if (cell_state(block->table, row, block->first + PROCESS_PPID) == UNREAD) {
        tasks_store_user(tasks, row, facts->uid);
        cell_set(block->table, row, block->first + PROCESS_PPID, facts->ppid);
        cell_set(block->table, row, block->first + PROCESS_THREADS, 1);
        cell_set_unknown(block->table, row, block->first + PROCESS_CHILDREN_USER, UNSUPPORTED);
        cell_set_unknown(block->table, row, block->first + PROCESS_CHILDREN_SYSTEM, UNSUPPORTED);
    }
}

static void store_process(struct settling *settling, uint32_t row, const struct ending *ending)
{
    struct tasks *tasks = settling->tasks;
    const struct block *block = &tasks->processes;
    int status = (int)ending->wait_status;

    speak_for(settling, block, row);
    if (!ending->last || cell_state(block->table, row, block->first + PROCESS_EXIT_STATUS) == KNOWN)
        return;
    store_parentage(settling, row, ending);
    store_cgroup(block, row, ending);
    tasks_store_status(tasks, row, "");
    if (ending->cmdline)
        cell_set_text(block->table, row, block->first + PROCESS_CMDLINE, ending->cmdline);
    cell_set(block->table, row, block->first + TASK_EXITED, true);
    cell_set(block->table, row, block->first + PROCESS_EXIT_STATUS,
             WIFSIGNALED(status) ? SIGNALLED_STATUS + WTERMSIG(status) : WEXITSTATUS(status));
    if (WIFSIGNALED(status))
        cell_set(block->table, row, block->first + PROCESS_EXIT_SIGNAL, WTERMSIG(status));
    if (!tasks_has_departed(tasks, block, row))
        ARRAY_PUSH(&settling->endings->zombies, block->table->keys[row]);
}

static uint32_t make_thread(struct settling *settling, const struct ending *ending)
{
    struct tasks *tasks = settling->tasks;
    const struct thread_facts *facts = &ending->task.thread;
    uint32_t process = find_process(settling, ending);

    if (process == NO_ROW)
        return NO_ROW;

    struct key key = facts->tid == ending->task.process.pid
                         ? tasks->processes.table->keys[process]
                         : KEY(facts->tid, facts->start / tasks->tick);
    if (table_find(tasks->threads.table, key) != NO_ROW)
        return NO_ROW;

    uint32_t row = tasks_add_thread(tasks, key, process, ROW_NEWBORN).row;
    tasks_depart(tasks, &tasks->threads, row);
    return row;
}

static bool is_zombie(const struct block *threads, uint32_t row)
{
    const char *state = cell_text(threads->table, row, threads->first + THREAD_STATE);

    return state && *state == 'Z';
}

/* False if it has to wait for the next sample. */
static bool settle_one(struct settling *settling, struct ending *ending)
{
    struct tasks *tasks = settling->tasks;
    uint32_t row = find_thread(settling, ending);

    if (row == NO_ROW) {
        if (was_missed(settling, ending, ending->task.thread.start))
            row = make_thread(settling, ending);
        if (row == NO_ROW)
            return ending->held++ > 0;
    } else if (!tasks_has_departed(tasks, &tasks->threads, row) &&
               !is_zombie(&tasks->threads, row)) {
        /* Freeing much memory takes a while. But a row that lives on was taken over by an exec. */
        return ending->finished && !ending->last && ending->held++ > 0;
    }
    store_thread(settling, row, ending);
    store_process(settling, table_owner(tasks->threads.table, row), ending);
    return true;
}

/* A process that is gone cannot be asked, so it grows by as much as its threads did. */
static void add_up(struct settling *settling, uint32_t row)
{
    const struct block *processes = &settling->tasks->processes,
                       *threads = &settling->tasks->threads;

    for (int metric = TASK_CPU; metric <= TASK_MAJOR_FAULTS; metric++) {
        int column = processes->first + metric;
        int64_t now = cell_number(processes->table, row, column, 0);
        int64_t sum = now - cell_growth(processes->table, row, column).amount;

        TABLE_EACH_MEMBER(thread, threads->table, row)
            sum += cell_growth(threads->table, thread, threads->first + metric).amount;
        cell_store(processes->table, row, column, MAX(sum, now), settling->span);
    }
}

/* Taskstats names no cgroup, but few processes leave their parent's. Parents end after children. */
static void inherit_cgroups(struct settling *settling)
{
    const struct block *block = &settling->tasks->processes;

    for (size_t i = settling->made.count; i--;) {
        uint32_t row = settling->made.items[i];
        int64_t ppid = cell_number(block->table, row, block->first + PROCESS_PPID, 0);
        const struct map_entry *parent = map_find(index_of(settling, block), KEY(ppid, 0));

        for (int column = block->first + TASK_CGROUP;
             parent && column <= block->first + TASK_CGROUP_PATHS; column++)
            if (cell_text(block->table, parent->number, column))
                cell_set_text(block->table, row, column,
                              cell_text(block->table, parent->number, column));
    }
}

/* A process that stays for this frame keeps its first thread, which has its name. */
static void sort_out_departed(struct settling *settling)
{
    struct tasks *tasks = settling->tasks;
    struct table *processes = tasks->processes.table, *threads = tasks->threads.table;
    struct map kept = { 0 };

    MAP_EACH(entry, &tasks->departed) {
        uint32_t row = (uint32_t)entry->key.id;
        bool is_process = entry->key.generation == ENTITY_PROCESS;
        struct table *table = is_process ? processes : threads;

        if (!table_has(table, row))
            continue;

        uint32_t process = is_process ? row : table_owner(threads, row);
        if (map_find(&settling->spoken_for, entry->key) ||
            (!is_process && threads->keys[row].id == processes->keys[process].id &&
             is_spoken_for(settling, &tasks->processes, process)))
            map_put(&kept, entry->key);
        else
            table_remove(table, row);
    }
    MAP_EACH(entry, &kept)
        if (entry->key.generation == ENTITY_PROCESS)
            add_up(settling, (uint32_t)entry->key.id);
    map_free(&tasks->departed);
    tasks->departed = kept;
}

/* A zombie ended in one interval, however long it then waits for its parent. */
static void unmark_zombies(struct settling *settling)
{
    const struct block *blocks[] = { &settling->tasks->processes, &settling->tasks->threads };

    ARRAY_EACH(key, &settling->endings->zombies)
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            cell_set(blocks[i]->table, table_find(blocks[i]->table, *key),
                     blocks[i]->first + TASK_EXITED, false);
    settling->endings->zombies.count = 0;
}

void endings_settle(struct endings *endings, struct tasks *tasks)
{
    const struct sampling *sampling = tasks->sampling;
    struct settling settling = { endings, tasks,
                                 .span = sampling->previous ? sampling->start - sampling->previous
                                                            : 0 };
    size_t kept = 0;

    if (!sampling->previous)
        endings->baseline = sampling->start;
    unmark_zombies(&settling);
    if (endings->pending.count && endings->pending.items[0].doubt)
        index_rows(&settling);
    ARRAY_EACH(ending, &endings->pending)
        if (ending->last && was_missed(&settling, ending, ending->task.process.start) &&
            find_process(&settling, ending) == NO_ROW)
            make_process(&settling, ending);
    ARRAY_EACH(ending, &endings->pending) {
        if (settle_one(&settling, ending))
            endings_release(endings, ending);
        else
            endings->pending.items[kept++] = *ending;
    }
    endings->pending.count = kept;
    inherit_cgroups(&settling);
    sort_out_departed(&settling);
    map_free(&settling.rows[0]);
    map_free(&settling.rows[1]);
    map_free(&settling.spoken_for);
    ARRAY_FREE(&settling.made);
}
