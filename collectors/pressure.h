/* Pressure stall information, which the host and each cgroup report in one form. */
#pragma once

#include "collectors/reading.h"

#define PRESSURE_METRIC(column, heading, source, position, text) \
    { \
        .name = (column), .title = (heading), .file = (source), .field = (position), \
        .kind = COUNTER, .unit = PERCENT, .scale = MICRO, .show = PERCENT_OF_TIME, .ceiling = 100, \
        .sum = LARGEST, .help = (text) \
    }

/* The two rows of a metric table for one resource. */
#define PRESSURE_METRICS(resource, heading, source, what) \
    PRESSURE_METRIC("pressure_" resource, heading "-PSI%", source, 1, \
                    "Time in which some task waited for " what), \
        PRESSURE_METRIC("pressure_" resource "_full", heading "-FULL%", source, 2, \
                        "Time in which all active tasks waited for " what)

/* Stores the totals of a pressure file. NULL text is a failure with errno. */
void pressure_read(const struct block *block, uint32_t row, int file, const char *text,
                   int64_t span);
