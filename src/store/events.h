/*
 * Trace events as bytes, for records of type RECORD_TRACE. Each batch can be decoded by itself.
 * All events have one shape, so a reader passes over types that it does not know.
 */
#pragma once

#include "base/bytes.h"
#include "model/event.h"

/* Zeroed is empty. */
struct event_batch {
    struct buffer bytes;
    int64_t time; /* of the last event */
};

void event_batch_add(struct event_batch *batch, const struct event *event);
void event_batch_clear(struct event_batch *batch);

/* Sends the events of a batch, up to any that is malformed; false if there is one. */
bool event_batch_read(struct bytes in, struct event_sink sink);
