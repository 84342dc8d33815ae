/*
 * A frame is the machine at one sample: a table of rows for each entity, and what changed since the
 * sample before. One frame is updated in place, by collectors or by the decoder, so a row that did
 * nothing costs nothing. A row keeps its number for as long as it lives. See cell.h for its values.
 */
#pragma once

#include "base/intern.h"
#include "base/words.h"
#include "model/schema.h"

#define NO_ROW UINT32_MAX

enum {
    MOST_ROWS = 1 << 19,   /* in one table */
    MOST_CELLS = 20 << 20, /* as frame_cells() counts them */
    DEEPEST_ROW = 255,     /* owners above one row */
};

/* These numbers are part of the recording format. */
enum stamp_flag {
    STAMP_START = 1 << 0, /* sampling starts here, so there is no interval and there are no rates */
    STAMP_GAP = 1 << 1,   /* samples are missing before this one, or the wall clock stepped */
};

enum resource { RESOURCE_CPU, RESOURCE_MEMORY, RESOURCE_BLOCK, RESOURCE_COUNT };

struct stamp {
    uint64_t sequence;
    int64_t wall; /* only a label */
    int64_t boot, interval;
    unsigned flags;
    /* For timelines: percent of the CPUs, percent of memory, bytes a second. NaN is unknown. */
    float load[RESOURCE_COUNT];
};

/* Whether a frame is the very next after another, from the same run of hptop. */
static inline bool stamp_follows(const struct stamp *stamp, const struct stamp *before)
{
    return stamp->sequence == before->sequence + 1 && stamp->boot - stamp->interval == before->boot;
}

enum life {
    ROW_FREE,
    ROW_REMOVED, /* in this frame; its number is not used again before the next */
    ROW_LIVE,
    ROW_ADDED,   /* in this frame, having existed unseen */
    ROW_NEWBORN, /* in this frame, having come to be during its interval */
};

/* The cells of one column. */
struct cells {
    uint8_t *states;
    union cell {
        int64_t number;
        const char *text;
    } * values;
    uint64_t *changed, *was_known; /* bitmaps; the rest holds only where a cell has changed */
    int64_t *before;               /* the number in the frame before, or 0 */
    int64_t *spans;                /* the time in which a counter grew; 0 for a new baseline */
    bool any_changed;
};

struct table {
    struct frame *frame;
    enum entity entity;
    uint32_t count, end, capacity; /* rows alive; above every row's number; room */
    uint32_t peak;                 /* the highest that `end` has been */
    uint8_t *lives;
    struct key *keys;
    struct row_links {
        uint32_t owner, next, previous;
    } * links;
    ARRAY(uint32_t) first_members; /* by row of the owning table */
    ARRAY(struct cells) columns;   /* only as far as columns have been written to */
    struct map rows;
    uint32_t first_free; /* no free row is below it */
    bool reshaped;       /* rows were added or removed in this frame */
};

struct frame {
    struct stamp stamp;
    struct schema schema;
    struct table tables[ENTITY_COUNT];
    struct pool texts;
    const struct words *only_columns; /* if set, a decoder leaves all others unread */
    size_t refused;                   /* rows for which table_add() had no room, ever */
};

struct frame *frame_create(void);
/* Makes the frame the baseline of the next one: nothing in it counts as changed any more. */
void frame_settle(struct frame *frame);
/* Drops all rows and the schema. */
void frame_reset(struct frame *frame);
void frame_free(struct frame *frame);
/* Its size, for limits: each table's peak of rows, times its metrics and four for a row itself. */
size_t frame_cells(const struct frame *frame);

/* The host table has one row. */
#define HOST_ROW 0U

static inline bool table_has(const struct table *table, uint32_t row)
{
    return row < table->end && table->lives[row] >= ROW_LIVE;
}

static inline uint32_t table_next(const struct table *table, uint32_t row)
{
    while (row < table->end && table->lives[row] < ROW_LIVE)
        row++;
    return row;
}

/* Rows may be removed meanwhile. */
#define TABLE_EACH(row, table) \
    for (uint32_t row = table_next(table, 0); row < (table)->end; row = table_next(table, row + 1))

static inline uint32_t table_first_member(const struct table *table, uint32_t owner)
{
    return owner < table->first_members.count ? table->first_members.items[owner] : NO_ROW;
}

/* The rows of `table` that belong to a row of its owning table, such as a process's threads. */
#define TABLE_EACH_MEMBER(row, table, owner) \
    for (uint32_t row = table_first_member(table, owner); row != NO_ROW; \
         row = (table)->links[row].next)

static inline uint32_t table_owner(const struct table *table, uint32_t row)
{
    return table->links[row].owner;
}

uint32_t table_find(const struct table *table, struct key key);
/*
 * Finds the row, or adds it under `owner`, which may be NO_ROW. `life` is ROW_ADDED, or ROW_NEWBORN
 * if its counters started from zero in this interval. Returns NO_ROW at a limit; cell.h takes that.
 */
uint32_t table_add(struct table *table, struct key key, uint32_t owner, enum life life);
/* Also removes the rows that it owns. */
void table_remove(struct table *table, uint32_t row);

/* For the decoder, which is told row numbers. Both are false if the request makes no sense. */
bool table_place(struct table *table, uint32_t row, struct key key);
bool table_link(struct table *table, uint32_t row, uint32_t owner);
/* Whether a row is nested more deeply than DEEPEST_ROW, or owns itself. */
bool table_too_deep(const struct table *table, uint32_t row);

/* For cell.c: a column's cells, allocated when first needed. */
struct cells *table_cells(struct table *table, int column);

static inline const struct metric *table_metric(const struct table *table, int column)
{
    return &table->frame->schema.metrics[table->entity].items[column];
}

/* NO_COLUMN if the table has no such metric. */
static inline int table_column(const struct table *table, const char *name)
{
    return schema_find(&table->frame->schema, table->entity, name);
}
