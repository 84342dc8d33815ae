/*
 * The layout of tracepoint records, which differs between kernels, so fields are found by name.
 * Records are the same from ftrace and from PERF_SAMPLE_RAW. Only with HAVE_TRACEFS.
 */
#pragma once

#include "collectors/ftrace/tracefs.h"

struct tep_event;

/*
 * Loads one event's format into tracing->tep, which owns it, unless it is there. Loading all would
 * take 400 ms. NULL on failure, with error->number ENOENT if the kernel lacks the event.
 */
struct tep_event *tracing_event_format(struct tracing *tracing, const char *name,
                                       struct error *error);

struct trace_field {
    uint16_t offset, size; /* a size of 0 is a field that the event lacks */
    bool is_signed;
    bool located, relative; /* it only says where its data is, maybe counted from itself */
};

/* Also finds the common fields, such as "common_pid". */
struct trace_field trace_field_find(struct tep_event *event, const char *name);

/* A field that is absent, or lies outside the record's `size` bytes, gives 0 or an empty text. */
int64_t trace_field_number(struct trace_field field, const void *record, size_t size);
/* Points into the record, and need not end with a NUL. */
const char *trace_field_text(struct trace_field field, const void *record, size_t size,
                             size_t *length);
