/*
 * Reads that can hang, such as /proc/PID/cmdline while its process holds its memory lock. Other
 * threads do them, and the caller waits only for as long as they make progress.
 */
#pragma once

#include "base/host.h"
#include "base/map.h"

struct errands;

/* `result` is 0 or a negative errno. `content` is the callee's to alter, but not to keep. */
typedef void errand_done(void *context, struct key key, int result, struct buffer *content);

/* Each read returns at most `limit` bytes. */
struct errands *errands_create(const struct host *host, size_t limit);
/* Does nothing while an earlier errand with this key is outstanding. */
void errands_add(struct errands *errands, struct key key, const char *format, ...) PRINTF(3, 4);
/* Reports the finished errands, after waiting at most `patience` for the rest. */
void errands_collect(struct errands *errands, int64_t patience, errand_done *done, void *context);
/* Does not wait: threads that are stuck clean up when they return. */
void errands_free(struct errands *errands);
