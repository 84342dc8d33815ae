/*
 * Frames as uncompressed bytes, column by column; docs/recording-format.md has the layout. A key is
 * the schema and then everything in a settled frame, written as a change from nothing.
 */
#pragma once

#include "base/bytes.h"
#include "model/frame.h"

enum { MOST_TEXT_BYTES = 256 << 20 /* in one frame */ };

void codec_write_key(struct buffer *out, const struct frame *frame);
void codec_write_changes(struct buffer *out, const struct frame *frame);

/* These take any bytes. After a failure the frame is good for nothing but frame_reset(). */
bool codec_read_key(struct bytes in, struct frame *frame);
bool codec_read_changes(struct bytes in, struct frame *frame);
