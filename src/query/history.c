#include "query/history.h"

#include <math.h>
#include <string.h>

#include "base/words.h"
#include "store/record.h"

/* What is kept for one row number. */
struct series {
    struct key key;
    uint64_t first, end; /* the frames, as counted here, that its values are of */
};

struct history {
    struct tape *tape;
    struct catalog *catalog;
    char *list;
    struct words names;
    size_t depth;
    bool single;
    struct key only;

    uint64_t frames; /* taken in so far; frame N is at N % depth of each series */
    int64_t position;
    struct stamp stamp;
    ARRAY(struct series) series;
    ARRAY(float) values; /* by series, then column, then frame */
};

struct history *history_create(struct tape *tape, enum entity entity, const char *columns,
                               size_t depth, const struct key *only)
{
    struct history *history = NEW(struct history);

    *history = (struct history){ .tape = tape,
                                 .catalog = catalog_create(entity),
                                 .list = copy_text(columns),
                                 .depth = depth,
                                 .single = only,
                                 .only = only ? *only : KEY(0, 0),
                                 .position = -1 };
    words_split(&history->names, columns, ',');
    return history;
}

void history_free(struct history *history)
{
    if (!history)
        return;
    catalog_free(history->catalog);
    free(history->list);
    words_free(&history->names);
    ARRAY_FREE(&history->series);
    ARRAY_FREE(&history->values);
    free(history);
}

bool history_is_of(const struct history *history, enum entity entity, const char *columns,
                   const struct key *only)
{
    return history && history->catalog->entity == entity && strcmp(history->list, columns) == 0 &&
           (only ? history->single && key_equal(history->only, *only) : !history->single);
}

static float *value_at(const struct history *history, size_t series, size_t column, uint64_t frame)
{
    return &history->values.items[(series * history->names.count + column) * history->depth +
                                  frame % history->depth];
}

static void take_row(struct history *history, size_t index, const struct subject *subject,
                     const int *columns)
{
    struct series *series = &history->series.items[index];
    struct key key = history->single
                         ? history->only
                         : subject->frame->tables[subject->catalog->entity].keys[subject->rows[0]];

    if (series->end != history->frames || !key_equal(series->key, key))
        *series = (struct series){ .key = key, .first = history->frames };
    series->end = history->frames + 1;
    for (size_t i = 0; i < history->names.count; i++) {
        struct value value = evaluate_column(subject, columns[i]);

        *value_at(history, index, i, history->frames) =
            value_known(value) && !value.text ? (float)value.number : NAN;
    }
}

static void take_frame(struct history *history, const struct cursor *cursor)
{
    const struct frame *frame = cursor_frame(cursor);
    const struct table *table = &frame->tables[history->catalog->entity];
    int *columns = allocate(history->names.count, sizeof *columns);

    catalog_update(history->catalog, &frame->schema);
    for (size_t i = 0; i < history->names.count; i++)
        columns[i] = catalog_find(history->catalog, history->names.items[i], NULL);
    while (history->series.count < (history->single ? 1 : table->end))
        ARRAY_PUSH(&history->series, (struct series){ 0 });
    ARRAY_RESERVE(&history->values, history->series.count * history->names.count * history->depth);
    if (history->single) {
        uint32_t row = table_find(table, history->only);

        take_row(history, 0, &(struct subject){ history->catalog, frame, &row, row != NO_ROW },
                 columns);
    } else {
        TABLE_EACH(row, table)
            take_row(history, row, &(struct subject){ history->catalog, frame, &row, 1 }, columns);
    }
    history->frames++;
    history->position = cursor_position(cursor);
    history->stamp = frame->stamp;
    free(columns);
}

void history_follow(struct history *history, const struct cursor *cursor)
{
    const struct frame *frame = cursor_frame(cursor);

    if (history && frame && history->frames && stamp_follows(&frame->stamp, &history->stamp))
        take_frame(history, cursor);
}

/* The position of the frame that is `count` before the one at `position`, or of the first. */
static int64_t frame_before(struct tape *tape, int64_t position, size_t count)
{
    struct record record;

    for (int64_t last = position - 1; count && record_find_back(tape, last, &record);
         last = record.position - 1) {
        if (record.type == RECORD_FRAME) {
            position = record.position;
            count--;
        }
    }
    return position;
}

/* Whole frames would take many times the memory, and keep a key waiting. */
static void take_earlier(struct history *history, int64_t first, int64_t end)
{
    struct cursor *earlier = cursor_create(history->tape);
    struct words needed = { 0 };

    ARRAY_EACH(name, &history->names)
        catalog_add_sources(history->catalog, catalog_find(history->catalog, *name, NULL), &needed);
    cursor_narrow(earlier, &needed);
    for (bool moved = cursor_seek(earlier, first); moved && cursor_position(earlier) < end;
         moved = cursor_next(earlier))
        take_frame(history, earlier);
    cursor_free(earlier);
    words_free(&needed);
}

void history_update(struct history *history, const struct cursor *cursor)
{
    int64_t position = cursor_position(cursor);

    history_follow(history, cursor);
    if (history->position == position || !cursor_frame(cursor))
        return;
    history->frames = history->series.count = 0;

    int64_t first = frame_before(history->tape, position, history->depth - 1);
    catalog_update(history->catalog, &cursor_frame(cursor)->schema);
    if (first < position)
        take_earlier(history, first, position);
    take_frame(history, cursor);
}

/* A row that did not exist yet adds nothing, and one that is unknown makes the sum so. */
static double sum_at(const struct history *history, size_t column, const uint32_t *rows,
                     size_t count, uint64_t frame)
{
    double sum = 0;
    bool any = false;

    for (size_t i = 0; i < count; i++) {
        const struct series *series =
            rows[i] < history->series.count ? &history->series.items[rows[i]] : NULL;

        if (series && frame >= series->first && frame < series->end) {
            sum += *value_at(history, rows[i], column, frame);
            any = true;
        }
    }
    return any ? sum : NAN;
}

void history_series(const struct history *history, size_t column, const uint32_t *rows,
                    size_t count, double *values)
{
    static const uint32_t single = 0;

    for (size_t age = 1; age <= history->depth; age++)
        values[history->depth - age] =
            age > history->frames ? NAN
                                  : sum_at(history, column, history->single ? &single : rows,
                                           history->single ? 1 : count, history->frames - age);
}
