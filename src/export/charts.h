/* A digest's timelines as one SVG, split by top consumer. */
#pragma once

#include "base/buffer.h"
#include "query/digest.h"

/* The digest has at least one bucket. The SVG can stand alone or within a page. */
void charts_write(struct buffer *out, const struct digest *digest);
