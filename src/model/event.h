/*
 * Trace events in a form that no kernel version shows through. A stream of them, in time order, is
 * all that an analysis needs. The numbers of these enums are part of the recording format.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { NO_TASK = -1, MOST_CPUS = 8192, COMM_SIZE = 16, LONGEST_EVENT_TEXT = 256 };

/* Each names the member of the union that it uses, and what `other` and `text` are. */
enum event_type {
    EVENT_START = 1,    /* start; other is the page size */
    EVENT_END = 2,      /* nothing follows */
    EVENT_LOST = 3,     /* lost, on `cpu` */
    EVENT_CPU = 4,      /* state: whether `cpu` is online */
    EVENT_TASK = 5,     /* task: other is found in the target or outside it */
    EVENT_NAME = 6,     /* other is now called text */
    EVENT_DISK = 7,     /* block.device is called text */
    EVENT_SWITCH = 8,   /* switched, to other */
    EVENT_WAKE = 9,     /* place, where other is woken */
    EVENT_MIGRATE = 10, /* place, to which other moves */
    EVENT_FORK = 11,    /* fork; other is the child */
    EVENT_EXEC = 12,    /* text is the program, and other the tid before it */
    EVENT_EXIT = 13,
    EVENT_SIGNAL = 14,      /* signal, for other */
    EVENT_MODULE = 15,      /* state: whether module text is loaded */
    EVENT_SUSPEND = 16,     /* state: whether the machine suspends or resumes */
    EVENT_MARK = 17,        /* text */
    EVENT_IRQ_ENTER = 18,   /* irq, called text */
    EVENT_IRQ_EXIT = 19,    /* irq */
    EVENT_IO_QUEUE = 20,    /* block; for these four, other is 'R' or 'W' */
    EVENT_IO_SPLIT = 21,    /* block: what was queued is cut after this many sectors */
    EVENT_IO_ISSUE = 22,    /* block */
    EVENT_IO_COMPLETE = 23, /* block */
    EVENT_PAGE_ALLOC = 24,  /* page */
    EVENT_PAGE_CACHE = 25,  /* page */
    EVENT_PAGE_FREE = 26,   /* page */
    EVENT_KMALLOC = 27,     /* kmalloc */
    EVENT_RECLAIM = 28,     /* state: whether it begins */
    EVENT_FUTEX = 29,       /* state: whether a wait begins, or any futex call ends */
    EVENT_ATTACH = 30,      /* other is moved to cgroup text */
};

enum event_context { CONTEXT_TASK = 0, CONTEXT_SOFTIRQ = 1, CONTEXT_HARDIRQ = 2 };

/* What a thread is doing. */
enum phase {
    PHASE_UNKNOWN = 0,
    PHASE_RUNNING = 1,
    PHASE_PREEMPTED = 2, /* switched out while runnable */
    PHASE_WOKEN = 3,     /* runnable after a sleep, and yet to run */
    PHASE_SLEEPING = 4,
    PHASE_UNINTERRUPTIBLE = 5,
    PHASE_DEAD = 6,
    PHASE_COUNT,
};

enum irq_kind { IRQ_HARD = 0, IRQ_SOFT = 1, IRQ_VECTOR = 2, IRQ_KIND_COUNT };

/* Groups of events, which a stream has or lacks as a whole. */
enum feature {
    FEATURE_SWITCHES = 1 << 0,
    FEATURE_WAKES = 1 << 1,
    FEATURE_MIGRATIONS = 1 << 2,
    FEATURE_FORKS = 1 << 3,
    FEATURE_EXITS = 1 << 4, /* and execs */
    FEATURE_NAMES = 1 << 5,
    FEATURE_IRQS = 1 << 6,
    FEATURE_DISKS = 1 << 7,
    FEATURE_NOTICES = 1 << 8, /* signals, modules, suspends and marks */
    FEATURE_CGROUPS = 1 << 9,
    FEATURE_BLOCK = 1 << 10,
    FEATURE_PAGES = 1 << 11,
    FEATURE_KMALLOC = 1 << 12,
    FEATURE_RECLAIM = 1 << 13,
    FEATURE_FUTEX = 1 << 14,

    FEATURES_STATES = FEATURE_SWITCHES | FEATURE_WAKES | FEATURE_MIGRATIONS | FEATURE_FORKS,
    FEATURES_MEMORY = FEATURE_PAGES | FEATURE_KMALLOC | FEATURE_RECLAIM,
};

/* Does not own `text`, which need not end with a NUL. */
struct event {
    int64_t time; /* on the boot clock */
    enum event_type type;
    enum event_context context;
    int cpu;
    pid_t tid; /* on that CPU: 0 if it is idle, and NO_TASK for what hptop itself adds */
    pid_t other;
    union {
        int64_t values[3];
        struct {
            int64_t wall, features, wanted;
        } start;
        struct {
            int64_t count, until;
        } lost;
        struct {
            int64_t on;
        } state;
        struct {
            int64_t pid, member, phase; /* a runnable one is PHASE_PREEMPTED, on `cpu` */
        } task;
        struct {
            int64_t pid, member, clone_flags;
        } fork;
        struct {
            int64_t phase, priority, next_priority;
        } switched;
        struct {
            int64_t cpu;
        } place;
        struct {
            int64_t number;
        } signal;
        struct {
            int64_t number, kind;
        } irq;
        struct {
            int64_t device, sector, sectors; /* the device is major << 20 | minor */
        } block;
        struct {
            int64_t frame, order, movable;
        } page;
        struct {
            int64_t asked, given;
        } kmalloc;
    };
    const char *text;
    size_t length;
};

enum { DEVICE_MINOR_BITS = 20 };

static inline unsigned event_major(int64_t device)
{
    return (unsigned)device >> DEVICE_MINOR_BITS;
}

static inline unsigned event_minor(int64_t device)
{
    return (unsigned)device & ((1U << DEVICE_MINOR_BITS) - 1);
}

/* Where a stream goes. The event lasts for the call. */
struct event_sink {
    void (*take)(void *context, const struct event *event);
    void *context;
};

static inline void event_send(struct event_sink sink, const struct event *event)
{
    sink.take(sink.context, event);
}
