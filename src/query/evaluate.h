/*
 * From raw cells to the values that users see: rates, sums over rows, and formulas. Every output
 * gets its numbers here. Texts belong to the frame or the expression.
 */
#pragma once

#include "query/catalog.h"

/* One row of the catalog's entity, or several to be summed. */
struct subject {
    const struct catalog *catalog;
    const struct frame *frame;
    const uint32_t *rows;
    size_t count;
};

/* NO_COLUMN is UNREAD. A sum is unknown if any part is, apart from parts that do not apply. */
struct value evaluate_column(const struct subject *subject, int column);
struct value evaluate(const struct subject *subject, const struct expression *expression);
/* Unknown is not true, and neither is its negation. */
bool evaluate_filter(const struct subject *subject, const struct expression *filter);

/* The column of that name for one row; for the few values that a header or sentence needs. */
struct value evaluate_named(struct catalog *catalog, const struct frame *frame, uint32_t row,
                            const char *name);
/* A counter or gauge as it stands, in its unit, whatever its column shows. */
struct value evaluate_total(const struct subject *subject, int column);
