/*
 * The kernel's trace file system and the tracepoints that it lists. Where it is not mounted, hptop
 * makes a mount that is attached nowhere, and so ends with the process. Events are named
 * "subsystem:event". This needs no library; format.h, which describes records, does.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/words.h"

struct tracing {
    int root;
    struct buffer text;     /* what the last read returned */
    struct tep_handle *tep; /* the formats loaded so far, or NULL */
};

/* NULL with the reason and a remedy. One thread uses a handle. */
struct tracing *tracing_open(struct error *error);
void tracing_close(struct tracing *tracing);

/* Reads a path below the root. The text lasts until the next read; NULL with errno on failure. */
char *tracing_read(struct tracing *tracing, const char *format, ...) PRINTF(2, 3);
/* The same for a file of an event, such as "format". ENOENT in the error is an unknown event. */
char *tracing_read_event(struct tracing *tracing, const char *name, const char *file,
                         struct error *error);
/* Writes a control file in `folder`, with O_TRUNC or O_APPEND as `how`. Returns 0 or an errno. */
int tracing_write(int folder, const char *file, int how, const char *text);
/* "events/SUBSYSTEM/EVENT/FILE", which the caller frees; NULL if `name` cannot be an event's. */
char *tracing_event_path(const char *name, const char *file);

/*
 * Adds the events that match a pattern such as "sched:*switch", sorted, unless `names` has them.
 * That none matches is a usage error, which names the nearest event.
 */
bool tracing_glob(struct tracing *tracing, const char *pattern, struct words *names,
                  struct error *error);
/* The `config` for PERF_TYPE_TRACEPOINT, which also starts each record. -1 on failure. */
int tracing_event_id(struct tracing *tracing, const char *name, struct error *error);

/*
 * A new name for what this process makes in tracefs: "hptop", its pid, and a tag that keeps PID
 * namespaces apart, joined by `separator`. The caller frees it.
 */
char *tracing_private_name(char separator);
/* The pid in such a name, which the character `end` must follow; 0 for any other text. */
pid_t tracing_name_owner(const char *name, char separator, char end);

/* Fails with errno value `number`, and a remedy if that is a lack of privilege. */
bool tracing_fail(struct error *error, int number, const char *what);
