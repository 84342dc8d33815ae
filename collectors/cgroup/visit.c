/* Reads one group's CPU, memory, threads and pressure, to the same columns from v1 and v2. */
#include "collectors/cgroup/visit.h"

#include <string.h>

#include "base/scan.h"
#include "collectors/pressure.h"

/* One more reading after the last sign of life catches the statistics that lag behind it. */
enum { LINGERING_PASSES = 1 };

static enum state state_of(const struct visit *visit, int metric)
{
    const struct block *rows = &visit->cgroups->rows;

    return cell_state(rows->table, visit->group->row, rows->first + metric);
}

static bool changed(const struct visit *visit, int metric)
{
    const struct block *rows = &visit->cgroups->rows;

    return cell_changed(rows->table, visit->group->row, rows->first + metric);
}

static void read_usage(struct visit *visit)
{
    const struct hierarchy *limiting = visit->cgroups->controllers[CONTROLLER_CPU];
    const char *text = visit_read(visit, FILE_CPU_USAGE);
    int64_t usage;

    if (text && !visit->unified && scan_number(&text, &usage)) {
        visit_store(visit, CGROUP_CPU, usage / MICROSECOND);
        return;
    }
    visit_store_keys(visit, FILE_CPU_USAGE, text);
    if (visit->unified && limiting && limiting->unified)
        visit_store_keys(visit, FILE_CPU_THROTTLING, text);
}

static void read_v1_split(struct visit *visit)
{
    static const char *const keys[] = { "user", "system" };
    const struct hierarchy *accounting = visit->cgroups->controllers[CONTROLLER_CPUACCT];
    int64_t ticks, tick = SECOND / MICROSECOND / visit->cgroups->tree.host->ticks_per_second;

    if (!group_is_in(&visit->cgroups->tree, visit->group, accounting) || accounting->unified)
        return;

    const char *text = visit_read(visit, FILE_CPU_SPLIT);
    for (int i = 0; i < (int)COUNT_OF(keys); i++) {
        if (text && scan_keyed(text, keys[i], &ticks))
            visit_store(visit, CGROUP_CPU_USER + i, (int64_t)((uint64_t)ticks * (uint64_t)tick));
        else
            visit_unknown(visit, CGROUP_CPU_USER + i, text ? UNSUPPORTED : visit->failure);
    }
}

/* A group in debt is throttled for periods on end in which it never runs. */
static void read_throttling(struct visit *visit)
{
    const struct hierarchy *limiting = visit->cgroups->controllers[CONTROLLER_CPU];
    bool came_with_usage =
        limiting && limiting->unified && group_leader(&visit->cgroups->tree, visit->group)->unified;

    if (!came_with_usage && (visit->thorough || state_of(visit, CGROUP_CPU_QUOTA) == KNOWN))
        visit_store_keys(visit, FILE_CPU_THROTTLING, visit_read(visit, FILE_CPU_THROTTLING));
}

/* The root takes no limit. In v2, a group without the controller is still under one above it. */
static void explain_missing_limit(const struct visit *visit, enum cgroup_metric metric)
{
    bool explained = visit->group->machine;

    if (state_of(visit, metric) != CONTROLLER_OFF)
        return;
    for (const struct group *above = visit->group->parent; visit->unified && above;
         above = above->parent)
        explained |= group_number(visit->cgroups, above, metric) >= 0;
    if (explained)
        visit_unknown(visit, metric, NOT_APPLICABLE);
}

static void read_quota(struct visit *visit)
{
    const char *text = visit_read(visit, FILE_CPU_QUOTA);
    int64_t quota = 0, period = 0;

    if (text && scan_number(&text, &quota) && quota > 0 && !visit->unified)
        text = visit_read(visit, FILE_CPU_PERIOD);
    if (text && quota > 0 && scan_number(&text, &period) && period > 0) {
        visit_store(visit, CGROUP_CPU_QUOTA,
                    (int64_t)MIN((double)quota / (double)period * 100 / MILLI + 0.5, 1e18));
        visit_store(visit, CGROUP_CPU_PERIOD, period);
        return;
    }
    visit_unknown(visit, CGROUP_CPU_QUOTA, text ? NOT_APPLICABLE : visit->failure);
    explain_missing_limit(visit, CGROUP_CPU_QUOTA);
    visit_unknown(visit, CGROUP_CPU_PERIOD, state_of(visit, CGROUP_CPU_QUOTA));
}

static void read_cpuset(struct visit *visit)
{
    const struct block *rows = &visit->cgroups->rows;
    const struct group *group = visit->group;
    const char *text = visit_read(visit, FILE_CPUSET);
    int column = rows->first + CGROUP_CPUSET;

    if (!text && visit->unified && group->parent)
        text = cell_text(rows->table, group->parent->row, column);
    if (text)
        cell_set_bytes(rows->table, group->row, column, text, strcspn(text, "\n"));
    else
        visit_unknown(visit, CGROUP_CPUSET, visit->failure);
}

static void read_memory_stat(struct visit *visit)
{
    const char *text = visit_read(visit, FILE_MEMORY_STAT);
    int64_t number;

    visit_store_keys(visit, FILE_MEMORY_STAT, text);
    if (text && visit->unified)
        visit_store_file(visit, FILE_MEMORY_SWAP, CGROUP_MEM_SWAP);
    else if (text && scan_keyed(text, "total_swap", &number))
        visit_store(visit, CGROUP_MEM_SWAP, number);
    else
        visit_unknown(visit, CGROUP_MEM_SWAP, text ? ACCOUNTING_OFF : visit->failure);
}

/* The v2 root has no memory.current. This is the sum that v1 gives for its root. */
static void read_charged(struct visit *visit)
{
    visit_store_file(visit, FILE_MEMORY_CHARGED, CGROUP_MEM_CHARGED);
    if (!visit->group->machine || state_of(visit, CGROUP_MEM_CHARGED) == KNOWN)
        return;
    read_memory_stat(visit);

    int64_t anon = group_number(visit->cgroups, visit->group, CGROUP_MEM_ANON);
    int64_t file = group_number(visit->cgroups, visit->group, CGROUP_MEM_FILE);
    if (anon >= 0 && file >= 0)
        visit_store(visit, CGROUP_MEM_CHARGED, (int64_t)((uint64_t)anon + (uint64_t)file));
}

static void read_kills(struct visit *visit)
{
    const char *text = visit_read(visit, FILE_MEMORY_EVENTS);
    int64_t kills = 0;
    bool known = text && scan_keyed(text, "oom_kill", &kills);

    visit->group->own_kills = -1;
    if (known && visit->unified)
        visit_store(visit, CGROUP_OOM_KILLS, kills);
    else if (known || (visit->group->machine && state_of(visit, CGROUP_MEM_CHARGED) == KNOWN))
        visit->group->own_kills = CLAMP(kills, 0, INT32_MAX);
    else
        visit_unknown(visit, CGROUP_OOM_KILLS, text ? UNSUPPORTED : visit->failure);
}

static void read_task_count(struct visit *visit)
{
    struct group *group = visit->group;
    const char *text = visit_read(visit, FILE_PIDS);
    int64_t count;

    if (!text && group->machine) {
        text = host_read(visit->cgroups->tree.host, "/proc/loadavg");
        text = text ? strchr(text, '/') : NULL;
        text = text ? text + 1 : NULL;
    }
    if (text && scan_number(&text, &count)) {
        visit_store(visit, CGROUP_TASKS, count);
        group->own_tasks = -1;
    } else {
        group->own_tasks = MAX(group->own_tasks, 0);
    }
}

/* The kernel takes a microsecond to list each thread, so large groups out of sight wait longer. */
static void list_tasks(struct visit *visit)
{
    enum { THREADS_EACH_SECOND = 300 };
    int64_t *waited = &visit->group->tasks_waited;

    if (*waited && visit->group->own_tasks / THREADS_EACH_SECOND * SECOND > *waited) {
        *waited += visit->cgroups->interval;
        return;
    }
    *waited = visit->cgroups->interval;

    const char *text = visit_read(visit, FILE_THREADS);
    visit->group->own_tasks = text ? 0 : -1;
    if (!text)
        visit_unknown(visit, CGROUP_TASKS, visit->failure);
    for (; text && *text; text++)
        visit->group->own_tasks += *text == '\n';
}

static void read_quiet_files(struct visit *visit)
{
    read_v1_split(visit);
    read_quota(visit);
    read_cpuset(visit);
    read_memory_stat(visit);
    read_kills(visit);
    visit_store_file(visit, FILE_MEMORY_MAX, CGROUP_MEM_MAX);
    explain_missing_limit(visit, CGROUP_MEM_MAX);
    visit_store_file(visit, FILE_PIDS_MAX, CGROUP_TASKS_MAX);
    explain_missing_limit(visit, CGROUP_TASKS_MAX);
    if (visit->group->own_tasks >= 0)
        list_tasks(visit);
}

static void read_pressure(struct visit *visit)
{
    const struct block *rows = &visit->cgroups->rows;

    for (int file = FILE_PRESSURE_CPU; file <= FILE_PRESSURE_IO; file++) {
        const char *text = visit_read(visit, file);

        if (text)
            pressure_read(rows, visit->group->row, file, text, visit->span);
        else
            block_set_unknown(rows, visit->group->row, file, visit->failure);
    }
}

void visit_group(struct visit *visit)
{
    struct group *group = visit->group;
    unsigned pass = visit->cgroups->tree.scans;
    bool first = state_of(visit, CGROUP_CPU) == UNREAD;

    visit->thorough |= group->active_pass && pass - group->active_pass <= LINGERING_PASSES;
    read_usage(visit);
    read_charged(visit);
    read_task_count(visit);
    if (!first && (changed(visit, CGROUP_CPU) || changed(visit, CGROUP_MEM_CHARGED) ||
                   changed(visit, CGROUP_TASKS)))
        group->active_pass = pass;
    visit->active = group->active_pass && pass - group->active_pass <= LINGERING_PASSES;
    visit->thorough |= visit->active;
    if (visit->thorough)
        read_quiet_files(visit);
    read_throttling(visit);
    read_pressure(visit);
    visit_io(visit);
}

static int64_t sum_of_children(const struct visit *visit, enum cgroup_metric metric)
{
    int64_t sum = 0;

    ARRAY_EACH(child, &visit->group->children)
        sum += CLAMP(group_number(visit->cgroups, *child, metric), 0, INT32_MAX);
    return sum;
}

void visit_finish(const struct visit *visit)
{
    const struct group *group = visit->group;

    if (group->own_tasks >= 0)
        visit_store(visit, CGROUP_TASKS, group->own_tasks + sum_of_children(visit, CGROUP_TASKS));
    if (group->own_kills >= 0)
        visit_store(visit, CGROUP_OOM_KILLS,
                    group->own_kills + group->past_kills +
                        sum_of_children(visit, CGROUP_OOM_KILLS));
}
