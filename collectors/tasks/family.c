#include "collectors/tasks/family.h"

#include <time.h>

#include "base/clock.h"
#include "base/task_stat.h"

/*
 * A thread that ends during a pass can be in the sum of the living and that of the departed, or in
 * neither. Only the kernel can add them up safely then.
 */
static bool ask_kernel(struct tasks *tasks, pid_t pid, struct work *work)
{
    struct task_stat stat;
    clockid_t clock;
    int64_t runtime = clock_getcpuclockid(pid, &clock) == 0 ? clock_read(clock) : -1;

    if (runtime < 0 ||
        !task_stat_parse(host_reread(tasks->host, NULL, "/proc/%d/stat", pid), &stat))
        return false;
    *work =
        (struct work){ runtime, stat_field(&stat, STAT_UTIME), stat_field(&stat, STAT_STIME),
                       stat_field(&stat, STAT_MINOR_FAULTS), stat_field(&stat, STAT_MAJOR_FAULTS) };
    return true;
}

static void store_work(struct tasks *tasks, const struct family *family)
{
    const struct work *departed = &family->facts.departed, *living = &family->work;
    struct work work = { departed->runtime + living->runtime, departed->user + living->user,
                         departed->system + living->system,
                         departed->minor_faults + living->minor_faults,
                         departed->major_faults + living->major_faults };

    if ((family->shrank || departed->runtime != family->stored.departed.runtime ||
         family->members != family->facts.threads) &&
        !ask_kernel(tasks, family->facts.pid, &work))
        work = *living;
    facts_store_work(&tasks->processes, family->row, &work, tasks->tick / MICROSECOND,
                     family->span);
}

/* The kernel's quick counts of memory are rough, so they only say when to read the exact ones. */
static void store_memory(struct tasks *tasks, struct family *family)
{
    const struct block *block = &tasks->processes;
    uint64_t faults = cell_number(block->table, family->row, block->first + TASK_MINOR_FAULTS, 0) +
                      cell_number(block->table, family->row, block->first + TASK_MAJOR_FAULTS, 0);

    if (family->has_status && faults == family->faults_at_status &&
        family->facts.memory == family->stored.memory && !family->sweep && !family->in_sight)
        return;

    const char *text = family->kernel
                           ? ""
                           : host_reread(tasks->host, NULL, "/proc/%d/status",
                                         family->living ? family->living : family->facts.pid);
    if (text || !family->has_status)
        tasks_store_status(tasks, family->row, text);
    family->has_status = text != NULL;
    family->faults_at_status = faults;
}

/*
 * A process can move or end between the kernel's record and the reading of its file, so an answer
 * is passed on to others with the same cgroups only once two processes have given it.
 */
static void store_cgroup(struct tasks *tasks, const struct family *family, struct map *memberships)
{
    enum { CLAIMED, CONFIRMED };
    struct table *table = tasks->processes.table;
    int cgroup = tasks->processes.first + TASK_CGROUP;
    int paths = tasks->processes.first + TASK_CGROUP_PATHS;
    const struct map_entry *peer = map_find(memberships, KEY(family->facts.cgroups, CONFIRMED));

    if (peer) {
        cell_set_text(table, family->row, cgroup, cell_text(table, peer->number, cgroup));
        cell_set_text(table, family->row, paths, cell_text(table, peer->number, paths));
        return;
    }
    /* On v1, procfs puts a task that is ending in the root cgroup. */
    if (!family->living && !family->kernel) {
        if (!cell_text(table, family->row, cgroup))
            tasks_read_cgroup(tasks, family->row, family->facts.pid);
        return;
    }
    tasks_read_cgroup(tasks, family->row, family->kernel ? family->facts.pid : family->living);
    peer = map_find(memberships, KEY(family->facts.cgroups, CLAIMED));

    const char *answer = cell_text(table, family->row, paths);
    bool agreed = answer && peer && answer == cell_text(table, peer->number, paths);
    map_put(memberships, KEY(family->facts.cgroups, agreed ? CONFIRMED : CLAIMED))->number =
        family->row;
}

static void store_labels(struct tasks *tasks, struct family *family, struct map *memberships)
{
    int64_t now = tasks->sampling->start;
    bool newborn = tasks->processes.table->lives[family->row] == ROW_NEWBORN;

    if (!family->described || family->sweep || family->facts.cgroups != family->stored.cgroups)
        store_cgroup(tasks, family, memberships);
    if (!family->described || family->facts.program != family->stored.program ||
        (family->ran_since_labelled &&
         (family->sweep || family->in_sight || now - family->labelled >= LABEL_LIFETIME))) {
        if (family->kernel)
            cell_set_text(tasks->processes.table, family->row,
                          tasks->processes.first + PROCESS_CMDLINE, "");
        else
            tasks_request_cmdline(tasks, family->row,
                                  family->living ? family->living : family->facts.pid);
        /* A newborn may be half-way through an exec. */
        family->labelled = newborn ? 0 : now;
        family->ran_since_labelled = newborn;
    }
}

void family_store(struct tasks *tasks, struct family *family, struct map *memberships)
{
    struct sampling *sampling = tasks->sampling;
    bool steady = !family->grew && !family->shrank &&
                  family->facts.departed.runtime == family->stored.departed.runtime;

    family->miscounts =
        steady && family->members < family->facts.threads ? family->miscounts + 1 : 0;
    if (family->row == NO_ROW)
        return;
    store_work(tasks, family);
    facts_store_process(tasks, family->row, &family->facts, family->span);
    if (!sampling->deadline || sampling_time(sampling) < sampling->deadline) {
        store_memory(tasks, family);
        store_labels(tasks, family, memberships);
        family->described = true;
    }
    family->stored = family->facts;
    family->sweep = family->in_sight = family->grew = family->shrank = false;
}
