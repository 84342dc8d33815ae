/*
 * What a trace knows of each thread: its name, the calls that it is in, and a tally for each system
 * call and probed function. Memory is bounded: when there are too many rows, the least busy of the
 * threads that exited are summed into one.
 */
#pragma once

#include <sys/types.h>

#include "analysis/syscall_decode.h"
#include "base/map.h"
#include "model/event.h"
#include "model/histogram.h"

enum { MOST_TALLIES = 50000 };

struct tally {
    unsigned slot;    /* a system call's, or CALL_SLOTS plus a probe's number */
    bool provisional; /* a copy of what the kernel is still counting */
    uint64_t calls, errors;
    struct histogram times; /* lacks the calls whose duration is unknown */
    double squares;         /* the sum of the squared times */
};

struct probe_frame {
    unsigned probe;
    int64_t entered;
};

struct traced_thread {
    pid_t pid, tid;       /* both 0 for the sum of the others */
    char comm[COMM_SIZE]; /* empty if unknown */
    bool comm_sought;
    int64_t exited; /* or 0 */
    uint64_t hits;  /* of tracepoints */
    ARRAY(struct tally) tallies;

    bool in_call;
    struct call call; /* `entered` is 0 if that was before the trace */
    struct call_texts texts;
    ARRAY(struct probe_frame) frames;
};

/* Owns its threads. Zeroed is empty. */
struct traced_threads {
    ARRAY(struct traced_thread *) all;
    struct map by_tid;
    struct traced_thread *others;
    uint64_t summed; /* threads in `others` */
    size_t weight, next_sweep;
};

/* Finds or adds the thread that had this tid at `time`. It lasts until threads_sweep(). */
NEVER_NULL struct traced_thread *threads_at(struct traced_threads *threads, pid_t pid, pid_t tid,
                                            int64_t time);
/* The last thread to have this tid, or NULL. */
struct traced_thread *threads_find(const struct traced_threads *threads, pid_t tid);
void threads_sweep(struct traced_threads *threads);
void threads_drop_provisional(struct traced_threads *threads);
void threads_free(struct traced_threads *threads);

/* `comm` need not end with a NUL. */
void thread_set_comm(struct traced_thread *thread, const char *comm, size_t size);
/* Finds or adds a tally, which lasts until the thread's next one is added. */
NEVER_NULL struct tally *thread_tally(struct traced_threads *threads, struct traced_thread *thread,
                                      unsigned slot, bool provisional);
/* Calls and tracepoint hits. */
uint64_t thread_events(const struct traced_thread *thread);

/* A negative duration is unknown. */
void tally_add(struct tally *tally, int64_t duration, bool failed);
void tally_merge(struct tally *into, const struct tally *from);
/* The standard error of the mean duration, in percent of that mean. */
struct value tally_standard_error(const struct tally *tally);
