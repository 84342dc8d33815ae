#include "collectors/reading.h"

#include <errno.h>
#include <string.h>

#include "base/scan.h"

struct block block_of(struct frame *frame, const struct metric_set *set)
{
    return (struct block){ &frame->tables[set->entity], set, schema_add_set(&frame->schema, set) };
}

void block_set_unknown(const struct block *block, uint32_t row, int file, enum state reason)
{
    for (int i = 0; i < (int)block->set->count; i++)
        if (block->set->metrics[i].file == file && block->set->metrics[i].kind != DERIVED)
            cell_set_unknown(block->table, row, block->first + i, reason);
}

void block_read_keys(const struct block *block, uint32_t row, int file, const char *text,
                     int64_t span)
{
    if (!text) {
        block_set_unknown(block, row, file, state_of_errno(errno));
        return;
    }
    for (int i = 0; i < (int)block->set->count; i++) {
        const struct metric *metric = &block->set->metrics[i];
        int64_t number;

        if (metric->file != file || !metric->key)
            continue;
        if (scan_keyed(text, metric->key, &number))
            cell_store(block->table, row, block->first + i, number, span);
        else
            cell_set_unknown(block->table, row, block->first + i, UNSUPPORTED);
    }
}

void block_read_fields(const struct block *block, uint32_t row, int file, const int64_t *fields,
                       size_t count, int64_t span)
{
    for (int i = 0; i < (int)block->set->count; i++) {
        const struct metric *metric = &block->set->metrics[i];

        if (metric->file != file || !metric->field)
            continue;
        if ((size_t)metric->field <= count)
            cell_store(block->table, row, block->first + i, fields[metric->field - 1], span);
        else
            cell_set_unknown(block->table, row, block->first + i, UNSUPPORTED);
    }
}

void block_start_totals(const struct block *totals, int64_t span)
{
    for (int i = 0; i < (int)totals->set->count; i++) {
        int column = totals->first + i;

        if (totals->set->metrics[i].kind == COUNTER)
            cell_store(totals->table, HOST_ROW, column,
                       cell_number(totals->table, HOST_ROW, column, 0), span);
    }
}

static int same_metric(const struct block *rows, const struct metric *metric)
{
    for (int i = 0; i < (int)rows->set->count; i++)
        if (strcmp(rows->set->metrics[i].name, metric->name) == 0)
            return rows->first + i;
    return NO_COLUMN;
}

void block_add_growth(const struct block *totals, const struct block *rows, uint32_t row,
                      int64_t span)
{
    for (int i = 0; i < (int)totals->set->count; i++) {
        const struct metric *metric = &totals->set->metrics[i];
        int column = totals->first + i;

        if (metric->kind != COUNTER)
            continue;

        uint64_t total = cell_number(totals->table, HOST_ROW, column, 0);
        total += cell_growth(rows->table, row, same_metric(rows, metric)).amount;
        cell_store(totals->table, HOST_ROW, column, (int64_t)total, span);
    }
}

void table_keep_only(struct table *table, const struct map *seen)
{
    TABLE_EACH(row, table)
        if (!map_find(seen, KEY(row, 0)))
            table_remove(table, row);
}
