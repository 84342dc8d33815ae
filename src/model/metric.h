/*
 * A metric is one row of a collector's table. Sorting, filtering, export, recording and the manual
 * all follow from that row. The numbers of these enums are part of the recording format.
 */
#pragma once

#include "model/value.h"

enum entity {
    ENTITY_HOST = 0,
    ENTITY_CPU = 1,
    ENTITY_NET = 2,
    ENTITY_DISK = 3,
    ENTITY_CGROUP = 4,      /* owned by its parent */
    ENTITY_CGROUP_DISK = 5, /* a cgroup's use of one disk */
    ENTITY_CGROUP_NET = 6,  /* an interface in a container's own network namespace */
    ENTITY_PROCESS = 7,
    ENTITY_THREAD = 8, /* owned by its process */
    ENTITY_SOURCE = 9, /* a collector, and how it fares */
    ENTITY_FINDING = 10,
    ENTITY_COUNT,
    ENTITY_NONE = ENTITY_COUNT,
};

/* The entity whose rows own this one's, or ENTITY_NONE. */
static inline enum entity entity_owner(enum entity entity)
{
    if (entity == ENTITY_THREAD)
        return ENTITY_PROCESS;
    return entity >= ENTITY_CGROUP && entity <= ENTITY_CGROUP_NET ? ENTITY_CGROUP : ENTITY_NONE;
}

enum kind {
    GAUGE = 0,
    COUNTER = 1,
    TEXT = 2,
    HISTOGRAM = 3, /* one interval's counts, held as text */
    DERIVED = 4,   /* a formula over other columns; it has no cells */
};

/* How a raw number becomes the column's value. */
enum show {
    AS_IS = 0,           /* for a counter this means PER_SECOND */
    PER_SECOND = 1,      /* on a derived metric, only says that the result is a rate */
    PERCENT_OF_TIME = 2, /* a counter of seconds, as a share of the time that passed */
    GROWTH = 3,          /* what a counter gained in the interval */
    TOTAL = 4,           /* the counter itself */
    AGE = 5,             /* the time since a boot-clock reading */
};

/* How the values of several rows become one. Texts and identifiers do not ADD: they must be SAME.
 */
enum sum {
    ADD = 0,
    LARGEST = 1,
    SAME = 2,
    LEADER = 3, /* a process has the value of its first thread; otherwise like SAME */
};

enum metric_flag {
    HIDDEN = 1 << 0,    /* an operand of formulas, shown only when asked for by name */
    JITTERS = 1 << 1,   /* a counter that can fall a little, which counts as no growth */
    WRAPS_32 = 1 << 2,  /* a counter that the kernel prints in 32 bits */
    ON_DEMAND = 1 << 3, /* costly, so read only for the rows and columns in sight */
    REQUESTED = 1 << 4, /* exists because the user asked for it, so it joins the usual columns */
};

/* Scales. The last two are replaced by this machine's when a metric joins a schema. */
#define NANO 1e-9
#define MICRO 1e-6
#define MILLI 1e-3
#define KIBI 1024.0
#define SECTORS 512.0
#define TICKS (-1.0)
#define PAGES (-2.0)

struct metric {
    const char *name;
    const char *title; /* by default, the name in capitals */
    const char *help;
    const char *formula;
    enum kind kind;
    enum unit unit;
    double scale;   /* units per raw integer; by default 1 */
    double ceiling; /* one row's value never shows as more than this; 0 for no limit */
    enum show show;
    enum sum sum;
    unsigned flags;

    /* Where it is read, in its collector's terms; see collectors/reading.h. Not recorded. */
    int file;
    int field;
    const char *key;
};

static inline bool metric_holds_text(const struct metric *metric)
{
    return metric->kind == TEXT || metric->kind == HISTOGRAM;
}

/* The metrics that one collector has for one entity. */
struct metric_set {
    enum entity entity;
    const struct metric *metrics;
    size_t count;
};

#define METRIC_SET(entity, table) \
    { \
        entity, table, sizeof(table) / sizeof((table)[0]) \
    }
