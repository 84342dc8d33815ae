/*
 * Means and peaks of a few columns, for each row or each name, over any number of frames. Memory is
 * bounded: when there are too many accounts, the smallest of those that have ended are dropped.
 */
#pragma once

#include "query/evaluate.h"

enum { MOST_FIGURES = 6, MOST_BUCKETS = 360, MOST_RANKED = 100 /* are never dropped */ };

struct figure {
    double sum, peak; /* the sum is of value times seconds */
    bool known;
    float *series; /* such sums by bucket, or NULL */
};

struct account {
    struct key key;
    char *name, *place; /* `place` is a task's container or cgroup, or NULL */
    struct figure figures[MOST_FIGURES];
    uint64_t seen; /* the last frame that had it */
    double present[MOST_FIGURES];
};

struct ledger_plan {
    enum entity entity;
    const char *columns[MOST_FIGURES + 1];
    bool by_name; /* processes are summed by container, or else by command name */
    bool series;
    bool leaves; /* only cgroups without children */
};

struct ledger;

/* The plan must outlive it. */
struct ledger *ledger_create(const struct ledger_plan *plan);
void ledger_free(struct ledger *ledger);

void ledger_add(struct ledger *ledger, const struct frame *frame, size_t bucket);
/* Merges the buckets in pairs. */
void ledger_halve(struct ledger *ledger);

typedef ARRAY(const struct account *) account_list;

/* Replaces `top` with the accounts whose figure is above 0, the largest first. */
void ledger_top(const struct ledger *ledger, size_t figure, size_t most, account_list *top);
/* The one account of a ledger of the host, or NULL. */
const struct account *ledger_host(const struct ledger *ledger);
/* NULL if no frame had that column. */
const struct metric *ledger_metric(const struct ledger *ledger, size_t figure);
