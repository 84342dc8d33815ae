/* What the screen asks of whoever runs it. Replay leaves the live ones NULL. */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "base/quantity.h"
#include "model/focus.h"
#include "model/sheet.h"
#include "ui/settings.h"

/* A selected row, in terms that outlast the frame. */
struct pick {
    enum entity entity;
    struct key key, process; /* `process` is a task's own, or its process's: pid and start time */
    char *cgroup;            /* the path, of a cgroup's row */
    char *name;              /* for titles */
};

enum inspection_kind {
    INSPECT_SYSCALLS,
    INSPECT_WAITS,
    INSPECT_PROFILE,
    INSPECT_FILES,
    INSPECT_MEMORY,
    INSPECTION_KINDS,
};

/* Work on a selected row, done by a thread of its own. */
struct inspection;

/* An inspection's latest result. Zeroed is empty. */
struct insight {
    sheet_list sheets;
    void *payload; /* what sheets cannot hold, such as a profile */
    void (*free_payload)(void *payload);
};

static inline void insight_free(struct insight *insight)
{
    sheets_free(&insight->sheets);
    if (insight->payload)
        insight->free_payload(insight->payload);
    *insight = (struct insight){ 0 };
}

struct services {
    void *context;

    /* As poll(2), until a time on CLOCK_MONOTONIC or NEVER. False when hptop is told to end. */
    bool (*wait)(void *context, struct pollfd *descriptors, size_t count, int64_t until);
    bool (*save_settings)(const struct settings *settings, struct error *error);

    /* Takes over `focus`. */
    void (*focus)(void *context, struct focus *focus);
    void (*mark)(void *context, int64_t wall, const char *text);
    /* Only with --record. False once that has failed. */
    bool (*check_recording)(void *context, struct error *error);
    /* Whether any perf event of a list can be counted. */
    bool (*check_events)(const char *list, struct error *error);
    bool (*signal)(const struct pick *task, int number, struct error *error);
    bool (*renice)(const struct pick *task, int nice, struct error *error);

    /* None of these waits for the work. wait() returns whenever there is something new to take. */
    struct inspection *(*inspect)(void *context, enum inspection_kind kind, const struct pick *pick,
                                  struct error *error);
    /* Replaces `insight` if there is a newer one. A failure arrives as a note in it. */
    bool (*take_insight)(struct inspection *inspection, struct insight *insight);
    void (*end_inspection)(struct inspection *inspection);
};
