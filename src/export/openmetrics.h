/* A frame as Prometheus scrapes it. The names follow from the metric tables. */
#pragma once

#include "base/buffer.h"
#include "model/frame.h"
#include "query/rule.h"

struct exposition {
    bool openmetrics; /* or else the older text format, which differs only in its comments */
    size_t processes; /* this many by CPU, and as many by memory */
    const rule_list *rules;
    const char *version;
};

void openmetrics_write(struct buffer *out, const struct frame *frame,
                       const struct exposition *exposition);
