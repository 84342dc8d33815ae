/*
 * Entries and returns of kernel functions in, call graphs out. A graph is printed whole when its
 * outermost function returns, so those of different threads do not mix.
 */
#pragma once

#include "analysis/syscall_log.h"

struct graph_step {
    int64_t time;
    pid_t tid;
    unsigned depth;
    uint64_t function;
    bool returns;
};

/* The line has no name, pid or comm yet. */
typedef void graph_handler(void *context, struct trace_line *line, uint64_t function);

/* Fill in the first fields, and leave the rest zeroed. */
struct call_graphs {
    graph_handler *print;
    void *context;
    int64_t shortest; /* calls that take less are left out, with those below them */

    struct map unfinished; /* by tid */
};

/* Each thread's steps must come in time order. */
void graphs_add(struct call_graphs *graphs, const struct graph_step *step);
/* Prints the unfinished graphs, in which some durations are unknown, and frees all. */
void graphs_flush(struct call_graphs *graphs);
