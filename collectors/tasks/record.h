/* What the BPF programs tell hptop. Both sides include this. Times are nanoseconds. */
#pragma once

#include <linux/types.h>

enum {
    SIGNATURE_SLOTS = 1 << 18,
    ACTIVE_WORDS = (1 << 22) / 64, /* a bit for every possible pid */
    EXIT_RING_SIZE = 1 << 20,
    /* The controllers of cgroup/layout.h, for v1 hierarchies, and then the unified one. */
    CGROUP_SLOTS = 8,
    UNIFIED_SLOT = CGROUP_SLOTS - 1,
    MESSAGE_TEXT = 4096,
};

struct probe_settings {
    __u64 cgroup_tops[CGROUP_SLOTS]; /* the inode of each hierarchy's mount; 0 to leave it out */
    __s64 boot_offset;               /* of hptop's time namespace */
    __u64 pid_namespace;             /* its inode, or 0 for the first one */
};

/* Memory that hptop and the kernel both write to. */
struct probe_shared {
    __u64 scratch;
    /* By tid. Threads that share a slot are merely described every time. */
    __u32 signatures[SIGNATURE_SLOTS];
    __u64 active[ACTIVE_WORDS]; /* the processes that were on a CPU, until hptop clears them */
};

/* Work that the kernel counts by thread and by process. `user` and `system` are only a ratio. */
struct work {
    __u64 runtime, user, system, minor_faults, major_faults;
};

struct thread_facts {
    __s64 start;
    struct work work;
    __u64 cpu_wait, io_wait, read_bytes, write_bytes, voluntary_switches, forced_switches;
    __u64 cgroups; /* equal for tasks that are in the same ones */
    __s32 tid, processor, priority, nice;
    __u32 policy;
    __u8 state;          /* its letter */
    __u8 kernel, worker; /* kernel threads have longer names, and workers' names change */
    __u8 has_memory;
    char comm[16];
};

struct process_facts {
    __s64 start;
    struct work departed; /* of threads that are gone */
    __u64 children_user, children_system;
    __u64 cgroups;
    __u32 memory, program; /* digests, which change with the use of memory and at an exec */
    __s32 pid, ppid, threads;
    __u32 uid;
};

/*
 * The iterator writes each task in order of tid: just the tid in 32 bits if nothing happened to it,
 * or else this. Zeroing slot `tid % SIGNATURE_SLOTS` of the signatures asks for it regardless.
 */
struct task_record {
    __s32 negated_tid;
    __u32 padding;
    __s64 time;
    struct thread_facts thread;
    struct process_facts process;
};

enum message_kind { MESSAGE_EXEC, MESSAGE_EXIT, MESSAGE_LAST_SWITCH };

/* By its last switch a task may have lost its ids, so this is what joins its messages. */
struct message_head {
    __u32 kind, kernel_id;
    __s64 start;
};

/* Its head is that of the process. The arguments follow. */
struct exec_message {
    struct message_head head;
};

/*
 * Text follows. For each cgroup slot in use it has the names from the task's cgroup upwards, each
 * with its NUL, and then an empty name.
 */
struct exit_message {
    struct message_head head;
    __u32 kernel_pid, wait_status;
    __u32 outside;  /* a bit for each slot whose way up missed the mount */
    __u16 last;     /* no thread of the process is left */
    __u16 too_deep; /* the text is not whole */
    struct task_record task;
};

struct last_switch_message {
    struct message_head head;
    __u64 runtime, cpu_wait;
};
