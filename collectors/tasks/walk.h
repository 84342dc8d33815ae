/*
 * Runs the BPF iterator. Merely passing an idle thread costs the kernel several cache misses, so
 * where it is known which processes ran, and they are few, only those are walked.
 */
#pragma once

#include "base/pids.h"
#include "collectors/tasks/probes.h"

/* Called in order of tid. `record` is NULL for a thread to which nothing happened. */
typedef void walk_visitor(void *context, pid_t tid, const struct task_record *record);

/* Set the first three. The rest is zeroed. */
struct walk {
    struct probes *probes;
    walk_visitor *visit;
    void *context;

    struct buffer input;
    ARRAY(struct walk_item {
        pid_t tid;
        uint32_t offset;
    }) items;
    bool reached_end; /* in the last walk of all */
    bool only_whole;  /* the kernel cannot walk one process */
};

/* Has the next walk describe this thread even if nothing happened to it. */
static inline void walk_ask_for(struct walk *walk, uint64_t tid)
{
    walk->probes->shared->signatures[tid % SIGNATURE_SLOTS] = 0;
}

/* Appends the processes that were on a CPU since the last call. False if that is not known. */
bool walk_list_active(struct walk *walk, pid_list *pids);
/* Visits the threads of these processes. False, having visited none, if it is not sure of them. */
bool walk_some(struct walk *walk, const pid_list *pids);
/* Stops early at the deadline, unless that is 0. */
bool walk_all(struct walk *walk, int64_t deadline, struct error *error);
void walk_free(struct walk *walk);
