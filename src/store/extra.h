/*
 * Optional records with bulky payloads, such as trace events. Each is compressed by itself, so it
 * can be read without the frames around it. Write one with writer_add() or sampler_add().
 */
#pragma once

#include "store/record.h"

/* Appends the compressed form of at most LARGEST_PAYLOAD / 2 bytes. */
void extra_pack(struct buffer *payload, const void *bytes, size_t size);

/* Zeroed but for the first two, it starts at the beginning. */
struct extras {
    struct tape *tape;
    enum record_type type;
    int64_t position;
    uint64_t damaged_places; /* stepped over so far; they may have held records of this type */
    struct record record;    /* these two are those of the record last found */
    struct buffer plain;
    struct buffer payload;
};

/* Finds the next intact record of the type, and unpacks it. */
bool extras_next(struct extras *extras);
void extras_free(struct extras *extras);
