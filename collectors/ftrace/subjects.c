#include "collectors/ftrace/subjects.h"

#include <linux/sched.h>
#include <string.h>

#include "base/task_stat.h"
#include "base/text.h"

enum { STAT_PROCESSOR = 39 };

struct subject {
    pid_t pid; /* 0 if it was gone before it could be looked up */
    bool member;
};

static void remember(struct subjects *subjects, pid_t tid, struct subject subject)
{
    map_put(&subjects->threads, KEY(tid, 0))->number = (uint64_t)subject.pid << 1 | subject.member;
}

static bool recall(const struct subjects *subjects, pid_t tid, struct subject *subject)
{
    const struct map_entry *entry = map_find(&subjects->threads, KEY(tid, 0));

    *subject = entry ? (struct subject){ (pid_t)(entry->number >> 1), entry->number & 1 }
                     : (struct subject){ 0 };
    return entry;
}

static pid_t process_of(const struct subjects *subjects, pid_t tid)
{
    struct subject known;

    return recall(subjects, tid, &known) ? known.pid : pid_of_thread(subjects->target->host, tid);
}

static void announce(struct subjects *subjects, pid_t tid, struct subject subject,
                     struct event event)
{
    remember(subjects, tid, subject);
    if (subject.member)
        ARRAY_PUSH(&subjects->joined, tid);
    event_send(subjects->sink,
               &(struct event){ event.time, EVENT_TASK, .cpu = event.cpu, .tid = NO_TASK,
                                .other = tid,
                                .task = { subject.pid, subject.member, event.task.phase } });
}

/* False for one that has exited. */
static bool read_stat(const struct subjects *subjects, pid_t tid, struct task_stat *stat)
{
    return task_stat_parse(host_read(subjects->target->host, "/proc/%d/task/%d/stat", tid, tid),
                           stat) &&
           !strchr("ZX", stat->state[0]);
}

static void admit(struct subjects *subjects, pid_t tid, int64_t time)
{
    struct task_stat stat;

    if (!read_stat(subjects, tid, &stat))
        return;

    struct event event = { time,
                           EVENT_NAME,
                           .cpu = (int)stat_field(&stat, (int)STAT_PROCESSOR),
                           .tid = NO_TASK,
                           .other = tid,
                           .text = stat.comm,
                           .length = strlen(stat.comm) };
    event_send(subjects->sink, &event);
    event.task.phase = stat.state[0] == 'R'   ? PHASE_PREEMPTED
                       : stat.state[0] == 'D' ? PHASE_UNINTERRUPTIBLE
                                              : PHASE_SLEEPING;
    announce(subjects, tid, (struct subject){ process_of(subjects, tid), true }, event);
}

/* One that exits leaves the listing too, but stays in the target to its end. */
static void dismiss_absent(struct subjects *subjects, const pid_list *present, int64_t time)
{
    pid_list absent = { 0 };
    struct subject subject;
    struct task_stat stat;

    MAP_EACH(entry, &subjects->threads) {
        pid_t tid = (pid_t)entry->key.id;

        if (recall(subjects, tid, &subject) && subject.member && !pids_have_sorted(present, tid))
            ARRAY_PUSH(&absent, tid);
    }
    ARRAY_EACH(tid, &absent)
        if (read_stat(subjects, *tid, &stat))
            announce(subjects, *tid, (struct subject){ process_of(subjects, *tid), false },
                     (struct event){ .time = time });
    ARRAY_FREE(&absent);
}

void subjects_survey(struct subjects *subjects, int64_t time)
{
    pid_list present = { 0 };
    struct subject subject;

    target_list_threads(subjects->target, &present);
    ARRAY_EACH(tid, &present)
        if (!recall(subjects, *tid, &subject) || !subject.member)
            admit(subjects, *tid, time);
    if (subjects->target->kind == TARGET_CGROUP)
        dismiss_absent(subjects, &present, time);
    subjects->unsure = false;
    ARRAY_FREE(&present);
}

/* Looks up a thread that the stream mentions for the first time. */
static struct subject meet(struct subjects *subjects, pid_t tid, const struct event *event)
{
    struct subject subject;

    if (!recall(subjects, tid, &subject)) {
        subject.pid = process_of(subjects, tid);
        subject.member = subjects->target->kind == TARGET_MACHINE;
        announce(subjects, tid, subject, (struct event){ event->time, .cpu = event->cpu });
    }
    return subject;
}

static void take_fork(struct subjects *subjects, const struct event *event)
{
    const struct target *target = subjects->target;
    struct subject parent = meet(subjects, event->tid, event), child = parent, surveyed;
    struct event fork = *event;

    if (!(event->fork.clone_flags & CLONE_THREAD))
        child.pid = event->other;
    /* Threads that were named one by one pass nothing on. */
    if (pids_have(&target->tids, event->tid) && !pids_have(&target->pids, parent.pid))
        child.member = false;
    if (recall(subjects, event->other, &surveyed) && surveyed.pid == child.pid)
        child.member |= surveyed.member;
    subjects->unsure |= (event->fork.clone_flags & CLONE_INTO_CGROUP) != 0;
    remember(subjects, event->other, child);
    fork.fork.pid = child.pid;
    fork.fork.member = child.member;
    event_send(subjects->sink, &fork);
}

/* The event names one thread and one hierarchy; a survey will find what else has changed. */
static void take_attachment(struct subjects *subjects, const struct event *event)
{
    char *path = copy_bytes(event->length ? event->text : "", event->length);
    struct subject subject = meet(subjects, event->other, event);

    if (!subject.member && path_within(path, subjects->target->cgroup))
        announce(subjects, event->other, (struct subject){ subject.pid, true },
                 (struct event){ event->time, .cpu = event->cpu });
    subjects->unsure = true;
    free(path);
}

static void name_disk(struct subjects *subjects, const struct event *event)
{
    int64_t device = event->block.device;

    if (map_find(&subjects->disks, KEY(device, 0)))
        return;
    map_put(&subjects->disks, KEY(device, 0));

    const char *link = host_read_link(subjects->target->host, "/sys/dev/block/%u:%u",
                                      event_major(device), event_minor(device));
    if (link)
        event_send(subjects->sink,
                   &(struct event){ event->time, EVENT_DISK, .cpu = event->cpu, .tid = NO_TASK,
                                    .block.device = device, .text = path_leaf(link),
                                    .length = strlen(path_leaf(link)) });
}

void subjects_take(void *context, const struct event *event)
{
    struct subjects *subjects = context;
    struct subject former;

    if (event->type == EVENT_FORK) {
        take_fork(subjects, event);
        return;
    }
    if (event->type == EVENT_ATTACH) {
        take_attachment(subjects, event);
        return;
    }
    if (event->type == EVENT_NAME) {
        meet(subjects, event->other, event);
    } else if (event->type == EVENT_IO_ISSUE) {
        name_disk(subjects, event);
    } else if (event->type == EVENT_LOST) {
        subjects->unsure = true;
    } else if (event->type == EVENT_EXEC && event->other != event->tid &&
               recall(subjects, event->other, &former)) {
        map_remove(&subjects->threads, KEY(event->other, 0));
        announce(subjects, event->tid, former, (struct event){ event->time, .cpu = event->cpu });
    }
    event_send(subjects->sink, event);
    if (event->type == EVENT_SWITCH && event->switched.phase == PHASE_DEAD)
        map_remove(&subjects->threads, KEY(event->tid, 0));
}

void subjects_free(struct subjects *subjects)
{
    ARRAY_FREE(&subjects->joined);
    map_free(&subjects->threads);
    map_free(&subjects->disks);
}
