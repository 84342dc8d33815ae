/*
 * What every BPF program includes: the helpers, and the parts of the kernel's structures that hptop
 * reads. Only names matter here; libbpf finds the offsets in the running kernel. A structure with
 * "___" and a suffix is another shape of the same one, so a program can declare further fields of
 * its own in, say, task_struct___trace.
 */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define RELOCATED __attribute__((preserve_access_index))

/* The kernel lets only programs under a licence compatible with its own read its structures. */
#define BPF_LICENSE char LICENSE[] SEC("license") = "Dual MIT/GPL"

struct upid {
    int nr;
    struct pid_namespace *ns;
} RELOCATED;

struct pid {
    unsigned level;
    struct upid numbers[1];
} RELOCATED;

struct pid_namespace {
    struct ns_common {
        unsigned inum;
    } RELOCATED ns;
} RELOCATED;

struct mm_struct {
    unsigned long total_vm, exec_vm, start_code, end_code, arg_start, arg_end;
} RELOCATED;

struct cred {
    struct {
        unsigned val;
    } euid;
} RELOCATED;

struct signal_struct {
    int nr_threads, group_exit_code;
    unsigned flags;
    struct {
        int counter;
    } live;
    __u64 utime, stime, cutime, cstime, sum_sched_runtime;
    unsigned long min_flt, maj_flt;
} RELOCATED;

struct kernfs_node {
    struct kernfs_node *__parent;
    const char *name;
    __u64 id;
} RELOCATED;

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
} RELOCATED;

struct css_set {
    struct cgroup_subsys_state *subsys[1];
    struct cgroup *dfl_cgrp;
} RELOCATED;

enum cgroup_subsys_id {
    cpuacct_cgrp_id,
    cpu_cgrp_id,
    memory_cgrp_id,
    io_cgrp_id,
    pids_cgrp_id,
    cpuset_cgrp_id,
    perf_event_cgrp_id,
};

struct task_delay_info {
    __u64 blkio_delay;
} RELOCATED;

struct task_struct {
    unsigned __state, flags, policy;
    int pid, tgid, prio, static_prio, exit_state, exit_code;
    char comm[16];
    struct sched_entity {
        __u64 sum_exec_runtime;
    } RELOCATED se;
    struct sched_info {
        unsigned long long run_delay;
    } RELOCATED sched_info;
    struct task_io_accounting {
        __u64 read_bytes, write_bytes;
    } RELOCATED ioac;
    __u64 utime, stime, start_boottime, self_exec_id;
    unsigned long nvcsw, nivcsw, min_flt, maj_flt;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    struct mm_struct *mm;
    struct signal_struct *signal;
    const struct cred *real_cred;
    struct css_set *cgroups;
    struct task_delay_info *delays;
} RELOCATED;

/*
 * A task's id in the PID namespace that has this inode number, or 0 if it is not visible there.
 * The kernel's own `pid` and `tgid` fields are those of the first namespace.
 */
static __always_inline int task_id_in(const struct task_struct *task, unsigned namespace)
{
    enum { DEEPEST_NAMESPACE = 32 };
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    unsigned deepest = BPF_CORE_READ(pid, level);

    for (unsigned level = 0; level <= DEEPEST_NAMESPACE && level <= deepest; level++) {
        const struct upid *id = (const void *)((const char *)&pid->numbers[0] +
                                               level * bpf_core_type_size(struct upid));

        if (BPF_CORE_READ(id, ns, ns.inum) == namespace)
            return BPF_CORE_READ(id, nr);
    }
    return 0;
}
