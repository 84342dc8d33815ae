/* What `hptop stat` prints: the results of an interval, of a run, or their mean over several. */
#pragma once

#include "export/printer.h"
#include "libhptop/results.h"

struct stat_report;

enum stat_layout { STAT_ONCE, STAT_INTERVALS, STAT_REPEATS };

/* The plan and the stream stay the caller's. */
struct stat_report *stat_report_create(FILE *stream, enum format format, enum stat_layout layout,
                                       const struct hptop_plan *plan);
void stat_report_free(struct stat_report *report);

/* Takes in what the set has counted since its mark, in `elapsed` nanoseconds. */
void stat_report_add(struct stat_report *report, const struct hptop_set *set, int64_t elapsed);
/* Prints the mean of what was added since the last time, if anything was. */
void stat_report_print(struct stat_report *report);
