/*
 * Turns successive frames into records. A chunk is a key and the frames after it, compressed as one
 * zstd stream that is flushed at the end of each record, so every frame is readable once written.
 */
#pragma once

#include "store/record.h"

struct encoder;

enum { FRAMES_PER_CHUNK = 256 };

/* A chunk ends as soon as it reaches any of these. */
struct chunk_limits {
    unsigned frames;
    size_t bytes; /* besides its key */
    int64_t time;
};

struct encoder *encoder_create(struct chunk_limits limits);
void encoder_free(struct encoder *encoder);
/* Lowers each limit that is not 0 in `limits`. */
void encoder_limit(struct encoder *encoder, struct chunk_limits limits);
/* Makes the next encoder_prepare() start a chunk. */
void encoder_cut(struct encoder *encoder);

/* Call this with the settled frame, before its rows change: only then can a key be taken. */
void encoder_prepare(struct encoder *encoder, const struct frame *frame);
/* Appends the record of the frame's changes, after a key if one is due. */
void encoder_write(struct encoder *encoder, const struct frame *frame, struct buffer *out);
/* Appends an optional record that belongs to the last frame written. */
void encoder_add(struct encoder *encoder, enum record_type type, const struct buffer *payload,
                 struct buffer *out);
