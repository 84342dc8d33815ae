/*
 * Reads the files of `perf record`, plain, compressed or written through a pipe, and hands over
 * their records in time order. It reads nothing but the file, and trusts none of it.
 */
#pragma once

#include <stdio.h>

#include "analysis/profile.h"
#include "base/error.h"
#include "collectors/perf/record.h"

struct recorded_event {
    struct perf_event_attr attr;
    char *name; /* NULL if the file has none */
};

typedef ARRAY(struct recorded_event) recorded_event_list;

struct perf_data_visitor {
    void *context;
    void (*build_id)(void *context, const char *path, const void *id, size_t size);
    /* record->event is an index of `events`. Returns false to give up with an error. */
    bool (*record)(void *context, const struct perf_record *record,
                   const recorded_event_list *events, struct error *error);
    progress_report *report; /* or NULL */
};

bool perf_data_read(FILE *stream, const struct perf_data_visitor *visitor, struct error *error);
