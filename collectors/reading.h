/*
 * Fills cells straight from a metric table. A metric's `file` is a number above 0 that its
 * collector gives to one source; `key` names its line there, or `field` its position, counted
 * from 1.
 */
#pragma once

#include "collectors/collector.h"

/* Where a metric set sits in the frame: metric N of the set is column `first` + N. */
struct block {
    struct table *table;
    const struct metric_set *set;
    int first;
};

struct block block_of(struct frame *frame, const struct metric_set *set);

/* Stores the "key value" lines. Absent keys are unsupported; NULL text is a failure with errno. */
void block_read_keys(const struct block *block, uint32_t row, int file, const char *text,
                     int64_t span);
/* Stores numbers by position. Those beyond `count` are unsupported. */
void block_read_fields(const struct block *block, uint32_t row, int file, const int64_t *fields,
                       size_t count, int64_t span);
void block_set_unknown(const struct block *block, uint32_t row, int file, enum state reason);

/*
 * Adds what a row's counters gained to those of the same name in row HOST_ROW of `totals`. Summing
 * differences, and not counts, keeps a total right when devices come and go.
 */
void block_add_growth(const struct block *totals, const struct block *rows, uint32_t row,
                      int64_t span);
/* Starts an interval's totals, before any block_add_growth(). */
void block_start_totals(const struct block *totals, int64_t span);

/* Removes the rows of a table that are not among `seen`, a map keyed by KEY(row, 0). */
void table_keep_only(struct table *table, const struct map *seen);
