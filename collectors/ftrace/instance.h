/*
 * A private ftrace instance: buffers and settings that no other tracer shares.
 *
 * The kernel refuses to remove an instance while a file in it is open, and hptop keeps one open.
 * So an instance with a name of hptop's that can be removed is one whose owner was killed, in
 * whichever PID namespace. Closing that file also stops the tracing and frees the buffers.
 */
#pragma once

#include "collectors/ftrace/tracefs.h"

struct instance {
    struct tracing *tracing;
    char *path; /* below the root, for tracing_read() */
    int folder, pin;
};

/* Tracing is off in it, and its clock is the boot clock. `tracing` must outlive it. */
struct instance *instance_create(struct tracing *tracing, struct error *error);
/* Close the files that were opened in `folder` first. */
void instance_remove(struct instance *instance);
/* Removes the instances of hptop processes that are gone. instance_create() does so too. */
void instances_remove_stale(struct tracing *tracing);

/* Replaces the content of a control file, such as "options/stacktrace". */
bool instance_write(struct instance *instance, const char *file, const char *text,
                    struct error *error);
/* The same for a file of an event, such as "enable", "filter" or "trigger". */
bool instance_write_event(struct instance *instance, const char *event, const char *file,
                          const char *text, struct error *error);
