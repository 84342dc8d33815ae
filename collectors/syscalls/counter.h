/* System calls, counted in the kernel by a BPF program. Only for builds with HAVE_BPF. */
#pragma once

#include "collectors/syscalls/request.h"

struct call_counter;

/* Called with the time of each record, before that goes to the log. */
typedef void counter_hook(void *context, int64_t time);

/* It counts nothing until counter_switch(). NULL on failure. */
struct call_counter *counter_open(const struct trace_request *request, struct syscall_log *log,
                                  counter_hook *hook, void *context, struct error *error);
void counter_close(struct call_counter *counter);
void counter_switch(struct call_counter *counter, bool on);

/* For poll(2): readable when the ring is a quarter full. */
int counter_descriptor(const struct call_counter *counter);
/* Logs what is in the ring, and stops at the first record after `until`. */
void counter_drain(struct call_counter *counter, int64_t until);
/* Copies the living threads' tallies and calls to the log, in place of the last copy. */
void counter_snapshot(struct call_counter *counter, int64_t now);

/* `which` is STATE_LOST_CALLS or STATE_LOST_LINES. */
uint64_t counter_lost(const struct call_counter *counter, unsigned which);
