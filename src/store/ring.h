/*
 * The history in memory: a tape of the newest chunks that fit a number of bytes. It always holds
 * the chunk being written, however large. One thread appends while others read.
 */
#pragma once

#include "base/error.h"
#include "store/tape.h"

struct ring;

struct ring *ring_create(size_t limit, struct error *error);
void ring_free(struct ring *ring);
struct tape *ring_tape(struct ring *ring);

/* Takes whole records. Readers see all of them or none. */
void ring_append(struct ring *ring, const void *records, size_t size);
/* Says that nothing more will be appended. */
void ring_finish(struct ring *ring);
