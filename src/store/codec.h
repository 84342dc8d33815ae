/*
 * Frames as uncompressed bytes, column by column; docs/recording-format.md has the layout. A key is
 * everything in a settled frame, written as a change from nothing.
 */
#pragma once

#include "base/bytes.h"
#include "model/frame.h"

enum { MOST_TEXT_BYTES = 256 << 20 /* in one frame */ };

/* How many of each entity's metrics a reader has been told of. Writing brings it up to date. */
struct described {
    size_t metrics[ENTITY_COUNT];
};

void codec_write_key(struct buffer *out, const struct frame *frame, struct described *described);
void codec_write_changes(struct buffer *out, const struct frame *frame,
                         struct described *described);

/* These take any bytes. After a failure the frame is good for nothing but frame_reset(). */
bool codec_read_key(struct bytes in, struct frame *frame);
bool codec_read_changes(struct bytes in, struct frame *frame);
