/*
 * Events in, lines and tallies out. It pairs entries with returns, so each thread's events must
 * come in time order. Times are on one clock, and above 0.
 */
#pragma once

#include "analysis/syscall_threads.h"

enum line_kind { LINE_SYSCALL, LINE_TRACEPOINT, LINE_PROBE, LINE_GRAPH };

/* Its texts are raw, and last until the handler returns. */
struct trace_line {
    enum line_kind kind;
    int64_t time;
    struct value duration; /* in seconds */
    pid_t pid, tid;
    const char *comm; /* NULL if unknown */
    const char *name, *arguments;
    unsigned depth;      /* in a call graph */
    const char *outcome; /* the result for people; NULL if there was no return */
    int64_t result;
    const char *error; /* the errno's name, or NULL */
};

typedef void line_handler(void *context, const struct trace_line *line);

/* A tracepoint or a probed function. */
struct trace_point {
    char *name;
    bool is_probe;
    uint64_t hits;
    int64_t last, shortest_gap, longest_gap;
};

/* Fill in the first fields, and leave the rest zeroed. */
struct syscall_log {
    const struct syscall_table *table;
    line_handler *print; /* NULL for no lines */
    void *print_context;
    int64_t shortest; /* calls that take less get no line */
    pid_t waiting;    /* a process whose calls do not count until it has executed its command */
    /* Optional. Fills in thread->texts for thread->call, where the source has not. */
    void (*peek)(void *context, struct traced_thread *thread, int64_t result);
    void *peek_context;

    struct traced_threads threads;
    ARRAY(struct trace_point) points;
    int64_t last_gap;
    struct buffer arguments, outcome, error;
};

/* Returns the point's number. */
unsigned log_add_point(struct syscall_log *log, const char *name, bool is_probe);
void log_free(struct syscall_log *log);

void log_enter(struct traced_thread *thread, const struct call *call);
/* Counts the call that the thread is in. `slot` is what the kernel says on the way out. */
void log_return(struct syscall_log *log, struct traced_thread *thread, unsigned slot, int64_t time,
                int64_t result);
/* Only prints thread->call, for a source that does its own counting. */
void log_print_call(struct syscall_log *log, struct traced_thread *thread, int64_t time,
                    int64_t result);
/* The thread exits. A call that it never returned from gets a line, and is not counted. */
void log_exit(struct syscall_log *log, struct traced_thread *thread, int64_t time);
/* Events were lost up to this time, so calls that span it have no known duration. */
void log_gap(struct syscall_log *log, int64_t time);

void log_hit(struct syscall_log *log, struct traced_thread *thread, unsigned point, int64_t time,
             const char *fields);
void log_probe_enter(struct traced_thread *thread, unsigned point, int64_t time);
void log_probe_return(struct syscall_log *log, struct traced_thread *thread, unsigned point,
                      int64_t time, int64_t result);

/* The result of a call that has not returned. */
enum { NO_RESULT = -1 };

/* The arguments of thread->call, as text that lasts until the log is used again. */
const char *log_arguments(struct syscall_log *log, struct traced_thread *thread, int64_t result);
