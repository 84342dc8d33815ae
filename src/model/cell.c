#include "model/cell.h"

#include <string.h>

#include "base/quantity.h"

static bool addresses_cell(const struct table *table, uint32_t row, int column)
{
    return column != NO_COLUMN && table_has(table, row);
}

/* Most of these arrays stay zero for good, and a page that is only read takes no memory. */
static void assign(int64_t *slot, int64_t number)
{
    if (*slot != number)
        *slot = number;
}

/* Remembers what the cell held in the frame before. True for its first change in this one. */
static bool mark_changed(struct cells *cells, uint32_t row)
{
    if (bitmap_has(cells->changed, row))
        return false;

    bool known = cells->states[row] == KNOWN;
    bitmap_assign(cells->changed, row, true);
    bitmap_assign(cells->was_known, row, known);
    if (cells->before)
        assign(&cells->before[row], known ? cells->values[row].number : 0);
    cells->any_changed = true;
    return true;
}

void cell_store(struct table *table, uint32_t row, int column, int64_t number, int64_t span)
{
    if (!addresses_cell(table, row, column))
        return;

    struct cells *cells = table_cells(table, column);
    bool known = cells->states[row] == KNOWN;
    if (known && cells->values[row].number == number && (!cells->spans || span > 0))
        return;

    bool first_change = mark_changed(cells, row);
    if (cells->spans) {
        bool has_baseline =
            known ? first_change || cells->spans[row] > 0 : table->lives[row] == ROW_NEWBORN;

        /* Whole microseconds, as recorded, so that every reader computes the same rate. */
        assign(&cells->spans[row], has_baseline && span > 0
                                       ? MAX(span - span % MICROSECOND, MICROSECOND)
                                       : NEW_BASELINE);
    }
    cells->states[row] = KNOWN;
    assign(&cells->values[row].number, number);
}

void cell_set(struct table *table, uint32_t row, int column, int64_t number)
{
    cell_store(table, row, column, number, NEW_BASELINE);
}

void cell_set_bytes(struct table *table, uint32_t row, int column, const char *bytes, size_t size)
{
    if (!addresses_cell(table, row, column))
        return;

    struct cells *cells = table_cells(table, column);
    const char *old = cells->states[row] == KNOWN ? cells->values[row].text : NULL;
    size = MIN(size, LONGEST_TEXT);
    if (old && strncmp(old, bytes, size) == 0 && old[size] == '\0')
        return;
    mark_changed(cells, row);
    cells->states[row] = KNOWN;
    cells->values[row].text = pool_intern(&table->frame->texts, bytes, size);
    if (old)
        pool_release(&table->frame->texts, old);
}

void cell_share_text(struct table *table, uint32_t row, int column, const char *text)
{
    const char *old = cell_text(table, row, column);

    if (!addresses_cell(table, row, column) || old == text)
        return;

    struct cells *cells = table_cells(table, column);
    mark_changed(cells, row);
    cells->states[row] = KNOWN;
    cells->values[row].text = pool_retain(text);
    if (old)
        pool_release(&table->frame->texts, old);
}

void cell_set_text(struct table *table, uint32_t row, int column, const char *text)
{
    if (text)
        cell_set_bytes(table, row, column, text, strlen(text));
    else
        cell_set_unknown(table, row, column, NOT_APPLICABLE);
}

void cell_set_unknown(struct table *table, uint32_t row, int column, enum state reason)
{
    if (!addresses_cell(table, row, column) || cell_state(table, row, column) == reason)
        return;

    struct cells *cells = table_cells(table, column);
    mark_changed(cells, row);
    if (cells->states[row] == KNOWN && metric_holds_text(table_metric(table, column)))
        pool_release(&table->frame->texts, cells->values[row].text);
    cells->states[row] = reason;
}

int64_t cell_number(const struct table *table, uint32_t row, int column, int64_t otherwise)
{
    if (cell_state(table, row, column) != KNOWN || metric_holds_text(table_metric(table, column)))
        return otherwise;
    return table->columns.items[column].values[row].number;
}

const char *cell_text(const struct table *table, uint32_t row, int column)
{
    if (cell_state(table, row, column) != KNOWN || !metric_holds_text(table_metric(table, column)))
        return NULL;
    return table->columns.items[column].values[row].text;
}

struct growth cell_growth(const struct table *table, uint32_t row, int column)
{
    struct growth growth = { .state = cell_state(table, row, column) };

    if (growth.state != KNOWN)
        return growth;

    const struct cells *cells = &table->columns.items[column];
    if (!bitmap_has(cells->changed, row))
        return growth;
    if (!cells->spans || cells->spans[row] == NEW_BASELINE)
        return (struct growth){ .state = NO_BASELINE };

    uint64_t before = cells->before[row], now = cells->values[row].number;
    unsigned flags = table_metric(table, column)->flags;
    growth.span = cells->spans[row];
    growth.amount = (int64_t)(now - before);
    if (growth.amount >= 0)
        return growth;
    if (flags & JITTERS)
        growth.amount = 0;
    else if ((flags & WRAPS_32) && before <= UINT32_MAX)
        growth.amount = (uint32_t)(now - before);
    else
        return (struct growth){ .state = NO_BASELINE };
    return growth;
}
