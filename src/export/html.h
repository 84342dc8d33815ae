/* A report as one page that loads nothing and runs nothing. */
#pragma once

#include "base/buffer.h"
#include "query/digest.h"

/* The charts follow the findings. */
void html_write(struct buffer *out, const struct digest *digest, const sheet_list *sheets);
