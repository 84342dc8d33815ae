#include "store/codec.h"

#include <string.h>

#include "base/quantity.h"
#include "model/cell.h"

struct writer {
    bool whole; /* everything, and not only what changed */
    ARRAY(uint32_t) rows;
    struct buffer table, column;
};

static void write_metric(struct buffer *out, enum entity entity, const struct metric *metric)
{
    put_varint(out, entity);
    put_text(out, metric->name);
    put_text(out, metric->title);
    put_text(out, metric->help);
    put_text(out, metric->formula);
    put_varint(out, metric->kind);
    put_varint(out, metric->unit);
    put_varint(out, metric->show);
    put_varint(out, metric->sum);
    put_varint(out, metric->flags);
    put_double(out, metric->scale);
    put_double(out, metric->ceiling);
}

static void write_schema(struct buffer *out, const struct schema *schema,
                         struct described *described)
{
    struct buffer all = { 0 }, one = { 0 };

    for (int entity = 0; entity < ENTITY_COUNT; entity++) {
        while (described->metrics[entity] < schema->metrics[entity].count) {
            buffer_clear(&one);
            write_metric(&one, entity,
                         &schema->metrics[entity].items[described->metrics[entity]++]);
            put_sized(&all, one.data, one.length);
        }
    }
    put_sized(out, all.data, all.length);
    buffer_free(&all);
    buffer_free(&one);
}

static void write_rows(struct buffer *out, const struct writer *writer)
{
    uint32_t next = 0;

    put_varint(out, writer->rows.count);
    ARRAY_EACH(row, &writer->rows) {
        put_varint(out, *row - next);
        next = *row + 1;
    }
}

static void select_lives(struct writer *writer, const struct table *table, enum life least,
                         enum life most)
{
    writer->rows.count = 0;
    for (uint32_t row = 0; (writer->whole || table->reshaped) && row < table->end; row++)
        if (table->lives[row] >= least && table->lives[row] <= most)
            ARRAY_PUSH(&writer->rows, row);
}

static void write_shape(struct writer *writer, const struct table *table)
{
    struct buffer *out = &writer->table;
    struct key key = { 0 };
    int64_t owner = 0;

    select_lives(writer, table, ROW_REMOVED, ROW_REMOVED);
    write_rows(out, writer);
    select_lives(writer, table, writer->whole ? ROW_LIVE : ROW_ADDED, ROW_NEWBORN);
    write_rows(out, writer);
    ARRAY_EACH(row, &writer->rows) {
        put_difference(out, (int64_t)table->keys[*row].id, (int64_t)key.id);
        put_difference(out, (int64_t)table->keys[*row].generation, (int64_t)key.generation);
        key = table->keys[*row];
    }
    ARRAY_EACH(row, &writer->rows) {
        int64_t number =
            table_owner(table, *row) == NO_ROW ? -1 : (int64_t)table_owner(table, *row);

        put_difference(out, number, owner);
        owner = number;
    }
}

static void select_cells(struct writer *writer, const struct table *table,
                         const struct cells *cells)
{
    writer->rows.count = 0;
    if (writer->whole && cells->states) {
        TABLE_EACH(row, table)
            if (cells->states[row] != UNREAD)
                ARRAY_PUSH(&writer->rows, row);
    } else if (cells->any_changed) {
        for (size_t row = 0; (row = bitmap_next(cells->changed, row, table->end)) < table->end;)
            ARRAY_PUSH(&writer->rows, (uint32_t)row++);
    }
}

static void write_texts(struct writer *writer, const struct cells *cells)
{
    const char *last = NULL;

    ARRAY_EACH(row, &writer->rows) {
        if (cells->states[*row] != KNOWN)
            continue;

        const char *text = cells->values[*row].text;
        put_varint(&writer->column, text == last ? 0 : strlen(text) + 1);
        if (text != last)
            buffer_add_text(&writer->column, text);
        last = text;
    }
}

static void write_numbers(struct writer *writer, const struct cells *cells)
{
    int64_t last = 0;

    ARRAY_EACH(row, &writer->rows) {
        if (cells->states[*row] != KNOWN)
            continue;

        bool was_known = !writer->whole && bitmap_has(cells->was_known, *row);
        put_difference(&writer->column, cells->values[*row].number,
                       was_known ? cells->before[*row] : last);
        last = cells->values[*row].number;
    }
}

static void write_spans(struct writer *writer, const struct cells *cells)
{
    int64_t last = 0;

    ARRAY_EACH(row, &writer->rows) {
        if (cells->states[*row] != KNOWN)
            continue;

        int64_t span = writer->whole ? NEW_BASELINE : cells->spans[*row] / MICROSECOND;
        put_difference(&writer->column, span, last);
        last = span;
    }
}

static void write_column(struct writer *writer, const struct table *table, int column)
{
    const struct cells *cells = &table->columns.items[column];
    const struct metric *metric = table_metric(table, column);

    select_cells(writer, table, cells);
    if (!writer->rows.count)
        return;
    buffer_clear(&writer->column);
    write_rows(&writer->column, writer);
    ARRAY_EACH(row, &writer->rows)
        buffer_add_byte(&writer->column, cells->states[*row]);
    if (metric_holds_text(metric))
        write_texts(writer, cells);
    else
        write_numbers(writer, cells);
    if (metric->kind == COUNTER)
        write_spans(writer, cells);
    put_varint(&writer->table, column);
    put_sized(&writer->table, writer->column.data, writer->column.length);
}

static void write_tables(struct buffer *out, const struct frame *frame, bool whole)
{
    enum { EMPTY_SHAPE_SIZE = 2 };
    struct writer writer = { .whole = whole };

    for (int entity = 0; entity < ENTITY_COUNT; entity++) {
        const struct table *table = &frame->tables[entity];

        buffer_clear(&writer.table);
        write_shape(&writer, table);
        for (size_t column = 0; column < table->columns.count; column++)
            write_column(&writer, table, (int)column);
        if (writer.table.length > EMPTY_SHAPE_SIZE) {
            put_varint(out, entity);
            put_sized(out, writer.table.data, writer.table.length);
        }
    }
    ARRAY_FREE(&writer.rows);
    buffer_free(&writer.table);
    buffer_free(&writer.column);
}

void codec_write_key(struct buffer *out, const struct frame *frame, struct described *described)
{
    *described = (struct described){ 0 };
    write_schema(out, &frame->schema, described);
    write_tables(out, frame, true);
}

void codec_write_changes(struct buffer *out, const struct frame *frame, struct described *described)
{
    write_schema(out, &frame->schema, described);
    write_tables(out, frame, false);
}
