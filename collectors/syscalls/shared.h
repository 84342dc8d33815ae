/* What the BPF program of `trace` and hptop both have to know. */
#pragma once

#include <linux/types.h>

enum {
    KERNEL_CALLS_PER_ABI = 1024,
    KERNEL_SLOTS = 2 * KERNEL_CALLS_PER_ABI,
    KERNEL_ARGUMENTS = 6,
    KERNEL_COMM = 16,
    KERNEL_STEP_BITS = 3,
    KERNEL_BUCKETS = 360, /* up to 39 hours; the last one also takes what is longer */
    KERNEL_TEXT = 4096,
    KERNEL_MOST_THREADS = 65536,
    KERNEL_MOST_ROWS = 65536,
};

/* The v1 controllers in the order of enum controller, and then the v2 tree. */
enum { TREE_UNIFIED = 7, TREE_COUNT };

enum kernel_scope { SCOPE_MACHINE, SCOPE_CGROUP, SCOPE_TASKS };

/* The bits of a slot's plan. The two lowest bytes have a bit for each argument. */
enum {
    PLAN_STRINGS_SHIFT = 0,
    PLAN_FILES_SHIFT = 8,
    PLAN_SELECTED = 1 << 16,
    PLAN_EXECS = 1 << 17,
    PLAN_CLOSES = 1 << 18, /* its file has to be named on the way in */
};

struct kernel_settings {
    __u64 cgroups[TREE_COUNT]; /* the cgroup's inode number in each tree that has it, or 0 */
    __u64 shortest;
    __u32 scope, pid_namespace, lines;
    __s32 self, waiting;
    __u32 plans[KERNEL_SLOTS];
};

/* The values of the map `wishes`, whose keys are pids and tids. */
enum { WISH_PROCESS = 1, WISH_THREAD = 2, WISH_LEFT_OUT = 4 };

/* The keys of the map `state`. */
enum { STATE_RUNNING, STATE_LOST_CALLS, STATE_LOST_LINES, STATE_COUNT };

struct kernel_who {
    __s32 pid, tid;
    char comm[KERNEL_COMM];
};

struct kernel_call {
    __u64 entered; /* 0 outside a call */
    __u64 arguments[KERNEL_ARGUMENTS];
    __u32 slot, padding;
};

/* A value of the map `threads`. */
struct kernel_thread {
    struct kernel_who who;
    struct kernel_call call;
    __u64 serial;
    __u64 used[KERNEL_SLOTS / 64]; /* the slots that it has rows for */
    __u8 left_out, waiting, passes_on;
};

/* The map `rows`. */
struct kernel_row_key {
    __u64 serial;
    __u32 tid, slot;
};

struct kernel_row {
    struct kernel_who who;
    __u64 calls, errors, total, least, most, squares_low, squares_high;
    __u32 buckets[KERNEL_BUCKETS];
};

/* The records of the ring. A call's texts come before it. */
enum record_type { RECORD_CALL, RECORD_STRING, RECORD_FILE, RECORD_EXIT };

struct record_head {
    __u32 type, argument;
    __u64 time; /* for a text, when its call was entered */
    struct kernel_who who;
};

struct record_call {
    struct record_head head;
    struct kernel_call call;
    __s64 result;
};

/* A file's text is the components of its path from the last to the first, each ended by a NUL. */
struct record_text {
    struct record_head head;
    __u64 magic, inode;
    __u32 whole, length;
    char text[];
};

struct record_exit {
    struct record_head head;
    struct kernel_thread thread;
};
