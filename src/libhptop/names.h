/* From the name of an event to its perf_event_attr. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "model.h"

enum { HPTOP_LONGEST_NAME = 127, HPTOP_REASON_SIZE = 256 };

#define HPTOP_CACHE_EVENT(cache, operation, result) \
    (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
     PERF_COUNT_HW_CACHE_RESULT_##result << 16)

/* An event that has one name on every machine. */
struct hptop_generic {
    const char *name, *alias; /* the alias is perf's other spelling, or NULL */
    uint32_t type;
    uint64_t config;
    const char *description;
    bool kernel_only;
};

/* Ends with an empty row. */
extern const struct hptop_generic hptop_generics[];

struct hptop_event {
    char name[HPTOP_LONGEST_NAME + 1];
    struct perf_event_attr attr;
    bool every_core_type; /* to be opened once for each core type of a hybrid CPU */
    bool user_only;       /* the kernel side was asked for, and denied */
    int group;            /* events with one number are scheduled together */
    int problem;          /* the errno for which it cannot be counted anywhere, or 0 */
    char reason[HPTOP_REASON_SIZE];
};

/* False, with one line in `error`, if there is no such event. */
bool hptop_event_find(const char *name, struct hptop_event *event, char *error, size_t size);
/* Whether it counts nanoseconds. */
bool hptop_event_is_clock(const struct hptop_event *event);
/* Whether it needs no hardware counter, and so is never multiplexed. */
bool hptop_event_is_software(const struct hptop_event *event);
/* Says why tracefs could not be read. */
void hptop_explain_tracefs(int number, char *text, size_t size);
