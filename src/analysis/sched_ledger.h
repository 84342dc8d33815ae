/* What the scheduling analysis has added up, shared by its files alone. `struct sched` owns it. */
#pragma once

#include "analysis/sched.h"
#include "analysis/sched_disks.h"
#include "analysis/sched_tracker.h"

/* The first PHASE_COUNT are the time in each phase. */
enum figure {
    PREEMPTED_MAX = PHASE_COUNT,
    YIELDS,
    TIMES_PREEMPTED,
    TIMES_PREEMPTING,
    MIGRATIONS,
    IRQ_TIME,
    READ_BYTES,
    READ_REQUESTS,
    READ_WAIT,
    WRITE_BYTES,
    WRITE_REQUESTS,
    WRITE_WAIT,
    ALLOCATED,
    HELD_USER,
    HELD_CACHE,
    HELD_KERNEL,
    KMALLOC_WASTE,
    RECLAIMS,
    RECLAIM_TIME,
    FUTEX_WAITS,
    FUTEX_TIME,
    FUTEX_MAX,
    FIGURE_COUNT,
};

enum { TRACE_CPU, TRACE_DELAY, TRACE_MEMORY, TRACE_READ, TRACE_WRITE, TRACE_COUNT };

/* What a member of the target did. */
struct books {
    uint64_t figures[FIGURE_COUNT];
    uint64_t traced[TRACE_COUNT]; /* as far as the timeline has them */
    struct histogram latency;
    int64_t priority; /* INT64_MAX until it is seen */
    uint32_t number;  /* its place among the members */
    bool born, died;
};

/* What a row names: a thread or process, an interrupt, the idle task, or all the others. */
struct account {
    pid_t tid, pid; /* NO_TASK where there is none */
    char name[3 * COMM_SIZE];
    bool interrupt;
    struct books *books; /* NULL unless it has been in the target */
};

struct pair {
    const struct account *account, *by;
    uint64_t count, time, longest;
};

struct irq {
    struct account account;
    enum irq_kind kind;
    int64_t number;
    char *name;
    uint64_t count, time, shortest, longest, gaps, shortest_gap, longest_gap;
};

enum { DEEPEST_IRQ = 4 };

struct irq_cpu {
    struct {
        struct irq *irq;
        int64_t entered, nested;
    } stack[DEEPEST_IRQ];
    size_t depth;
    uint64_t time;
};

struct sched_irqs {
    struct map irqs;    /* by KEY(number, kind) */
    struct map entries; /* when each last began on each CPU */
    ARRAY(struct irq_cpu) cpus;
};

/* A row of a table in time order. */
struct entry {
    int64_t time;
    const struct account *account, *other;
    const char *kind;
    char *detail;
    int64_t values[TRACE_COUNT];
};

typedef ARRAY(struct entry) entry_list;
typedef ARRAY(struct account *) account_list;

struct sched {
    struct sched_setup setup;
    struct sched_summary summary;
    int64_t start, wall, page_size, interval_start;
    struct sched_tracker tracker;
    struct sched_disks disks;
    struct sched_irqs irqs;

    account_list accounts; /* all that were allocated */
    account_list members;  /* those with books */
    struct account idle, others, interrupt;
    struct map processes; /* accounts by KEY(pid, 0), if threads are summed */
    struct map preemptors, wakeups;
    struct map pages;
    bool pages_overflowed;
    entry_list events, wakeup_list, timeline;
};

/* sched_irqs.c. Returns the time of an outermost interrupt that this event ends, or 0. */
int64_t irqs_feed(struct sched_irqs *irqs, const struct event *event);
/* The interrupt that a CPU is serving, or NULL. */
struct irq *irqs_current(const struct sched_irqs *irqs, int cpu);
void irqs_free(struct sched_irqs *irqs);

/* sched_pages.c. `books` are those of the task that allocates, or NULL. */
void pages_feed(struct sched *sched, const struct event *event, struct books *books);

/* sched_threads.c and sched_tables.c */
void report_threads(struct sched *sched, const struct sched_layout *layout, sheet_list *sheets);
/* Adds a ranked table, whose title says if rows are left out. `rows` is cut to those that fit. */
struct sheet *add_ranked(sheet_list *sheets, const char *name, const char *title, size_t top,
                         size_t *rows);
/* Puts its tid, its pid if `with_pid`, and its name. NULL puts as many blanks. */
void put_account(struct sheet *sheet, const struct account *account, bool with_pid);
void add_account_columns(struct sheet *sheet, const struct metric columns[3], bool with_pid);
extern const struct metric account_columns[3];
/* Why the events of `features` are missing, or KNOWN. */
enum state features_state(const struct sched *sched, unsigned features);
/* Why it is not known which pages are still held, or KNOWN. */
enum state held_state(const struct sched *sched);

static inline uint64_t books_held(const struct books *books)
{
    return books->figures[HELD_USER] + books->figures[HELD_CACHE] + books->figures[HELD_KERNEL];
}
