/*
 * The outline of a tape: its frames' times and loads, and its notes, without decoding any frame.
 * A chunk that ends with a summary record costs one read; the others cost one for each record.
 */
#pragma once

#include "store/note.h"
#include "store/record.h"

/* Zeroed is empty. */
struct summary {
    struct buffer payload;
    int64_t offset, wall, boot; /* of the last entry */
};

/* Takes a chunk's records in order, each with its final `back`. */
void summary_add(struct summary *summary, const struct record *record, struct bytes payload);

/* Either function may be NULL. Times in stamps are whole milliseconds, and `interval` is 0. */
struct outline_visitor {
    void *context;
    void (*frame)(void *context, int64_t position, const struct stamp *stamp);
    void (*note)(void *context, int64_t position, const struct note *note);
};

/* Visits what starts in [from, until), in order. Returns where to go on once the tape has grown. */
int64_t outline_walk(struct tape *tape, int64_t from, int64_t until,
                     const struct outline_visitor *visitor);

/*
 * These compare whole milliseconds, and take logarithmic time unless the wall clock was set back.
 * The position of the first frame at or after `wall`, or else TAPE_END.
 */
int64_t outline_first_from(struct tape *tape, int64_t wall);
/* The position of the last frame at or before `wall`, or else -1. */
int64_t outline_last_until(struct tape *tape, int64_t wall);

/* The wall times of a tape's first and last records. False if it has none. */
bool outline_times(struct tape *tape, int64_t *first, int64_t *last);
