/*
 * The recent values of one entity's rows, up to a viewer's frame: what sparklines and graphs show.
 * A viewer that moves on by one frame costs one evaluation; any other move decodes the frames
 * again.
 */
#pragma once

#include "query/evaluate.h"
#include "store/cursor.h"

struct history;

/* `columns` are names between commas. `only` is the key of the one row to keep, or NULL for all. */
struct history *history_create(struct tape *tape, enum entity entity, const char *columns,
                               size_t depth, const struct key *only);
void history_free(struct history *history);
/* Whether it was created with these. False for NULL. */
bool history_is_of(const struct history *history, enum entity entity, const char *columns,
                   const struct key *only);

/* Brings it to the cursor's frame. */
void history_update(struct history *history, const struct cursor *cursor);
/* The same if that is the very next frame, and otherwise nothing. `history` may be NULL. */
void history_follow(struct history *history, const struct cursor *cursor);

/*
 * Fills `values` with `depth` values of the Nth column, oldest first; NaN is unknown. Several rows
 * are added up. With `only`, the rows are ignored.
 */
void history_series(const struct history *history, size_t column, const uint32_t *rows,
                    size_t count, double *values);
