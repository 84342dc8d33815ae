/* Inspections: the work behind the screen's keys for one row, each on a thread of its own. */
#pragma once

#include "collectors/target.h"
#include "ui/services.h"

/*
 * Measures `target` until inspection_wait() says to stop, and publishes results on the way. It must
 * not print. If it fails, the screen shows the error. See the table in inspect.c.
 */
typedef bool inspection_work(struct inspection *inspection, struct target *target,
                             struct error *error);

/* As poll(2), until a time on CLOCK_MONOTONIC. False once the screen wants no more. */
bool inspection_wait(struct inspection *inspection, struct pollfd *descriptors, size_t count,
                     int64_t until);
/* When to repeat a look that has just ended: in a second, or later if that keeps it cheap. */
int64_t inspection_next_look(int64_t start);
/* Hands a result to the screen, and leaves `insight` empty. */
void inspection_publish(struct inspection *inspection, struct insight *insight);

/* The rest is for the screen's thread. */
struct inspections {
    int bell; /* rings at each result */
    ARRAY(struct inspection *) all;
};

struct inspection *inspections_start(struct inspections *inspections, enum inspection_kind kind,
                                     const struct pick *pick, struct error *error);
bool inspection_take(struct inspection *inspection, struct insight *insight);
/* Does not wait, since taking a tracer down is slow. */
void inspection_end(struct inspection *inspection);
/* Waits for those that were ended to clean up. */
void inspections_finish(struct inspections *inspections);
