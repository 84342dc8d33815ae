/* Counters for as many rows of one table as the budget allows: CPUs, cgroups or threads. */
#pragma once

#include "collectors/collector.h"
#include "collectors/perf/columns.h"
#include "collectors/perf/tally.h"

/* What the three tables share. */
struct perf_context {
    struct setup setup;
    struct hptop_plan *plan;
    struct perf_columns columns;
    struct cpu_watch cpus;
};

/* What is known of one row, whether or not it is counted. */
struct perf_row {
    struct key key, owner;
    struct hptop_set *set; /* NULL unless it is counted */
    int64_t confirmed;
    double heat;        /* cores lately used */
    bool ran, measured; /* in this interval */
    unsigned silences;  /* intervals on end in which it ran and its counters saw nothing */
    enum state refusal; /* why it could not be opened, or UNREAD */
    int64_t retry;      /* when to try again after that */
};

/* Set the first two; the rest starts zeroed. */
struct perf_rows {
    struct perf_context *context;
    struct table *table;
    ARRAY(struct perf_row) rows; /* by row number */
    size_t counted;
    size_t left_out;      /* rows that ran in this interval, and for which there is no room */
    struct error refusal; /* the latest that the user can do something about */
};

/* The descriptors that one row takes. */
long perf_rows_cost(const struct perf_rows *rows);
/* Stores what was counted, then moves the counters to the `most` busiest rows. */
void perf_rows_sample(struct perf_rows *rows, struct sampling *sampling, size_t most);
/* Settles which processes are known, after their threads were sampled. */
void perf_rows_finish_processes(const struct perf_rows *threads);
/* Closes every counter and forgets every row. */
void perf_rows_clear(struct perf_rows *rows);
