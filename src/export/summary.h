/* Findings and the state of the host as JSON, for --exec and --status. */
#pragma once

#include "base/buffer.h"
#include "model/frame.h"

/* Appends one object with a row's columns, as `dump` names them. */
void summary_add_row(struct buffer *out, const struct frame *frame, enum entity entity,
                     uint32_t row);
/* Appends the members "time", "seq" and "interval", each followed by a comma. */
void summary_add_stamp(struct buffer *out, const struct stamp *stamp);
