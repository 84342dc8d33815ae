#include "analysis/sched_tracker.h"

#include <string.h>

#define OBSERVE(tracker, what, ...) \
    ((tracker)->observer.what ? (tracker)->observer.what((tracker)->observer.context, __VA_ARGS__) \
                              : (void)0)

static bool is_waiting(enum phase phase)
{
    return phase == PHASE_PREEMPTED || phase == PHASE_WOKEN;
}

static bool is_asleep(enum phase phase)
{
    return phase == PHASE_SLEEPING || phase == PHASE_UNINTERRUPTIBLE;
}

/* Only a phase that a thread can be left in. */
static enum phase phase_of(int64_t number)
{
    return number == PHASE_PREEMPTED || (number >= PHASE_SLEEPING && number < PHASE_COUNT)
               ? (enum phase)number
               : PHASE_UNKNOWN;
}

static struct sched_cpu *cpu_of(struct sched_tracker *tracker, int64_t number)
{
    if (number < 0 || number >= MOST_CPUS)
        return NULL;
    while (tracker->cpus.count <= (size_t)number)
        ARRAY_PUSH(&tracker->cpus, NULL);

    struct sched_cpu **cpu = &tracker->cpus.items[number];
    if (!*cpu) {
        *cpu = NEW(struct sched_cpu);
        (*cpu)->since = tracker->now;
    }
    return *cpu;
}

/* NULL for an idle task, and beyond the limit. */
static struct sched_task *task_of(struct sched_tracker *tracker, pid_t tid)
{
    struct sched_task *task = tracker_find(tracker, tid);

    if (task || tid <= 0 || tracker->tasks.count >= MOST_TASKS)
        return task;
    task = NEW(struct sched_task);
    task->tid = tid;
    task->entered = task->since = tracker->now;
    map_put(&tracker->tasks, KEY(tid, 0))->pointer = task;
    return task;
}

static void leave_cpu(struct sched_task *task)
{
    struct sched_cpu *cpu = task->cpu;

    if (!cpu)
        return;
    if (cpu->current == task)
        cpu->current = NULL;
    if (cpu->waiting == task)
        cpu->waiting = task->next_waiting;
    if (task->previous_waiting)
        task->previous_waiting->next_waiting = task->next_waiting;
    if (task->next_waiting)
        task->next_waiting->previous_waiting = task->previous_waiting;
    task->next_waiting = task->previous_waiting = NULL;
    task->cpu = NULL;
}

/* `cpu` is the one that it runs on or waits for, and otherwise ignored. */
static void set_phase(struct sched_task *task, enum phase phase, struct sched_cpu *cpu)
{
    leave_cpu(task);
    task->phase = phase;
    task->entered = task->blamed = task->since;
    task->presumed = false;
    if (cpu && phase == PHASE_RUNNING) {
        task->cpu = cpu;
        cpu->current = task;
    } else if (cpu && is_waiting(phase)) {
        task->cpu = cpu;
        task->next_waiting = cpu->waiting;
        if (cpu->waiting)
            cpu->waiting->previous_waiting = task;
        cpu->waiting = task;
    }
}

/* Any CPU can wake or move a thread, so a loss on one casts doubt on all that do not run. */
static bool is_in_doubt(const struct sched_tracker *tracker, const struct sched_task *task)
{
    return task->phase != PHASE_RUNNING && task->entered < tracker->doubtful_until;
}

static void blame(struct sched_tracker *tracker, struct sched_task *task, int64_t time)
{
    if (task->member && task->cpu->current && time > task->blamed && !is_in_doubt(tracker, task))
        OBSERVE(tracker, displaced, task, task->cpu->current, time - task->blamed);
    task->blamed = MAX(task->blamed, time);
}

static void spend(struct sched_tracker *tracker, struct sched_task *task, int64_t time)
{
    int64_t length = time - task->since;

    if (is_in_doubt(tracker, task)) {
        set_phase(task, PHASE_UNKNOWN, NULL);
        task->woken_early = false;
    }
    if (length <= 0)
        return;
    if (task->cpu && is_waiting(task->phase))
        blame(tracker, task, time);
    task->since = time;
    if (task->tid)
        tracker->observer.spent(tracker->observer.context, task, length);
}

static void enter(struct sched_tracker *tracker, struct sched_task *task, enum phase phase,
                  struct sched_cpu *cpu)
{
    spend(tracker, task, tracker->now);
    set_phase(task, phase, cpu);
}

static void end_task(struct sched_tracker *tracker, struct sched_task *task)
{
    enter(tracker, task, PHASE_DEAD, NULL);
    OBSERVE(tracker, ended, task);
    map_remove(&tracker->tasks, KEY(task->tid, 0));
    free(task);
}

/*
 * A CPU is found offline late, so events may still come from it, and its last switch is not traced.
 * Its time, and that of its task, therefore end with its last event.
 */
static void abandon_if_offline(struct sched_cpu *cpu)
{
    if (cpu->offline && cpu->current)
        set_phase(cpu->current, PHASE_UNKNOWN, NULL);
}

static void settle_cpu(struct sched_tracker *tracker, struct sched_cpu *cpu)
{
    if (!cpu->current || tracker->now <= cpu->since)
        return;
    *(cpu->current->tid ? &cpu->busy_time : &cpu->idle_time) += tracker->now - cpu->since;
    cpu->since = tracker->now;
}

static void forget_current(struct sched_tracker *tracker, struct sched_cpu *cpu)
{
    settle_cpu(tracker, cpu);
    if (cpu->current)
        enter(tracker, cpu->current, PHASE_UNKNOWN, NULL);
}

/* The first event on a CPU shows who has been running there all along. */
static void adopt(struct sched_tracker *tracker, struct sched_cpu *cpu, pid_t tid)
{
    struct sched_task *task = tid ? task_of(tracker, tid) : &cpu->idle;

    if (!task)
        return;
    spend(tracker, task, MIN(cpu->since, tracker->now));
    set_phase(task, PHASE_RUNNING, cpu);
}

static void dispatch(struct sched_tracker *tracker, struct sched_task *task, struct sched_cpu *cpu)
{
    if (task->woken_early && is_asleep(task->phase))
        task->phase = PHASE_WOKEN;
    task->woken_early = false;
    spend(tracker, task, tracker->now);
    if (task->phase == PHASE_WOKEN)
        OBSERVE(tracker, dispatched, task, tracker->now - task->entered);
    set_phase(task, PHASE_RUNNING, cpu);
}

static void take_switch(struct sched_tracker *tracker, struct sched_cpu *cpu,
                        const struct event *event)
{
    if (cpu->current && cpu->current->tid != event->tid) {
        forget_current(tracker, cpu);
        adopt(tracker, cpu, event->tid);
    }

    struct sched_task *from = cpu->current;
    struct sched_task *to = event->other ? task_of(tracker, event->other) : &cpu->idle;
    enum phase phase = from && from->tid ? phase_of(event->switched.phase) : PHASE_UNKNOWN;

    settle_cpu(tracker, cpu);
    cpu->switches++;
    if (tracker->observer.displaced)
        for (struct sched_task *task = cpu->waiting; task; task = task->next_waiting)
            blame(tracker, task, tracker->now);
    if (from && to)
        OBSERVE(tracker, switched, from, to, event);
    if (from) {
        enter(tracker, from, phase, cpu);
        from->woken_early &= is_asleep(phase);
    }
    if (to)
        dispatch(tracker, to, cpu);
    if (phase == PHASE_DEAD)
        end_task(tracker, from);
}

static void take_wake(struct sched_tracker *tracker, const struct event *event)
{
    struct sched_task *task = task_of(tracker, event->other);

    if (!task)
        return;
    if (task->presumed && is_waiting(task->phase))
        set_phase(task, PHASE_SLEEPING, NULL);
    if (is_waiting(task->phase) && !is_in_doubt(tracker, task))
        return;
    OBSERVE(tracker, woken, task, event);
    if (task->phase != PHASE_RUNNING)
        enter(tracker, task, PHASE_WOKEN, cpu_of(tracker, event->place.cpu));
    task->woken_early = task->phase == PHASE_RUNNING;
}

static void take_migration(struct sched_tracker *tracker, const struct event *event)
{
    struct sched_task *task = tracker_find(tracker, event->other);

    if (!task || !is_waiting(task->phase))
        return;

    int64_t entered = task->entered;
    spend(tracker, task, tracker->now);
    set_phase(task, task->phase, cpu_of(tracker, event->place.cpu));
    task->entered = entered;
}

static void take_task(struct sched_tracker *tracker, struct sched_cpu *cpu,
                      const struct event *event)
{
    struct sched_task *task = task_of(tracker, event->other);

    if (!task)
        return;
    spend(tracker, task, tracker->now);
    task->pid = (pid_t)event->task.pid;
    task->member = event->task.member;
    if (task->phase == PHASE_UNKNOWN) {
        set_phase(task, phase_of(event->task.phase), cpu);
        task->presumed = true;
    }
}

static void take_fork(struct sched_tracker *tracker, const struct event *event)
{
    struct sched_task *task = tracker_find(tracker, event->other);

    /* Its tid had a holder whose end was lost, unless procfs was merely ahead of the stream. */
    if (task && !task->presumed)
        end_task(tracker, task);
    task = task_of(tracker, event->other);
    if (!task)
        return;
    task->pid = (pid_t)event->fork.pid;
    task->member = event->fork.member;
    task->since = tracker->now;
    set_phase(task, PHASE_SLEEPING, NULL);
}

static void take_name(struct sched_tracker *tracker, const struct event *event)
{
    struct sched_task *task = task_of(tracker, event->other);
    size_t length = MIN(event->length, COMM_SIZE - 1);

    if (task && length) {
        memcpy(task->comm, event->text, length);
        task->comm[length] = '\0';
    }
}

/* A thread that execs takes over the tid of its process's leader. */
static void take_exec(struct sched_tracker *tracker, struct sched_cpu *cpu,
                      const struct event *event)
{
    struct sched_task *former = tracker_find(tracker, event->other);

    if (!former || event->other == event->tid)
        return;
    settle_cpu(tracker, cpu);
    end_task(tracker, former);
    if (!cpu->current)
        adopt(tracker, cpu, event->tid);
}

static void take_loss(struct sched_tracker *tracker, struct sched_cpu *cpu,
                      const struct event *event)
{
    forget_current(tracker, cpu);
    cpu->since = MAX(event->lost.until, tracker->now);
    tracker->doubtful_until = MAX(tracker->doubtful_until, cpu->since);
    tracker->lost += (uint64_t)event->lost.count;
}

static void take_cpu(struct sched_tracker *tracker, struct sched_cpu *cpu, bool online)
{
    if (cpu->offline == !online)
        return;
    abandon_if_offline(cpu);
    forget_current(tracker, cpu);
    cpu->since = tracker->now;
    cpu->offline = !online;
}

void tracker_feed(struct sched_tracker *tracker, const struct event *event)
{
    tracker->now = MAX(tracker->now, event->time);

    struct sched_cpu *cpu = cpu_of(tracker, event->cpu);
    if (!cpu)
        return;
    if (!cpu->current && event->tid >= 0)
        adopt(tracker, cpu, event->tid);
    switch (event->type) {
    case EVENT_SWITCH:
        take_switch(tracker, cpu, event);
        break;
    case EVENT_WAKE:
        take_wake(tracker, event);
        break;
    case EVENT_MIGRATE:
        take_migration(tracker, event);
        break;
    case EVENT_TASK:
        take_task(tracker, cpu, event);
        break;
    case EVENT_FORK:
        take_fork(tracker, event);
        break;
    case EVENT_NAME:
        take_name(tracker, event);
        break;
    case EVENT_EXEC:
        take_exec(tracker, cpu, event);
        break;
    case EVENT_LOST:
        take_loss(tracker, cpu, event);
        break;
    case EVENT_CPU:
        take_cpu(tracker, cpu, event->state.on);
        break;
    default:
        break;
    }
    if (cpu->offline && cpu->current) {
        settle_cpu(tracker, cpu);
        spend(tracker, cpu->current, tracker->now);
    }
}

void tracker_settle(struct sched_tracker *tracker, int64_t time)
{
    tracker->now = MAX(tracker->now, time);
    ARRAY_EACH(cpu, &tracker->cpus) {
        if (*cpu) {
            abandon_if_offline(*cpu);
            settle_cpu(tracker, *cpu);
        }
    }
    MAP_EACH(entry, &tracker->tasks)
        spend(tracker, entry->pointer, tracker->now);
}

void tracker_settle_waiting(struct sched_tracker *tracker, int64_t time)
{
    tracker->now = MAX(tracker->now, time);
    ARRAY_EACH(cpu, &tracker->cpus) {
        for (struct sched_task *task = *cpu ? (*cpu)->waiting : NULL, *next; task; task = next) {
            next = task->next_waiting;
            spend(tracker, task, tracker->now);
        }
    }
}

void tracker_free(struct sched_tracker *tracker)
{
    map_free_pointers(&tracker->tasks);
    ARRAY_EACH(cpu, &tracker->cpus)
        free(*cpu);
    ARRAY_FREE(&tracker->cpus);
}
