/*
 * The process that does the stepping. It is apart from hptop, in a process group of its own and
 * under another name, so that it outlives whatever ends hptop and can leave the target unharmed.
 */
#pragma once

#include "collectors/target.h"

struct step_plan {
    const struct target *target;
    bool exact;
    double duty;   /* the share of time for which a thread may be held, up to 1 */
    int64_t burst; /* instructions */
};

/*
 * Turns a freshly forked process into the helper, which writes to `socket` as stream.h says.
 * `command` is its child, or 0. It stands in for that: it passes SIGTERM on, and exits as it does.
 */
_Noreturn void helper_run(const struct step_plan *plan, int socket, pid_t command);

/* Fails, with the remedy, if ptrace is denied for every process of a running target. */
bool helper_check_access(const struct target *target, struct error *error);
