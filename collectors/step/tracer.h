/*
 * Single-steps threads under ptrace so that they cannot tell. The trap flag is never set across a
 * system call or a signal handler's entry, and all that was changed is put back before a detach.
 */
#pragma once

#include "base/host.h"
#include "base/map.h"
#include "collectors/step/stream.h"

/* Set `host` and `exact` in a zeroed one. */
struct tracer {
    struct host *host;
    bool exact, released;
    struct map threads;
    ARRAY(struct step_event) events; /* for the caller to take */
    struct step_totals totals;
    int64_t steps_left, burst_end; /* the limits of a burst; the time is on CLOCK_MONOTONIC */
};

/* Steps a process and all that it starts, from its next exec on. Returns 0 or an errno. */
int tracer_follow(struct tracer *tracer, pid_t pid);
/* Starts a burst, which is over when the thread is no longer held. Returns 0 or an errno. */
int tracer_begin_burst(struct tracer *tracer, pid_t tid);
/* Takes what waitpid(2) said, and moves that thread on. */
void tracer_handle(struct tracer *tracer, pid_t tid, int status);

bool tracer_holds(const struct tracer *tracer, pid_t tid);
/* Lets each thread go at its next stop. */
void tracer_release(struct tracer *tracer);
/* Whether a thread would come to harm if this process ended now. */
bool tracer_is_stepping(const struct tracer *tracer);
