/* Follows threads and their address spaces through perf's records. */
#pragma once

#include "base/pids.h"
#include "collectors/cgroup/layout.h"
#include "collectors/perf/record.h"
#include "collectors/stacks/code.h"

/* No task, stack or mapping yet. */
#define UNASSIGNED UINT32_MAX

struct tracked_process {
    pid_t pid;
    uint32_t image, jit_mapping;
    const char *name, *cgroup;
    struct process_identity identity;
    range_table regions; /* executable memory; the values are mappings, or NO_MAPPING */
    bool sampled;

    /* For the heap weight. The values are stacks, and a break of 0 is not known yet. */
    range_table grown;
    uint64_t program_break;
};

struct tracked_thread {
    pid_t pid;
    const char *name;
    uint32_t task, task_image;
    int64_t exited; /* a time, or 0 */

    /* What a weight remembers from one of the thread's events to the next. */
    uint32_t last_stack;
    int64_t blocked_since; /* or 0 */
    uint64_t arguments[3];
    bool in_call, remapped;
};

struct departure {
    pid_t tid;
    int64_t time;
};

struct tracker {
    struct profile *profile;
    struct host *host;
    const struct cgroup_layout *layout; /* NULL for a recorded file, whose pids mean nothing here */
    struct code code;
    struct map processes, threads;
    struct map build_ids; /* texts by path, as a file recorded them */
    ARRAY(struct departure) departed;
    struct membership membership;
    uint32_t images, incomplete_label;
    ARRAY(uint32_t) frames;
};

/* `symfs` may be NULL. Close it whether or not this succeeds. */
bool tracker_open(struct tracker *tracker, struct host *host, const struct cgroup_layout *layout,
                  struct profile *profile, const char *symfs, struct error *error);
void tracker_close(struct tracker *tracker);

/* These find or add. What is added from the running machine is read from /proc. */
struct tracked_process *tracker_process(struct tracker *tracker, pid_t pid, pid_t tid);
struct tracked_thread *tracker_thread(struct tracker *tracker, pid_t pid, pid_t tid);

/* Takes in a record of a mapping, name, fork, exit or throttling, and ignores any other. */
void tracker_follow(struct tracker *tracker, const struct perf_event_header *header, int64_t time);
/* Forgets the tasks that exited well before `now`. */
void tracker_prune(struct tracker *tracker, int64_t now);
/* Gives back, from their stacks, the sizes that ranges_erase() cuts from `grown`. */
range_loss tracker_release;

/* The thread's place in the profile. */
uint32_t tracker_task(struct tracker *tracker, struct tracked_process *process, pid_t tid);
