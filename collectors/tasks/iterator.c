#include "collectors/tasks/iterator.h"

#include <string.h>

#include "collectors/tasks/family.h"
#include "collectors/tasks/walk.h"

enum {
    /* Starting the walk of one process costs as much as passing this many threads. */
    COST_OF_PROCESS = 25,
    /* Passes in a row that may show fewer threads than a process has, before procfs takes over. */
    MOST_MISCOUNTS = 3,
};

struct member {
    struct family *family;
    uint32_t row;
    int64_t start, blocked_since;
    struct work work;
    uint64_t cgroups_apart; /* its cgroups, if they are not its process's */
};

/* All that an idle thread costs in a pass is the copying of this. */
struct entry {
    pid_t tid, pid;
    struct member *member; /* NULL if it has no row from here */
    int64_t confirmed, sweep_due;
};

struct iterator {
    struct tasks *tasks;
    struct walk walk;
    pid_list chosen;                  /* the processes to walk, where not all are */
    pid_list restless;                /* those that can change without running */
    struct map walked;                /* of `chosen`; empty when all are */
    ARRAY(struct entry) known, found; /* by tid: of the last pass, and so far in this one */
    size_t next, members;
    struct map families; /* by KEY(pid, start) */
    struct map pids;     /* how many families have each */
    ARRAY(struct family *) touched;
    ARRAY(struct member *) strays; /* whose cgroups need reading once their process's are known */
    struct map memberships;
    int64_t began, now; /* the time of this pass, and of its latest records */
};

void iterator_free(struct iterator *iterator)
{
    if (!iterator)
        return;
    ARRAY_EACH(entry, &iterator->known)
        free(entry->member);
    MAP_EACH(entry, &iterator->families)
        free(entry->pointer);
    ARRAY_FREE(&iterator->known);
    ARRAY_FREE(&iterator->found);
    ARRAY_FREE(&iterator->touched);
    ARRAY_FREE(&iterator->strays);
    map_free(&iterator->families);
    map_free(&iterator->pids);
    map_free(&iterator->memberships);
    walk_free(&iterator->walk);
    ARRAY_FREE(&iterator->chosen);
    ARRAY_FREE(&iterator->restless);
    map_free(&iterator->walked);
    free(iterator);
}

size_t iterator_count(const struct iterator *iterator)
{
    return iterator->members;
}

static void choose(struct iterator *iterator, uint64_t tid, pid_t pid)
{
    pid_list *chosen = &iterator->chosen;

    walk_ask_for(&iterator->walk, tid);
    if (!chosen->count || chosen->items[chosen->count - 1] != pid)
        ARRAY_PUSH(chosen, pid);
}

/* Threads that are due for a sweep or in sight are described even if they are idle. */
static void choose_stale(struct iterator *iterator)
{
    const struct tasks *tasks = iterator->tasks;
    const struct focus *focus = tasks->sampling->focus;
    const struct table *threads = tasks->threads.table;
    int64_t now = tasks->sweep_all ? INT64_MAX : tasks->sampling->start;

    ARRAY_EACH(entry, &iterator->known)
        if (entry->sweep_due <= now && entry->member)
            choose(iterator, entry->tid, entry->pid);
    MAP_EACH(entry, &focus->rows[ENTITY_PROCESS])
        choose(iterator, entry->key.id, (pid_t)entry->key.id);
    MAP_EACH(entry, &focus->rows[ENTITY_THREAD]) {
        uint32_t row = table_find(threads, entry->key);

        if (row != NO_ROW)
            choose(iterator, entry->key.id,
                   (pid_t)tasks->processes.table->keys[table_owner(threads, row)].id);
    }
}

/* False if all tasks have to be walked, or that is cheaper. */
static bool choose_processes(struct iterator *iterator, pid_list *listing)
{
    struct tasks *tasks = iterator->tasks;
    pid_list *chosen = &iterator->chosen;
    size_t kept = 0;

    chosen->count = 0;
    tasks->hears_births = walk_list_active(&iterator->walk, chosen);
    ARRAY_EACH(pid, chosen)
        if (!map_find(&iterator->pids, KEY(*pid, 0)) && !map_find(&tasks->by_pid, KEY(*pid, 0)))
            ARRAY_PUSH(listing, *pid);
    choose_stale(iterator);
    ARRAY_EACH(pid, &iterator->restless)
        ARRAY_PUSH(chosen, *pid);
    iterator->restless.count = 0;
    /* A task that is moved into the attached cgroup need not run. */
    if (!tasks->hears_births || !iterator->walk.reached_end || tasks->sampling->focus->cgroup)
        return false;
    ARRAY_EACH(pid, listing)
        if (!map_find(&iterator->pids, KEY(*pid, 0)))
            ARRAY_PUSH(chosen, *pid);
    pids_sort(chosen);
    ARRAY_EACH(pid, chosen)
        if (!map_find(&tasks->by_pid, KEY(*pid, 0)))
            chosen->items[kept++] = *pid;
    chosen->count = kept;
    return kept && kept * COST_OF_PROCESS < iterator->members;
}

static void touch(struct iterator *iterator, struct family *family)
{
    if (family->touched_pass != iterator->tasks->pass)
        ARRAY_PUSH(&iterator->touched, family);
    family->touched_pass = iterator->tasks->pass;
}

static void set_work(struct member *member, const struct work *work)
{
    struct work *sum = &member->family->work;

    sum->runtime += work->runtime - member->work.runtime;
    sum->user += work->user - member->work.user;
    sum->system += work->system - member->work.system;
    sum->minor_faults += work->minor_faults - member->work.minor_faults;
    sum->major_faults += work->major_faults - member->work.major_faults;
    member->work = *work;
}

static void drop_member(struct iterator *iterator, struct entry *entry)
{
    struct member *member = entry->member;

    if (!member)
        return;
    struct family *family = member->family;
    set_work(member, &(struct work){ 0 });
    family->members--;
    if (family->touched_pass != iterator->tasks->pass) {
        family->span = iterator->now - entry->confirmed;
        family->facts.threads = family->members;
    }
    if (family->living == entry->tid)
        family->living = 0;
    family->shrank = true;
    touch(iterator, family);
    tasks_depart(iterator->tasks, &iterator->tasks->threads, member->row);
    iterator->members--;
    free(member);
    entry->member = NULL;
}

static struct family *find_family(struct iterator *iterator, const struct task_record *record)
{
    struct tasks *tasks = iterator->tasks;
    const struct process_facts *facts = &record->process;
    struct map_entry *entry = map_put(&iterator->families, KEY(facts->pid, facts->start));

    if (entry->pointer)
        return entry->pointer;

    int64_t start = facts->start / tasks->tick;
    struct placing placing =
        tasks_add_process(tasks, KEY(facts->pid, start), tasks_life(tasks, start));
    struct family *family = entry->pointer = NEW(struct family);
    *family = (struct family){
        .row = placing.row, .span = placing.span, .kernel = record->thread.kernel, .facts = *facts
    };
    map_put(&iterator->pids, KEY(facts->pid, 0))->number++;
    return family;
}

static void drop_family(struct iterator *iterator, struct family *family)
{
    struct key pid = KEY(family->facts.pid, 0);

    tasks_depart(iterator->tasks, &iterator->tasks->processes, family->row);
    map_remove(&iterator->families, KEY(family->facts.pid, family->facts.start));
    if (--map_put(&iterator->pids, pid)->number == 0)
        map_remove(&iterator->pids, pid);
    free(family);
}

/* Returns the span for its counters. */
static int64_t add_member(struct iterator *iterator, struct entry *entry,
                          const struct task_record *record)
{
    struct tasks *tasks = iterator->tasks;
    struct family *family = find_family(iterator, record);
    int64_t start = record->thread.start / tasks->tick;
    struct placing placing =
        tasks_add_thread(tasks, KEY(entry->tid, start), family->row, tasks_life(tasks, start));

    entry->member = NEW(struct member);
    *entry->member =
        (struct member){ .family = family, .row = placing.row, .start = record->thread.start };
    family->members++;
    family->grew = true;
    iterator->members++;
    /* A newborn is often given its name by another thread, just after its birth. */
    entry->sweep_due = placing.span ? 1 : tasks_next_sweep(tasks, record->process.pid, true);
    return placing.span;
}

static void store_name(struct tasks *tasks, uint32_t row, const struct thread_facts *facts,
                       bool afresh)
{
    struct table *table = tasks->threads.table;
    int column = tasks->threads.first + THREAD_COMM;

    if (facts->kernel && !afresh && !facts->worker)
        return;

    const char *name =
        facts->kernel ? host_reread(tasks->host, NULL, "/proc/%d/comm", facts->tid) : NULL;
    if (name && *name)
        cell_set_bytes(table, row, column, name, strlen(name) - 1);
    else
        cell_set_bytes(table, row, column, facts->comm, strnlen(facts->comm, sizeof facts->comm));
}

/* A thread that calls exec takes over the first one's identity, but brings its own counts. */
static void forget_counts(const struct block *block, uint32_t row)
{
    for (int i = 0; i < (int)block->set->count; i++)
        if (block->set->metrics[i].kind == COUNTER)
            cell_set_unknown(block->table, row, block->first + i, UNREAD);
}

static void store_member(struct iterator *iterator, struct member *member,
                         const struct task_record *record, int64_t span, bool afresh)
{
    struct tasks *tasks = iterator->tasks;
    const struct thread_facts *facts = &record->thread;
    struct family *family = member->family;
    uint64_t apart = facts->cgroups == record->process.cgroups ? 0 : facts->cgroups;
    struct sighting sighting = { .row = member->row,
                                 .now = iterator->now,
                                 .span = span,
                                 .state = (char)facts->state,
                                 .ran = facts->work.runtime != member->work.runtime,
                                 .cpu_wait = (int64_t)facts->cpu_wait,
                                 .io_wait = (int64_t)facts->io_wait / tasks->tick };

    if (facts->work.runtime < member->work.runtime)
        forget_counts(&tasks->threads, member->row);
    set_work(member, &facts->work);
    family->ran_since_labelled |= sighting.ran;
    if (member->row == NO_ROW)
        return;
    facts_store_work(&tasks->threads, member->row, &facts->work, tasks->tick / MICROSECOND, span);
    facts_store_thread(tasks, member->row, facts, span);
    tasks_store_waits(tasks, &sighting, &member->blocked_since);
    if (sighting.ran || afresh || !facts->kernel)
        store_name(tasks, member->row, facts, afresh);
    if (apart != member->cgroups_apart || (apart && afresh))
        ARRAY_PUSH(&iterator->strays, member);
    member->cgroups_apart = apart;
}

static void note_family(struct iterator *iterator, const struct member *member,
                        const struct task_record *record)
{
    const struct tasks *tasks = iterator->tasks;
    const struct focus *focus = tasks->sampling->focus;
    struct family *family = member->family;
    uint32_t memory = family->facts.memory;
    pid_t tid = record->thread.tid;

    family->facts = record->process;
    if (record->thread.has_memory && (!family->living || tid == family->facts.pid))
        family->living = tid;
    if (!record->thread.has_memory && family->living == tid)
        family->living = 0;
    if (!record->thread.has_memory && family->living)
        family->facts.memory = memory;
    if (member->row != NO_ROW && !family->in_sight) {
        struct key key = tasks->threads.table->keys[member->row];

        family->in_sight =
            focus_has(focus, ENTITY_THREAD, key) || focus_has(focus, ENTITY_PROCESS, key);
    }
    touch(iterator, family);
}

static void take_record(struct iterator *iterator, struct entry *entry,
                        const struct task_record *record)
{
    struct tasks *tasks = iterator->tasks;
    int64_t span = iterator->now - entry->confirmed;
    bool afresh = entry->sweep_due <= tasks->sampling->start;

    if (entry->member && (entry->member->start != record->thread.start ||
                          entry->member->family->facts.start != record->process.start))
        drop_member(iterator, entry);
    if (entry->member) {
        entry->member->family->span = span;
        if (afresh)
            entry->sweep_due = tasks_next_sweep(tasks, record->process.pid, entry->sweep_due <= 1);
    } else if (record->process.pid > 0 && !map_find(&tasks->by_pid, KEY(record->process.pid, 0))) {
        span = add_member(iterator, entry, record);
        if (entry->member->family->members > 1 &&
            entry->member->family->touched_pass != tasks->pass)
            entry->member->family->span = tasks->sampling->start - tasks->sampling->previous;
        afresh = true;
    } else {
        return;
    }
    entry->pid = record->process.pid;
    /* One that ran may have been caught about to sleep, and then never leave its CPU after all. */
    if (strchr("RDZX", record->thread.state) ||
        (iterator->walk.reached_end && record->thread.work.runtime != entry->member->work.runtime))
        ARRAY_PUSH(&iterator->restless, entry->pid);
    entry->member->family->sweep |= afresh && entry->tid == record->process.pid;
    store_member(iterator, entry->member, record, span, afresh);
    note_family(iterator, entry->member, record);
}

static struct entry *keep(struct iterator *iterator, const struct entry *entry)
{
    if (iterator->found.count == iterator->found.capacity)
        ARRAY_RESERVE(&iterator->found, iterator->found.count + 1);
    iterator->found.items[iterator->found.count] = *entry;
    return &iterator->found.items[iterator->found.count++];
}

/* The known threads below a tid were not found: they are gone, or else were not looked for. */
static void pass_over(struct iterator *iterator, pid_t tid)
{
    pid_t pid = 0;
    bool sought = true;

    for (; iterator->next < iterator->known.count; iterator->next++) {
        struct entry *known = &iterator->known.items[iterator->next];

        if (known->tid >= tid)
            break;
        if (iterator->walked.count && known->member && known->pid != pid) {
            pid = known->pid;
            sought = map_find(&iterator->walked, KEY(pid, 0));
        }
        if (sought || !known->member)
            drop_member(iterator, known);
        else
            keep(iterator, known)->confirmed = iterator->began;
    }
}

static void visit(void *context, pid_t tid, const struct task_record *record)
{
    struct iterator *iterator = context;

    if (iterator->found.count && iterator->found.items[iterator->found.count - 1].tid >= tid)
        return;
    if (record && llabs(record->time - iterator->now) >= iterator->tasks->sampling->grain)
        iterator->now = record->time;
    pass_over(iterator, tid);

    bool known =
        iterator->next < iterator->known.count && iterator->known.items[iterator->next].tid == tid;
    struct entry *entry = keep(iterator, known ? &iterator->known.items[iterator->next++]
                                               : &(struct entry){ .tid = tid });
    if (record)
        take_record(iterator, entry, record);
    entry->confirmed = iterator->now;
}

struct iterator *iterator_create(struct tasks *tasks, struct probes *probes)
{
    struct iterator *iterator = NEW(struct iterator);

    iterator->tasks = tasks;
    iterator->walk = (struct walk){ .probes = probes, .visit = visit, .context = iterator };
    return iterator;
}

/* After a failure, the threads that were not reached stay as they were. */
static bool walk(struct iterator *iterator, pid_list *listing, struct error *error)
{
    const struct sampling *sampling = iterator->tasks->sampling;
    /* A first glance leaves half its time for the memory and labels of what it found. */
    int64_t deadline = sampling->deadline ? (sampling->start + sampling->deadline) / 2 : 0;
    bool some = choose_processes(iterator, listing), whole = true;

    iterator->now = iterator->began = sampling_time(iterator->tasks->sampling);
    for (size_t i = 0; some && i < iterator->chosen.count; i++)
        map_put(&iterator->walked, KEY(iterator->chosen.items[i], 0));
    if (!some || !walk_some(&iterator->walk, &iterator->chosen)) {
        map_clear(&iterator->walked);
        whole = walk_all(&iterator->walk, deadline, error);
    }
    /* Otherwise procfs would take over, for good, the processes that there was no time for. */
    if (whole && !iterator->walk.reached_end)
        listing->count = 0;
    if (iterator->walk.reached_end)
        pass_over(iterator, INT32_MAX);
    while (iterator->next < iterator->known.count)
        keep(iterator, &iterator->known.items[iterator->next++]);
    map_clear(&iterator->walked);

    __typeof__(iterator->known) spare = iterator->known;
    iterator->known = iterator->found;
    iterator->found = spare;
    iterator->found.count = iterator->next = 0;
    return whole;
}

/* Gives up a process of which the kernel keeps leaving threads out; the listing then finds it. */
static void check_count(struct iterator *iterator, struct family *family, pid_list *listing)
{
    if (family->miscounts == 0)
        return;
    ARRAY_PUSH(&iterator->restless, family->facts.pid);
    walk_ask_for(&iterator->walk, family->facts.pid);
    if (family->miscounts < MOST_MISCOUNTS)
        return;
    ARRAY_EACH(entry, &iterator->known)
        if (entry->member && entry->member->family == family)
            drop_member(iterator, entry);
    ARRAY_PUSH(listing, family->facts.pid);
}

static void store_families(struct iterator *iterator, pid_list *listing)
{
    struct tasks *tasks = iterator->tasks;

    map_clear(&iterator->memberships);
    ARRAY_EACH(family, &iterator->touched)
        if ((*family)->members)
            family_store(tasks, *family, &iterator->memberships);
    ARRAY_EACH(member, &iterator->strays)
        tasks_read_thread_cgroup(tasks, (*member)->row);
    iterator->strays.count = 0;
    ARRAY_EACH(family, &iterator->touched) {
        if ((*family)->members)
            check_count(iterator, *family, listing);
        if (!(*family)->members)
            drop_family(iterator, *family);
    }
    iterator->touched.count = 0;
}

bool iterator_sample(struct iterator *iterator, pid_list *listing, struct error *error)
{
    bool whole = walk(iterator, listing, error);

    store_families(iterator, listing);

    size_t kept = 0;
    ARRAY_EACH(pid, listing)
        if (!map_find(&iterator->pids, KEY(*pid, 0)))
            listing->items[kept++] = *pid;
    listing->count = kept;
    return whole;
}
