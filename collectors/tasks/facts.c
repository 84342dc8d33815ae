/* Turns the raw numbers of the kernel's task structures into the cells that procfs would give. */
#include "collectors/tasks/tasks.h"

static void raise_counter(const struct block *block, uint32_t row, int metric, uint64_t number,
                          int64_t span)
{
    int column = block->first + metric;
    int64_t before = cell_number(block->table, row, column, -1);

    if ((int64_t)number > before || span == NEW_BASELINE)
        cell_store(block->table, row, column, MAX((int64_t)number, before), span);
}

/*
 * User and system time are sampled at ticks, and the run time is exact. Like the kernel, share the
 * exact time out by the samples, but never take back what was given to either side.
 */
void facts_store_work(const struct block *block, uint32_t row, const struct work *work,
                      int64_t grain, int64_t span)
{
    int64_t total = (int64_t)work->runtime / MICROSECOND;
    int64_t least_user = cell_number(block->table, row, block->first + TASK_CPU_USER, 0);
    int64_t least_system = cell_number(block->table, row, block->first + TASK_CPU_SYSTEM, 0);
    double share = work->system ? (double)work->system / (double)(work->system + work->user) : 0;
    int64_t system = MAX(MIN((int64_t)(share * (double)total), total - least_user), least_system);
    int64_t user = MAX(total - system, least_user);

    raise_counter(block, row, TASK_CPU, total, span);
    raise_counter(block, row, TASK_CPU_USER, user - user % grain, span);
    raise_counter(block, row, TASK_CPU_SYSTEM, system - system % grain, span);
    raise_counter(block, row, TASK_MINOR_FAULTS, work->minor_faults, span);
    raise_counter(block, row, TASK_MAJOR_FAULTS, work->major_faults, span);
}

void facts_store_thread(struct tasks *tasks, uint32_t row, const struct thread_facts *facts,
                        int64_t span)
{
    const struct block *block = &tasks->threads;

    raise_counter(block, row, THREAD_IO_READ, facts->read_bytes, span);
    raise_counter(block, row, THREAD_IO_WRITE, facts->write_bytes, span);
    raise_counter(block, row, THREAD_VOLUNTARY_SWITCHES, facts->voluntary_switches, span);
    raise_counter(block, row, THREAD_FORCED_SWITCHES, facts->forced_switches, span);
    cell_set(block->table, row, block->first + THREAD_PRIORITY, facts->priority);
    cell_set(block->table, row, block->first + THREAD_NICE, facts->nice);
    cell_set(block->table, row, block->first + THREAD_PROCESSOR, facts->processor);
    cell_set_text(block->table, row, block->first + THREAD_POLICY, task_policy_name(facts->policy));
}

void facts_store_process(struct tasks *tasks, uint32_t row, const struct process_facts *facts,
                         int64_t span)
{
    const struct block *block = &tasks->processes;

    tasks_store_user(tasks, row, facts->uid);
    cell_set(block->table, row, block->first + PROCESS_PPID, facts->ppid);
    cell_set(block->table, row, block->first + PROCESS_THREADS, facts->threads);
    raise_counter(block, row, PROCESS_CHILDREN_USER, facts->children_user / tasks->tick, span);
    raise_counter(block, row, PROCESS_CHILDREN_SYSTEM, facts->children_system / tasks->tick, span);
}

static const char *first_from_file(const struct metric_set *set, size_t named)
{
    for (size_t i = named; i < set->count; i++)
        if (set->metrics[i].file && set->metrics[i].file != TASK_MEMORY)
            return set->metrics[i].name;
    return NULL;
}

const char *facts_missing_column(void)
{
    const char *name = first_from_file(&task_sets[0], NAMED_PROCESS_METRICS);

    return name ? name : first_from_file(&task_sets[1], NAMED_THREAD_METRICS);
}
