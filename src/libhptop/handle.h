/* What is behind the public handle. */
#pragma once

#include "hptop.h"
#include "results.h"

enum { HPTOP_MOST_COLUMNS = 64, HPTOP_LONGEST_COLUMN = 4096 };

struct hptop_counters {
    struct hptop_set *set;
    bool counting;
    int64_t started, elapsed; /* nanoseconds; `elapsed` is that of the finished stretches */

    struct hptop_column {
        char *name, *value;
    } columns[HPTOP_MOST_COLUMNS];
    int column_count;
    bool has_header;

    struct hptop_result result; /* these two hold the texts that were last handed out */
    char *report;
    struct hptop_plan plan;
};

/* Brings the counts up to date, and returns the seconds that they cover. */
double hptop_refresh(struct hptop_counters *counters);
