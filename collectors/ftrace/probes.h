/* The tracepoints behind each feature, and the decoder from their records to neutral events. */
#pragma once

#include "collectors/ftrace/instance.h"
#include "model/event.h"

/* These would pry into, and slow down, every task, so they go where a pid filter can apply. */
enum { FEATURES_NARROW = FEATURE_PAGES | FEATURE_KMALLOC | FEATURE_FUTEX };

struct decoder;

struct decoder *decoder_create(struct event_sink sink);
void decoder_free(struct decoder *decoder);

/*
 * Enables the tracepoints of the `wanted` features, and returns those that the kernel has.
 * `narrow` gets the ones that only the target's tasks need; it may be `wide` itself.
 */
unsigned decoder_attach(struct decoder *decoder, struct instance *wide, struct instance *narrow,
                        unsigned wanted);
/* The take() of a record_sink: sends the events that one record stands for. */
void decoder_take(void *context, int cpu, int64_t time, const void *record, size_t size);
