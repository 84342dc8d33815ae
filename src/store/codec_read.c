#include "store/codec.h"

#include <math.h>
#include <string.h>

#include "base/quantity.h"
#include "model/cell.h"

struct reader {
    struct table *table;
    ARRAY(uint32_t) rows;
};

/* What this version cannot interpret becomes a derived metric without a formula: always unknown. */
static void take_traits(struct bytes *in, struct metric *metric)
{
    uint64_t kind = take_varint(in), unit = take_varint(in);
    uint64_t show = take_varint(in), sum = take_varint(in);

    metric->kind = kind <= DERIVED && show <= AGE ? (enum kind)kind : DERIVED;
    metric->unit = unit <= WORDS ? (enum unit)unit : NUMBER;
    metric->show = show <= AGE ? (enum show)show : AS_IS;
    metric->sum = sum <= LEADER ? (enum sum)sum : SAME;
    metric->flags = (unsigned)take_varint(in);
    metric->scale = take_double(in);
    metric->ceiling = take_double(in);
    in->failed |= !isfinite(metric->scale) || metric->scale <= 0 || !isfinite(metric->ceiling);
}

static bool read_metric(struct bytes in, struct schema *schema)
{
    uint64_t entity = take_varint(&in);
    char *texts[4];

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        texts[i] = take_text(&in, LONGEST_DEFINITION);

    struct metric metric = { texts[0], texts[1], texts[2], .formula = texts[3] };
    take_traits(&in, &metric);

    bool good =
        !in.failed && (entity >= ENTITY_COUNT || schema_add(schema, entity, &metric) != NO_COLUMN);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    return good;
}

static bool take_rows(struct bytes *in, struct reader *reader)
{
    uint64_t count = take_varint(in), next = 0;

    reader->rows.count = 0;
    for (uint64_t i = 0; i < count && !in->failed; i++) {
        uint64_t skipped = take_varint(in);

        if (skipped >= MOST_ROWS - next)
            return false;
        ARRAY_PUSH(&reader->rows, (uint32_t)(next + skipped));
        next += skipped + 1;
    }
    return !in->failed;
}

static bool read_added_rows(struct bytes *in, struct reader *reader)
{
    struct key key = { 0 };
    int64_t owner = 0;

    ARRAY_EACH(row, &reader->rows) {
        key.id = (uint64_t)take_difference(in, (int64_t)key.id);
        key.generation = (uint64_t)take_difference(in, (int64_t)key.generation);
        if (in->failed || !table_place(reader->table, *row, key))
            return false;
    }
    ARRAY_EACH(row, &reader->rows) {
        owner = take_difference(in, owner);
        if (owner < -1 || owner >= MOST_ROWS || !table_link(reader->table, *row, (uint32_t)owner))
            return false;
    }
    ARRAY_EACH(row, &reader->rows)
        if (table_too_deep(reader->table, *row))
            return false;
    return !in->failed;
}

static bool read_shape(struct bytes *in, struct reader *reader)
{
    if (!take_rows(in, reader))
        return false;
    ARRAY_EACH(row, &reader->rows)
        table_remove(reader->table, *row);
    return take_rows(in, reader) && read_added_rows(in, reader);
}

/* Stores the cells that are unknown, and keeps only the others' rows. */
static bool read_states(struct bytes *in, struct reader *reader, int column)
{
    struct bytes states = take_bytes(in, reader->rows.count);
    size_t known = 0;

    for (size_t i = 0; i < MIN(states.left, reader->rows.count); i++) {
        uint32_t row = reader->rows.items[i];

        if (!table_has(reader->table, row))
            return false;
        if (states.next[i] == KNOWN)
            reader->rows.items[known++] = row;
        else
            cell_set_unknown(reader->table, row, column, states.next[i]);
    }
    reader->rows.count = known;
    return !states.failed;
}

static bool read_texts(struct bytes *in, struct reader *reader, int column)
{
    const char *last = NULL;

    ARRAY_EACH(row, &reader->rows) {
        uint64_t size_plus_one = take_varint(in);

        if (!size_plus_one && last) {
            cell_share_text(reader->table, *row, column, last);
            continue;
        }

        struct bytes text = take_bytes(in, size_plus_one - 1);
        if (text.failed || text.left > LONGEST_TEXT || memchr(text.next, '\0', text.left) ||
            reader->table->frame->texts.size > MOST_TEXT_BYTES)
            return false;
        cell_set_bytes(reader->table, *row, column, (const char *)text.next, text.left);
        last = cell_text(reader->table, *row, column);
    }
    return true;
}

static bool read_numbers(struct bytes *in, struct reader *reader, int column)
{
    int64_t last = 0;

    ARRAY_EACH(row, &reader->rows) {
        last = take_difference(in, cell_number(reader->table, *row, column, last));
        cell_set(reader->table, *row, column, last);
    }
    if (table_metric(reader->table, column)->kind != COUNTER)
        return true;

    int64_t *spans = table_cells(reader->table, column)->spans, span = 0;
    ARRAY_EACH(row, &reader->rows) {
        span = take_difference(in, span);
        if (span < 0 || span > INT64_MAX / MICROSECOND)
            return false;
        if (spans[*row] != span * MICROSECOND)
            spans[*row] = span * MICROSECOND;
    }
    return true;
}

static bool read_column(struct bytes in, struct reader *reader, int column)
{
    const struct metric *metric = table_metric(reader->table, column);
    const struct words *only = reader->table->frame->only_columns;

    if (metric->kind == DERIVED || (only && words_find(only, metric->name) < 0))
        return true;
    return take_rows(&in, reader) && read_states(&in, reader, column) &&
           (metric_holds_text(metric) ? read_texts : read_numbers)(&in, reader, column) &&
           !in.failed;
}

static bool read_table(struct bytes in, struct reader *reader)
{
    size_t metrics = reader->table->frame->schema.metrics[reader->table->entity].count;

    if (!read_shape(&in, reader))
        return false;
    for (uint64_t column, least = 0; in.left; least = column + 1) {
        column = take_varint(&in);
        if (column < least || column >= metrics ||
            !read_column(take_sized(&in), reader, (int)column))
            return false;
    }
    return !in.failed;
}

bool codec_read_changes(struct bytes in, struct frame *frame)
{
    struct reader reader = { 0 };
    struct bytes schema = take_sized(&in);
    bool good = true;

    frame_settle(frame);
    while (good && schema.left)
        good = read_metric(take_sized(&schema), &frame->schema);
    good = good && frame_cells(frame) <= MOST_CELLS;
    /* Sections and columns come in order, so that no frame is more work than its cells are. */
    for (uint64_t least = 0; good && in.left;) {
        uint64_t entity = take_varint(&in);
        struct bytes section = take_sized(&in);

        if (entity < ENTITY_COUNT) {
            reader.table = &frame->tables[entity];
            good = entity >= least && read_table(section, &reader);
            least = entity + 1;
        }
    }
    ARRAY_FREE(&reader.rows);
    return good && !in.failed;
}

bool codec_read_key(struct bytes in, struct frame *frame)
{
    frame_reset(frame);
    return codec_read_changes(in, frame);
}
