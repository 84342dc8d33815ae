/* How one cell of the table reads, and how much attention it should draw. */
#pragma once

#include "base/buffer.h"
#include "query/query.h"

/* Replaces `out` with the cell's text, with the branches of a tree, and returns its style. */
unsigned cell_describe(struct buffer *out, const struct query *query, size_t row, int column,
                       bool tree);
/* The style alone, for a value of this metric. */
unsigned cell_style(const struct metric *metric, struct value value);
