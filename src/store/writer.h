/*
 * Writes a recording: to a file, after any recording that is there; to a folder of rotating files;
 * or to "-". It ends each chunk with a summary. A write that fails leaves only whole records.
 * One thread uses a writer at a time.
 */
#pragma once

#include "store/folder.h"
#include "store/note.h"

struct writer;

/* Zeroed is the usual. */
struct writer_settings {
    struct retention retention; /* only for a folder */
    bool fresh;                 /* refuse a file that exists */
};

/* A folder is a path that is one, or ends with a slash. Refuses a second writer. */
struct writer *writer_open(const char *path, struct writer_settings settings, struct error *error);
/* Takes the outcome so far, and leaves an earlier error alone. `writer` may be NULL. */
bool writer_close(struct writer *writer, bool good, struct error *error);

/*
 * Copies the intact records that start in [*position, until), and moves *position past them. It
 * passes over frames whose key it did not copy, and notes a gap where the tape was first to drop
 * any.
 */
bool writer_copy(struct writer *writer, struct tape *tape, int64_t *position, int64_t until,
                 struct error *error);
/* Writes an optional record. In a recording without frames, its time is the present. */
bool writer_add(struct writer *writer, enum record_type type, const struct buffer *payload,
                struct error *error);
/* Returns once what was written would outlast a power loss. */
bool writer_sync(struct writer *writer, struct error *error);
/* Keeps a folder's limits while nothing is copied. The chunk under way cannot be continued. */
bool writer_rest(struct writer *writer, int64_t wall, struct error *error);

/* While this bell rings, a write to a pipe fails if the pipe stays full for a few seconds. */
void writer_hurry_on(struct writer *writer, int bell);

struct writer_totals {
    uint64_t frames, bytes, gaps;
};

struct writer_totals writer_totals(const struct writer *writer);

/* Writes all that a tape holds to a new file. */
bool writer_save(struct tape *tape, const char *path, struct writer_totals *totals,
                 struct error *error);
