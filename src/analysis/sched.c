/* Keeps the ledger as events come in. */
#include <string.h>

#include "analysis/sched_ledger.h"

/* The scheduler counts priorities from 0, and procfs from here. */
enum { PRIORITY_BASE = 100 };

static void rename_account(struct account *account, const struct sched_task *task)
{
    if (account->tid == task->tid || !*account->name)
        memcpy(account->name, task->comm, sizeof task->comm);
}

static struct account *open_account(struct sched *sched, const struct sched_task *task)
{
    bool summed = sched->setup.per_process && task->pid > 0;
    struct account *account = summed ? map_get(&sched->processes, KEY(task->pid, 0)) : NULL;
    size_t outsiders = sched->accounts.count - MIN(sched->members.count, sched->accounts.count);

    if (account)
        return account;
    if ((task->member ? sched->members.count : outsiders) >= MOST_ACCOUNTS)
        return &sched->others;

    const struct sched_task *leader = summed ? tracker_find(&sched->tracker, task->pid) : NULL;
    account = NEW(struct account);
    account->tid = summed ? task->pid : task->tid;
    account->pid = task->pid > 0 ? task->pid : NO_TASK;
    rename_account(account, leader ? leader : task);
    ARRAY_PUSH(&sched->accounts, account);
    if (summed)
        map_put(&sched->processes, KEY(task->pid, 0))->pointer = account;
    return account;
}

/* NULL for no task. */
static struct account *account_of(struct sched *sched, struct sched_task *task)
{
    if (!task)
        return NULL;
    if (!task->account)
        task->account = task->tid ? open_account(sched, task) : &sched->idle;
    return task->account;
}

/* NULL unless the task is in the target now. */
static struct books *books_of(struct sched *sched, struct sched_task *task)
{
    struct account *account = task && task->member ? account_of(sched, task) : NULL;

    if (account && !account->books) {
        account->books = NEW(struct books);
        account->books->priority = INT64_MAX;
        account->books->number = (uint32_t)sched->members.count;
        ARRAY_PUSH(&sched->members, account);
    }
    return account ? account->books : NULL;
}

static void count(struct sched *sched, struct sched_task *task, enum figure figure, uint64_t amount)
{
    struct books *books = books_of(sched, task);

    if (books)
        books->figures[figure] += amount;
}

static void add_pair(struct sched *sched, struct map *pairs, const struct account *account,
                     const struct account *by, int64_t time)
{
    struct pair *pair = map_get(pairs, KEY((uintptr_t)account, (uintptr_t)by));

    if (!pair) {
        if (pairs->count >= MOST_PAIRS)
            by = &sched->others;

        struct map_entry *entry = map_put(pairs, KEY((uintptr_t)account, (uintptr_t)by));
        if (!entry->pointer)
            entry->pointer = NEW(struct pair);
        pair = entry->pointer;
        pair->account = account;
        pair->by = by;
    }
    pair->count++;
    pair->time += (uint64_t)time;
    pair->longest = MAX(pair->longest, (uint64_t)time);
}

/* Takes over the entry's detail. */
static void list(struct sched *sched, entry_list *entries, struct entry entry)
{
    if (entries->count < MOST_LISTED) {
        ARRAY_PUSH(entries, entry);
    } else {
        sched->summary.unlisted++;
        free(entry.detail);
    }
}

static void on_spent(void *context, struct sched_task *task, int64_t time)
{
    struct books *books = books_of(context, task);

    if (!books)
        return;
    books->figures[task->phase] += (uint64_t)time;
    if (task->phase == PHASE_PREEMPTED)
        books->figures[PREEMPTED_MAX] =
            MAX(books->figures[PREEMPTED_MAX], (uint64_t)(task->since - task->entered));
}

static struct sched_task *task_behind(const struct sched *sched, const struct event *event)
{
    return event->context == CONTEXT_TASK ? tracker_find(&sched->tracker, event->tid) : NULL;
}

/* The thread or interrupt that caused an event. */
static struct account *cause_of(struct sched *sched, const struct event *event)
{
    struct irq *irq = irqs_current(&sched->irqs, event->cpu);

    if (event->context != CONTEXT_TASK)
        return irq ? &irq->account : &sched->interrupt;
    return event->tid ? account_of(sched, task_behind(sched, event)) : &sched->idle;
}

static void on_woken(void *context, struct sched_task *task, const struct event *wake)
{
    const struct sched_task *waker = task->member ? NULL : task_behind(context, wake);

    task->waker = task->member || (waker && waker->member) ? cause_of(context, wake) : NULL;
}

static void on_dispatched(void *context, struct sched_task *task, int64_t latency)
{
    struct sched *sched = context;
    struct books *books = books_of(sched, task);

    if (books)
        histogram_add(&books->latency, (uint64_t)latency);
    if (!task->waker)
        return;
    add_pair(sched, &sched->wakeups, account_of(sched, task), task->waker, latency);
    if (sched->setup.list_wakeups)
        list(sched, &sched->wakeup_list,
             (struct entry){ task->entered, task->account, task->waker, .values = { latency } });
}

static void on_displaced(void *context, struct sched_task *task, struct sched_task *by,
                         int64_t time)
{
    struct sched *sched = context;

    add_pair(sched, &sched->preemptors, account_of(sched, task), account_of(sched, by), time);
}

static void note_priority(struct books *books, int64_t priority)
{
    if (books)
        books->priority = MIN(books->priority, (int64_t)(int16_t)priority - PRIORITY_BASE);
}

static void on_switched(void *context, struct sched_task *from, struct sched_task *to,
                        const struct event *event)
{
    if (from->tid && event->switched.phase == PHASE_PREEMPTED) {
        count(context, from, TIMES_PREEMPTED, 1);
        count(context, to, TIMES_PREEMPTING, 1);
    } else if (event->switched.phase != PHASE_DEAD) {
        count(context, from, YIELDS, 1);
    }
    note_priority(books_of(context, from), event->switched.priority);
    note_priority(books_of(context, to), event->switched.next_priority);
}

static void end_futex_wait(struct sched *sched, struct sched_task *task)
{
    struct books *books = task->futex_since ? books_of(sched, task) : NULL;
    uint64_t time = (uint64_t)(sched->tracker.now - task->futex_since);

    if (books && task->futex_since >= sched->tracker.doubtful_until) {
        books->figures[FUTEX_TIME] += time;
        books->figures[FUTEX_MAX] = MAX(books->figures[FUTEX_MAX], time);
    }
    task->futex_since = 0;
}

static void on_ended(void *context, struct sched_task *task)
{
    end_futex_wait(context, task);
}

static void on_io_done(void *owner, bool write, uint64_t bytes, int64_t wait)
{
    uint64_t *figures = ((struct books *)owner)->figures;

    figures[write ? WRITE_BYTES : READ_BYTES] += bytes;
    figures[write ? WRITE_REQUESTS : READ_REQUESTS]++;
    figures[write ? WRITE_WAIT : READ_WAIT] += (uint64_t)wait;
}

struct sched *sched_create(const struct sched_setup *setup)
{
    struct sched *sched = NEW(struct sched);

    sched->setup = *setup;
    sched->tracker.observer = (struct sched_observer){ .context = sched,
                                                       .spent = on_spent,
                                                       .woken = on_woken,
                                                       .dispatched = on_dispatched,
                                                       .displaced = on_displaced,
                                                       .switched = on_switched,
                                                       .ended = on_ended };
    sched->disks.done = on_io_done;
    sched->idle = (struct account){ .name = "(idle)" };
    sched->others = (struct account){ NO_TASK, NO_TASK, .name = "(others)" };
    sched->interrupt = (struct account){ NO_TASK, NO_TASK, "interrupt", .interrupt = true };
    return sched;
}

/* Ends an interval of the timeline, with a row for each member that did anything in it. */
static void close_interval(struct sched *sched, int64_t end)
{
    tracker_settle(&sched->tracker, end);
    ARRAY_EACH(member, &sched->members) {
        struct books *books = (*member)->books;
        const uint64_t *figures = books->figures;
        const uint64_t totals[TRACE_COUNT] = {
            [TRACE_CPU] = figures[PHASE_RUNNING],
            [TRACE_DELAY] = figures[PHASE_PREEMPTED] + figures[PHASE_WOKEN],
            [TRACE_MEMORY] = books_held(books),
            [TRACE_READ] = figures[READ_BYTES],
            [TRACE_WRITE] = figures[WRITE_BYTES],
        };
        struct entry entry = { .time = sched->interval_start, .account = *member };

        if (memcmp(totals, books->traced, sizeof totals) == 0)
            continue;
        for (int i = 0; i < TRACE_COUNT; i++)
            entry.values[i] = (int64_t)(totals[i] - books->traced[i]);
        memcpy(books->traced, totals, sizeof totals);
        list(sched, &sched->timeline, entry);
    }
    sched->interval_start = end;
}

static void advance_timeline(struct sched *sched, int64_t time)
{
    int64_t interval = sched->setup.interval;

    while (time - sched->interval_start >= interval) {
        size_t rows = sched->timeline.count;

        close_interval(sched, sched->interval_start + interval);
        /* The intervals up to this event would add no row either. */
        if (sched->timeline.count == rows)
            sched->interval_start = time - (time - sched->interval_start) % interval;
    }
}

static char *signal_name(int64_t number)
{
    const char *name = number > 0 && number <= INT8_MAX ? sigabbrev_np((int)number) : NULL;

    return name ? format_text("SIG%s", name) : format_text("signal %d", (int)number);
}

/* Lists an event that touches the target or, with `always`, the whole machine. */
static void list_event(struct sched *sched, const struct event *event, const char *kind,
                       bool always)
{
    bool has_object = event->type == EVENT_FORK || event->type == EVENT_SIGNAL;
    const struct sched_task *task = task_behind(sched, event);
    struct sched_task *object = has_object ? tracker_find(&sched->tracker, event->other) : NULL;

    if (!always && !(task && task->member) && !(object && object->member))
        return;

    struct entry entry = { event->time, cause_of(sched, event), account_of(sched, object),
                           .kind = kind };
    if (event->type == EVENT_SIGNAL)
        entry.detail = signal_name(event->signal.number);
    else if (event->length)
        entry.detail = copy_bytes(event->text, event->length);
    list(sched, &sched->events, entry);
}

/* The books of the row that begins and ends with this task, or NULL. */
static struct books *own_books(struct sched *sched, struct sched_task *task)
{
    struct books *books = books_of(sched, task);

    return books && account_of(sched, task)->tid == task->tid ? books : NULL;
}

static void take_life(struct sched *sched, const struct event *event)
{
    bool birth = event->type == EVENT_FORK;
    struct sched_task *task = tracker_find(&sched->tracker, birth ? event->other : event->tid);

    if (birth && task && !task->account)
        map_remove(&sched->processes, KEY(task->tid, 0));

    struct books *books = own_books(sched, task);
    if (books)
        *(birth ? &books->born : &books->died) = true;
    list_event(sched, event, birth ? "fork" : "exit", false);
}

/* What a thread does on its own behalf. */
static void take_work(struct sched *sched, const struct event *event)
{
    struct sched_task *task = task_behind(sched, event);
    struct books *books = books_of(sched, task);

    if (event->type == EVENT_PAGE_ALLOC)
        pages_feed(sched, event, books);
    if (!books)
        return;
    if (event->type == EVENT_IO_QUEUE) {
        disks_queue(&sched->disks, event, books);
    } else if (event->type == EVENT_KMALLOC && event->kmalloc.given > event->kmalloc.asked) {
        books->figures[KMALLOC_WASTE] += (uint64_t)event->kmalloc.given - event->kmalloc.asked;
    } else if (event->type == EVENT_RECLAIM) {
        books->figures[RECLAIMS] += event->state.on != 0;
        if (!event->state.on && task->reclaim_since > sched->tracker.doubtful_until)
            books->figures[RECLAIM_TIME] += (uint64_t)(event->time - task->reclaim_since);
        task->reclaim_since = event->state.on ? event->time : 0;
    } else if (event->type == EVENT_FUTEX) {
        end_futex_wait(sched, task);
        books->figures[FUTEX_WAITS] += event->state.on != 0;
        task->futex_since = event->state.on ? event->time : 0;
    }
}

static void take_start(struct sched *sched, const struct event *event)
{
    sched->summary.started = true;
    sched->summary.features = (unsigned)event->start.features;
    sched->summary.wanted = (unsigned)event->start.wanted;
    sched->start = sched->interval_start = event->time;
    sched->wall = event->start.wall;
    sched->page_size = event->other;
}

static void take_end(struct sched *sched)
{
    sched->summary.ended = true;
    MAP_EACH(entry, &sched->tracker.tasks)
        end_futex_wait(sched, entry->pointer);
    if (sched->setup.interval)
        close_interval(sched, sched->tracker.now);
}

static void take_name(struct sched *sched, const struct event *event)
{
    const struct sched_task *task = tracker_find(&sched->tracker, event->other);

    if (task && task->account)
        rename_account(task->account, task);
}

static void take_irq(struct sched *sched, const struct event *event)
{
    int64_t time = irqs_feed(&sched->irqs, event);

    if (time)
        count(sched, tracker_find(&sched->tracker, event->tid), IRQ_TIME, (uint64_t)time);
}

static void take_notice(struct sched *sched, const struct event *event)
{
    if (event->type == EVENT_EXEC)
        list_event(sched, event, "exec", false);
    else if (event->type == EVENT_SIGNAL)
        list_event(sched, event, "signal", false);
    else if (event->type == EVENT_MODULE)
        list_event(sched, event, event->state.on ? "module_load" : "module_unload", true);
    else if (event->type == EVENT_SUSPEND)
        list_event(sched, event, event->state.on ? "suspend" : "resume", true);
    else if (event->type == EVENT_MARK)
        list_event(sched, event, "mark", true);
}

static void take(struct sched *sched, const struct event *event)
{
    switch (event->type) {
    case EVENT_SWITCH:
    case EVENT_WAKE:
        break;
    case EVENT_MIGRATE:
        count(sched, tracker_find(&sched->tracker, event->other), MIGRATIONS, 1);
        break;
    case EVENT_NAME:
        take_name(sched, event);
        break;
    case EVENT_FORK:
    case EVENT_EXIT:
        take_life(sched, event);
        break;
    case EVENT_IRQ_ENTER:
    case EVENT_IRQ_EXIT:
    case EVENT_LOST:
        take_irq(sched, event);
        disks_feed(&sched->disks, event);
        break;
    case EVENT_PAGE_CACHE:
    case EVENT_PAGE_FREE:
        pages_feed(sched, event, NULL);
        break;
    case EVENT_PAGE_ALLOC:
    case EVENT_IO_QUEUE:
    case EVENT_KMALLOC:
    case EVENT_RECLAIM:
    case EVENT_FUTEX:
        take_work(sched, event);
        break;
    case EVENT_END:
        take_end(sched);
        break;
    default:
        disks_feed(&sched->disks, event);
        take_notice(sched, event);
    }
}

void sched_feed(void *context, const struct event *event)
{
    struct sched *sched = context;
    struct event ordered = *event;

    if (event->type == EVENT_START && !sched->summary.started)
        take_start(sched, event);
    if (!sched->summary.started || sched->summary.ended || event->cpu < 0 ||
        event->cpu >= MOST_CPUS)
        return;
    ordered.time = MAX(event->time, sched->tracker.now);
    if (sched->setup.interval)
        advance_timeline(sched, ordered.time);
    sched->summary.events += event->tid != NO_TASK;
    tracker_feed(&sched->tracker, &ordered);
    take(sched, &ordered);
}

struct sched_summary sched_summarize(const struct sched *sched)
{
    struct sched_summary summary = sched->summary;

    summary.duration = sched->tracker.now - sched->start;
    summary.lost = sched->tracker.lost;
    return summary;
}

void sched_free(struct sched *sched)
{
    if (!sched)
        return;
    ARRAY_EACH(member, &sched->members) {
        histogram_free(&(*member)->books->latency);
        free((*member)->books);
    }
    ARRAY_EACH(account, &sched->accounts)
        free(*account);
    ARRAY_EACH(entry, &sched->events)
        free(entry->detail);
    ARRAY_FREE(&sched->members);
    ARRAY_FREE(&sched->accounts);
    ARRAY_FREE(&sched->events);
    ARRAY_FREE(&sched->wakeup_list);
    ARRAY_FREE(&sched->timeline);
    map_free(&sched->processes);
    map_free_pointers(&sched->preemptors);
    map_free_pointers(&sched->wakeups);
    map_free_pointers(&sched->pages);
    tracker_free(&sched->tracker);
    disks_free(&sched->disks);
    irqs_free(&sched->irqs);
    free(sched);
}
