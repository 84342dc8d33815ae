/* What to call a row in a sentence or a title. Never a command line, which may hold secrets. */
#pragma once

#include "base/buffer.h"
#include "model/frame.h"

/* Appends "4711 (nginx)", a container's name, a cgroup's path, "sda", "CPU 3" or the host's name.
 */
void row_name(struct buffer *out, const struct frame *frame, enum entity entity, uint32_t row);
/* The name of the container whose own cgroup this is, or NULL. */
const char *cgroup_container(const struct frame *frame, uint32_t row);
