/* Chooses the thread for the next burst: any of the target's that is running, with equal odds. */
#pragma once

#include "collectors/step/tracer.h"
#include "collectors/target.h"

/* Set `target` and `seed` in a zeroed one. A command's threads are all of this process's
 * descendants'. */
struct candidates {
    const struct target *target;
    unsigned short seed[3];
    pid_list threads;
    int64_t listed;
};

/* 0 if none is running. */
pid_t candidates_choose(struct candidates *candidates, struct tracer *tracer);
