/*
 * How long a measurement lasts: until its command exits, its time is up, its processes are gone, or
 * a signal such as SIGINT, SIGTERM or SIGHUP arrives. Those only end run_wait(), so clean-up always
 * happens.
 */
#pragma once

#include <poll.h>

#include "base/quantity.h"
#include "cli/options.h"

struct run {
    struct options *options;
    pid_t command; /* 0 if there is none, or once it has been waited for */
    int signals, gate;
    ARRAY(int) watched;        /* pidfds of the -p processes that still live */
    int64_t started, deadline; /* on CLOCK_MONOTONIC */
    bool over, interrupted;
    /* If this is set, SIGUSR1 goes here instead of ending the run. */
    void (*on_user_signal)(void *context, pid_t sender);
    void *context;
};

/*
 * Forks the command, if there is one, and holds it just before its exec, so that counters and
 * tracers can be attached. Call run_finish() whether or not this succeeds.
 */
bool run_prepare(struct run *run, struct options *options, struct error *error);

/*
 * Runs in the command's process before it is held. It may fork: the process that returns becomes
 * the command, and the other closes `gate` and stands in for it.
 */
typedef void run_hook(void *context, int gate);
bool run_prepare_with(struct run *run, struct options *options, run_hook *hook, void *context,
                      struct error *error);

/* Also ends the run once every process of -p has exited. */
void run_watch_pids(struct run *run);
/* Lets the command exec and starts the clock of -t. If exec fails, the exit status is 126 or 127.
 */
bool run_start(struct run *run, struct error *error);

/*
 * Waits as poll(2) does, at most until `until` on CLOCK_MONOTONIC. False once the run is over; the
 * caller then drains what is left.
 */
bool run_wait(struct run *run, struct pollfd *descriptors, size_t count, int64_t until);

/* Ends a command that still runs. One that exited by itself leaves its status in the options. */
void run_finish(struct run *run);
