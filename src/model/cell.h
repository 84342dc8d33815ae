/*
 * The raw values of a frame. Storing what a cell already holds changes nothing and costs no bytes.
 * Every function takes NO_ROW and NO_COLUMN: storing there does nothing, and reading gives UNREAD.
 */
#pragma once

#include "base/bitmap.h"
#include "model/frame.h"

enum { LONGEST_TEXT = 16384 };

/* The span for a reading that no rate can be made from, such as the first after a reset. */
#define NEW_BASELINE INT64_C(0)

/*
 * For a counter, `span` is the time since its former value was last confirmed, which is what a rate
 * divides by. A counter left alone says that it did not grow. For a gauge, `span` is ignored.
 */
void cell_store(struct table *table, uint32_t row, int column, int64_t number, int64_t span);
void cell_set(struct table *table, uint32_t row, int column, int64_t number);
/* The bytes hold no NUL. They are copied, up to LONGEST_TEXT. */
void cell_set_bytes(struct table *table, uint32_t row, int column, const char *bytes, size_t size);
/* Takes the text of another cell of this frame, at no cost for its length. */
void cell_share_text(struct table *table, uint32_t row, int column, const char *text);
/* NULL stands for a text that does not apply. */
void cell_set_text(struct table *table, uint32_t row, int column, const char *text);
void cell_set_unknown(struct table *table, uint32_t row, int column, enum state reason);

static inline enum state cell_state(const struct table *table, uint32_t row, int column)
{
    if (row >= table->end || (size_t)column >= table->columns.count)
        return UNREAD;

    const uint8_t *states = table->columns.items[column].states;
    return states ? (enum state)states[row] : UNREAD;
}

/* Whether a cell, which has a state other than UNREAD, differs from the frame before. */
static inline bool cell_changed(const struct table *table, uint32_t row, int column)
{
    return cell_state(table, row, column) != UNREAD &&
           bitmap_has(table->columns.items[column].changed, row);
}

/* The raw integer, or `otherwise` if it is unknown. */
int64_t cell_number(const struct table *table, uint32_t row, int column, int64_t otherwise);
/* NULL if unknown. The text lasts until the cell changes; equal texts have equal addresses. */
const char *cell_text(const struct table *table, uint32_t row, int column);

/* What a counter gained in this frame and over what time; both are 0 if it did not move. */
struct growth {
    enum state state;
    int64_t amount, span;
};

struct growth cell_growth(const struct table *table, uint32_t row, int column);
