#include "model/frame.h"

#include <string.h>

#include "base/bitmap.h"

enum { SMALLEST_TABLE = 64, CELLS_PER_ROW = 4 };
/* Collectors get no new rows beyond this, which leaves room for metrics that are added later. */
enum { MOST_COLLECTED_CELLS = MOST_CELLS / 5 * 4 };

static void start_tables(struct frame *frame)
{
    for (int entity = 0; entity < ENTITY_COUNT; entity++) {
        frame->tables[entity] = (struct table){ .frame = frame, .entity = entity };
        map_salt(&frame->tables[entity].rows);
    }
    map_salt(&frame->texts.texts);
}

struct frame *frame_create(void)
{
    struct frame *frame = NEW(struct frame);

    start_tables(frame);
    return frame;
}

static void settle_table(struct table *table)
{
    ARRAY_EACH(cells, &table->columns) {
        if (cells->any_changed)
            memset(cells->changed, 0, bitmap_words(table->end) * sizeof *cells->changed);
        cells->any_changed = false;
    }
    for (uint32_t row = 0; table->reshaped && row < table->end; row++) {
        if (table->lives[row] == ROW_REMOVED)
            table->first_free = MIN(table->first_free, row);
        table->lives[row] = table->lives[row] >= ROW_LIVE ? ROW_LIVE : ROW_FREE;
    }
    while (table->end && table->lives[table->end - 1] == ROW_FREE)
        table->end--;
    table->reshaped = false;
}

void frame_settle(struct frame *frame)
{
    for (int entity = 0; entity < ENTITY_COUNT; entity++)
        settle_table(&frame->tables[entity]);
}

static void free_table(struct table *table)
{
    ARRAY_EACH(cells, &table->columns) {
        free(cells->states);
        free(cells->values);
        free(cells->changed);
        free(cells->was_known);
        free(cells->before);
        free(cells->spans);
    }
    ARRAY_FREE(&table->columns);
    ARRAY_FREE(&table->first_members);
    map_free(&table->rows);
    free(table->lives);
    free(table->keys);
    free(table->links);
}

void frame_reset(struct frame *frame)
{
    for (int entity = 0; entity < ENTITY_COUNT; entity++)
        free_table(&frame->tables[entity]);
    pool_free(&frame->texts);
    start_tables(frame);
    schema_free(&frame->schema);
}

void frame_free(struct frame *frame)
{
    if (frame)
        frame_reset(frame);
    free(frame);
}

static void resize_cells(struct cells *cells, const struct metric *metric, size_t old, size_t size)
{
    size_t old_words = bitmap_words(old), words = bitmap_words(size);

    cells->states = enlarge(cells->states, old, size, sizeof *cells->states);
    cells->values = enlarge(cells->values, old, size, sizeof *cells->values);
    cells->changed = enlarge(cells->changed, old_words, words, sizeof *cells->changed);
    cells->was_known = enlarge(cells->was_known, old_words, words, sizeof *cells->was_known);
    if (!metric_holds_text(metric))
        cells->before = enlarge(cells->before, old, size, sizeof *cells->before);
    if (metric->kind == COUNTER)
        cells->spans = enlarge(cells->spans, old, size, sizeof *cells->spans);
}

struct cells *table_cells(struct table *table, int column)
{
    while (table->columns.count <= (size_t)column)
        ARRAY_PUSH(&table->columns, (struct cells){ 0 });

    struct cells *cells = &table->columns.items[column];
    if (!cells->states)
        resize_cells(cells, table_metric(table, column), 0, table->capacity);
    return cells;
}

static size_t cells_per_row(const struct table *table)
{
    return table->frame->schema.metrics[table->entity].count + CELLS_PER_ROW;
}

size_t frame_cells(const struct frame *frame)
{
    size_t cells = 0;

    for (int entity = 0; entity < ENTITY_COUNT; entity++)
        cells += frame->tables[entity].peak * cells_per_row(&frame->tables[entity]);
    return cells;
}

static bool row_fits(const struct table *table, uint32_t row, size_t most_cells)
{
    return row < table->peak ||
           (row < MOST_ROWS &&
            frame_cells(table->frame) + (row + 1 - table->peak) * cells_per_row(table) <=
                most_cells);
}

static bool make_room(struct table *table, uint32_t row)
{
    uint32_t old = table->capacity, size = MAX(old, SMALLEST_TABLE);

    if (!row_fits(table, row, MOST_CELLS))
        return false;
    table->peak = MAX(table->peak, row + 1);
    if (row < old)
        return true;
    while (size <= row)
        size += size / 2;
    table->lives = enlarge(table->lives, old, size, sizeof *table->lives);
    table->keys = enlarge(table->keys, old, size, sizeof *table->keys);
    table->links = enlarge(table->links, old, size, sizeof *table->links);
    for (size_t column = 0; column < table->columns.count; column++)
        if (table->columns.items[column].states)
            resize_cells(&table->columns.items[column], table_metric(table, (int)column), old,
                         size);
    table->capacity = size;
    return true;
}

uint32_t table_find(const struct table *table, struct key key)
{
    const struct map_entry *entry = map_find(&table->rows, key);

    return entry ? (uint32_t)entry->number : NO_ROW;
}

bool table_place(struct table *table, uint32_t row, struct key key)
{
    if (!make_room(table, row) || table_has(table, row) || table_find(table, key) != NO_ROW)
        return false;
    map_put(&table->rows, key)->number = row;
    table->lives[row] = ROW_ADDED;
    table->keys[row] = key;
    table->links[row] = (struct row_links){ NO_ROW, NO_ROW, NO_ROW };
    table->end = MAX(table->end, row + 1);
    table->count++;
    table->reshaped = true;
    return true;
}

bool table_link(struct table *table, uint32_t row, uint32_t owner)
{
    enum entity owning = entity_owner(table->entity);

    if (owner == NO_ROW)
        return true;
    if (owning == ENTITY_NONE || !table_has(&table->frame->tables[owning], owner))
        return false;
    while (table->first_members.count <= owner)
        ARRAY_PUSH(&table->first_members, NO_ROW);

    uint32_t next = table->first_members.items[owner];
    table->links[row] = (struct row_links){ .owner = owner, .next = next, .previous = NO_ROW };
    if (next != NO_ROW)
        table->links[next].previous = row;
    table->first_members.items[owner] = row;
    return true;
}

bool table_too_deep(const struct table *table, uint32_t row)
{
    if (entity_owner(table->entity) != table->entity)
        return false;
    for (int depth = 0; depth <= DEEPEST_ROW && row != NO_ROW; depth++)
        row = table_owner(table, row);
    return row != NO_ROW;
}

uint32_t table_add(struct table *table, struct key key, uint32_t owner, enum life life)
{
    uint32_t row = table_find(table, key);

    if (row != NO_ROW)
        return row;
    while (table->first_free < table->end && table->lives[table->first_free] != ROW_FREE)
        table->first_free++;
    row = MIN(table->first_free, table->end);
    if (!row_fits(table, row, MOST_COLLECTED_CELLS) || !table_place(table, row, key)) {
        table->frame->refused++;
        return NO_ROW;
    }
    table->lives[row] = life;
    if (table_link(table, row, owner) && !table_too_deep(table, row))
        return row;
    table_remove(table, row);
    return NO_ROW;
}

static void unlink_row(struct table *table, uint32_t row)
{
    struct row_links links = table->links[row];

    if (links.next != NO_ROW)
        table->links[links.next].previous = links.previous;
    if (links.previous != NO_ROW)
        table->links[links.previous].next = links.next;
    else if (links.owner != NO_ROW)
        table->first_members.items[links.owner] = links.next;
}

static void clear_cells(struct table *table, uint32_t row)
{
    for (size_t column = 0; column < table->columns.count; column++) {
        struct cells *cells = &table->columns.items[column];

        if (!cells->states)
            continue;
        if (cells->states[row] == KNOWN && metric_holds_text(table_metric(table, (int)column)))
            pool_release(&table->frame->texts, cells->values[row].text);
        cells->states[row] = UNREAD;
        bitmap_assign(cells->changed, row, false);
    }
}

void table_remove(struct table *table, uint32_t row)
{
    if (!table_has(table, row))
        return;
    for (int entity = 0; entity < ENTITY_COUNT; entity++) {
        struct table *members = &table->frame->tables[entity];

        while (entity_owner(entity) == table->entity && table_first_member(members, row) != NO_ROW)
            table_remove(members, table_first_member(members, row));
    }
    unlink_row(table, row);
    clear_cells(table, row);
    map_remove(&table->rows, table->keys[row]);
    table->lives[row] = ROW_REMOVED;
    table->count--;
    table->reshaped = true;
}
