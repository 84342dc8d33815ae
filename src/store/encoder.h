/*
 * Turns successive frames into records. A chunk is a key and the frames after it, compressed as one
 * zstd stream that is flushed at the end of each record, so every frame is readable once written.
 */
#pragma once

#include "store/record.h"

struct encoder;

enum { FRAMES_PER_CHUNK = 256 };

/* A chunk ends after that many frames, or once its frames take that many bytes. */
struct encoder *encoder_create(unsigned frames_per_chunk, size_t bytes_per_chunk);
void encoder_free(struct encoder *encoder);

/*
 * Call this with the settled frame, after its schema has grown and before its rows change: it is
 * the last moment at which a key can be taken.
 */
void encoder_prepare(struct encoder *encoder, const struct frame *frame);
/* Appends the record of the frame's changes, after a key if one is due. */
void encoder_write(struct encoder *encoder, const struct frame *frame, struct buffer *out);
