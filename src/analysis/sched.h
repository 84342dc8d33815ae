/* Where each thread's time went: a stream of events in, the tables of `hptop sched` out. */
#pragma once

#include "model/event.h"
#include "model/sheet.h"

/* What bounds the memory of a long trace. Threads and pairs beyond them are summed as others. */
enum {
    MOST_ACCOUNTS = 1 << 15, /* threads in the target, and as many outside it */
    MOST_PAIRS = 1 << 16,    /* in preemptors, and in wakeups */
    MOST_LISTED = 100000,    /* rows of each table that is in time order */
};

struct sched_setup {
    bool per_process;
    bool list_wakeups;
    int64_t interval; /* of the timeline; 0 for none */
};

struct sched;

struct sched *sched_create(const struct sched_setup *setup);
/* The take() of an event_sink, whose context is the analysis. */
void sched_feed(void *context, const struct event *event);
void sched_free(struct sched *sched);

struct sched_summary {
    int64_t duration;
    uint64_t events, lost;
    uint64_t unlisted; /* rows beyond MOST_LISTED */
    unsigned features, wanted;
    bool started, ended;
};

struct sched_summary sched_summarize(const struct sched *sched);

enum sched_table {
    SCHED_SUMMARY,
    SCHED_THREADS,
    SCHED_PREEMPTORS,
    SCHED_WAKEUPS,
    SCHED_CPUS,
    SCHED_IRQS,
    SCHED_DISKS,
    SCHED_EVENTS,
    SCHED_WAKEUP_LIST,
    SCHED_TIMELINE,
    SCHED_TABLE_COUNT,
};

/* In the order of the enum, ending with NULL. */
extern const char *const sched_table_names[];

struct sched_layout {
    unsigned tables;     /* a bit for each */
    bool for_people;     /* narrower tables, and histograms drawn */
    size_t top;          /* the most rows in a ranked table; 0 for all */
    size_t first_events; /* the same for the events */
};

/* Adds the tables as they stand. More events may follow. */
void sched_report(struct sched *sched, const struct sched_layout *layout, sheet_list *sheets);
/* Adds a table of the whole target's time by phase. */
void sched_report_phases(struct sched *sched, sheet_list *sheets);
