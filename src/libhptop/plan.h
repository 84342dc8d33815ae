/* A plan is a list of events, ready to be opened: which of them work, their groups and ratios. */
#pragma once

#include "names.h"

enum { HPTOP_MOST_EVENTS = 64, HPTOP_MOST_RATIOS = 8, HPTOP_MOST_CORE_TYPES = 4 };

/* The word "default" in a list stands for these. */
#define HPTOP_DEFAULT_EVENTS \
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,kcycles,instructions," \
    "L1-misses,LLC-misses,branch-misses"

/* The divisor of a ratio that is over wall time. */
enum { HPTOP_WALL_TIME = -1 };

/* Its value is factor * dividend / divisor, with clocks in seconds. */
struct hptop_ratio {
    const char *name, *description;
    int dividend, divisor; /* events of the plan */
    double factor;
    bool percent;
};

/* One of the PMUs of a hybrid CPU. */
struct hptop_core_type {
    uint32_t type;
    char cpus[256]; /* such as "0-7,16" */
};

struct hptop_plan {
    struct hptop_event events[HPTOP_MOST_EVENTS];
    struct hptop_ratio ratios[HPTOP_MOST_RATIOS];
    struct hptop_core_type core_types[HPTOP_MOST_CORE_TYPES];
    int event_count, ratio_count;
    int core_type_count; /* 0 unless the CPU is hybrid */
};

/* Empties the plan, and finds the core types. */
void hptop_plan_init(struct hptop_plan *plan);
/* Plans a comma-separated list, and tries each event. False with one line in `error`. */
bool hptop_plan_make(struct hptop_plan *plan, const char *list, char *error, size_t size);

/* How many descriptors an event takes for a task. On one CPU it takes one. */
int hptop_plan_parts(const struct hptop_plan *plan, const struct hptop_event *event);
/* The attr of one part. False if that core type is not the one of `cpu`, which may be -1 for any.
 */
bool hptop_plan_part(const struct hptop_plan *plan, const struct hptop_event *event, int part,
                     int cpu, struct perf_event_attr *attr);

/* Opens the event on the calling thread, and notes its problem or that only the user side works. */
void hptop_plan_try(const struct hptop_plan *plan, struct hptop_event *event);
