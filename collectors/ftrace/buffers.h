/* The binary per-CPU buffers of trace instances, read as one stream in time order. */
#pragma once

#include "base/host.h"
#include "collectors/ftrace/instance.h"
#include "model/event.h"

struct buffers;

struct record_sink {
    void (*take)(void *context, int cpu, int64_t time, const void *record, size_t size);
    void *context;
};

/* `sink` is told of losses and of changes of CPU. NULL on failure. */
struct buffers *buffers_create(struct host *host, struct record_sink records,
                               struct event_sink sink, struct error *error);
/* Do this before the instances are removed. */
void buffers_free(struct buffers *buffers);

void buffers_add(struct buffers *buffers, struct instance *instance);
/* Opens the buffers of the CPUs that have come online, and tells the sink of any change. */
bool buffers_follow_cpus(struct buffers *buffers, int64_t time, struct error *error);

/* Readable once a buffer is as full as its instance's buffer_percent. */
int buffers_descriptor(const struct buffers *buffers);
/* Passes on all that happened up to `horizon`, and returns how many records that was. */
size_t buffers_drain(struct buffers *buffers, int64_t horizon);
/* After the last drain: reports any loss that no later record revealed. */
void buffers_finish(struct buffers *buffers, int64_t time);
