/*
 * The kernel's call graph below one function, from the function_graph tracer. Only for builds with
 * HAVE_TRACEFS.
 */
#pragma once

#include "collectors/syscalls/request.h"

struct grapher;

/* The kernel follows no more nested calls than this. */
enum { DEEPEST_GRAPH = 50 };

/* Uses the request's target, left_out, buffer and lines. It traces at once. NULL on failure. */
struct grapher *grapher_open(const struct trace_request *request, const char *function,
                             int64_t depth, struct error *error);
/* Call it many times a second. False if a new thread or CPU cannot be traced. */
bool grapher_drain(struct grapher *grapher, struct error *error);
/* Prints what is left, and returns the number of events that were lost. */
uint64_t grapher_stop(struct grapher *grapher);
void grapher_close(struct grapher *grapher);
