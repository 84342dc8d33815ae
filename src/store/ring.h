/*
 * The history in memory: a tape of the newest chunks that fit a number of bytes. It always holds
 * the last two, however large, so that a reader can finish one. One thread appends while others
 * read.
 */
#pragma once

#include "base/error.h"
#include "store/tape.h"

struct ring;

struct ring *ring_create(size_t limit, struct error *error);
void ring_free(struct ring *ring);
struct tape *ring_tape(struct ring *ring);

/* Rings a second bell whenever the tape's own rings; -1 for none. It stays the caller's. */
void ring_listen(struct ring *ring, int bell);

/* Takes any bytes, though mostly whole records. Readers see all of them or none. */
void ring_append(struct ring *ring, const void *bytes, size_t size);
/* Says that nothing more will be appended. */
void ring_finish(struct ring *ring);
