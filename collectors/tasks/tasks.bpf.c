/* The task iterator, and the programs that report execs and exits. See record.h. */
#include "collectors/bpf/kernel.h"
#include "collectors/tasks/record.h"

BPF_LICENSE;

enum {
    TASK_UNINTERRUPTIBLE = 0x2,
    TASK_REPORTED = 0x7f,
    TASK_DEAD = 0x80,
    TASK_IDLE = 0x402,
    TASK_LOCKED_OR_FROZEN = 0x9000,
    PF_WQ_WORKER = 0x20,
    PF_KTHREAD = 0x200000,
    SIGNAL_GROUP_EXIT = 0x4,
    MEMORY_COUNTERS = 4,
    DEEPEST_CGROUP = 32,
    LONGEST_NAME = 256,
};

struct bpf_iter_meta {
    struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
} RELOCATED;

struct task_struct___since_5_16 {
    struct thread_info {
        __u32 cpu;
    } RELOCATED thread_info;
} RELOCATED;

struct task_struct___before_5_16 {
    unsigned cpu;
} RELOCATED;

struct mm_struct___since_6_2 {
    struct percpu_counter {
        __s64 count;
    } RELOCATED rss_stat[MEMORY_COUNTERS];
} RELOCATED;

struct mm_struct___before_6_2 {
    struct mm_rss_stat {
        struct {
            __s64 counter;
        } count[MEMORY_COUNTERS];
    } RELOCATED rss_stat;
} RELOCATED;

struct kernfs_node___before_6_15 {
    struct kernfs_node *parent;
} RELOCATED;

const volatile struct probe_settings settings;

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct probe_shared);
} shared SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, EXIT_RING_SIZE);
} messages SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} lost_exits SEC(".maps");

struct draft {
    __u64 length; /* of the text; kept here so that the verifier need not follow it round loops */
    union {
        struct {
            struct exit_message exit;
            char names[MESSAGE_TEXT + LONGEST_NAME];
        };
        struct {
            struct exec_message exec;
            char arguments[MESSAGE_TEXT];
        };
    };
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 2); /* an exec can be preempted by an exit, but not by another exec */
    __type(key, __u32);
    __type(value, struct draft);
} drafts SEC(".maps");

static __always_inline void *element(void *map, __u32 index)
{
    return bpf_map_lookup_elem(map, &index);
}

static __always_inline __u64 mix(__u64 digest, __u64 value)
{
    digest = (digest ^ value) * 0x9e3779b97f4a7c15;
    return digest ^ digest >> 32;
}

static __noinline int id_in_namespace(const struct task_struct *task)
{
    return task_id_in(task, settings.pid_namespace);
}

static __always_inline int thread_id(const struct task_struct *task)
{
    return settings.pid_namespace ? id_in_namespace(task) : task->pid;
}

static __always_inline int process_id(const struct task_struct *task)
{
    return settings.pid_namespace ? id_in_namespace(task->group_leader) : task->tgid;
}

static __always_inline __u32 state_bits(const struct task_struct *task)
{
    __u32 state = task->__state;

    return state & TASK_LOCKED_OR_FROZEN ? TASK_UNINTERRUPTIBLE : state;
}

/* Without branches, each of which would double the verifier's work at start-up. */
static __always_inline __u8 state_letter(const struct task_struct *task)
{
    const __u64 letters = 0x505a587454445352; /* "RSDTtXZP" */
    __u32 state = state_bits(task), bits = (state | task->exit_state) & TASK_REPORTED;

    if ((state & TASK_IDLE) == TASK_IDLE)
        return 'I';
    bits |= bits >> 1;
    bits |= bits >> 2;
    bits |= bits >> 4;
    return letters >> 8 * __builtin_popcount(bits);
}

static __always_inline int processor(const struct task_struct *task)
{
    const struct task_struct___before_5_16 *old = (const void *)task;
    const struct task_struct___since_5_16 *new = (const void *)task;

    return bpf_core_field_exists(old->cpu) ? old->cpu : new->thread_info.cpu;
}

static __always_inline __u32 memory_digest(const struct mm_struct *mm)
{
    const struct mm_struct___before_6_2 *old = (const void *)mm;
    const struct mm_struct___since_6_2 *new = (const void *)mm;
    __u64 digest = mix(0, mm->total_vm);

#define MIX_COUNTERS(COUNTER) \
    mix(mix(mix(mix(digest, COUNTER(0)), COUNTER(1)), COUNTER(2)), COUNTER(3))
/* Kernels before 6.2 cannot verify a direct load from an array of atomic_long_t. */
#define OLD(index) BPF_CORE_READ(old, rss_stat.count[index].counter)
#define NEW(index) new->rss_stat[index].count
    /* Asking for the type instead would have libbpf search every module for it. */
    return bpf_core_field_exists(old->rss_stat.count) ? MIX_COUNTERS(OLD) : MIX_COUNTERS(NEW);
}

static __always_inline void describe_thread(const struct task_struct *task, int tid,
                                            struct thread_facts *facts)
{
    *facts = (struct thread_facts){
        .start = task->start_boottime + settings.boot_offset,
        .work = { task->se.sum_exec_runtime, task->utime, task->stime, task->min_flt,
                  task->maj_flt },
        .cpu_wait = task->sched_info.run_delay,
        .read_bytes = task->ioac.read_bytes,
        .write_bytes = task->ioac.write_bytes,
        .voluntary_switches = task->nvcsw,
        .forced_switches = task->nivcsw,
        .cgroups = (__u64)task->cgroups,
        .tid = tid,
        .processor = processor(task),
        .priority = task->prio - 100,
        .nice = task->static_prio - 120,
        .policy = task->policy,
        .state = state_letter(task),
        .kernel = (task->flags & PF_KTHREAD) != 0,
        .worker = (task->flags & PF_WQ_WORKER) != 0,
    };
    __builtin_memcpy(facts->comm, task->comm, sizeof facts->comm);
    /* Following a null pointer would give 0 too, but by way of a page fault. */
    if (bpf_core_field_exists(task->delays) && task->delays)
        facts->io_wait = task->delays->blkio_delay;
}

static __always_inline void describe(const struct task_struct *task, int tid,
                                     struct task_record *record)
{
    const struct signal_struct *signal = task->signal;
    const struct task_struct *leader = task->group_leader;
    const struct mm_struct *mm = task->mm;

    record->negated_tid = -tid;
    record->padding = 0;
    record->time = bpf_ktime_get_boot_ns() + settings.boot_offset;
    describe_thread(task, tid, &record->thread);
    record->process = (struct process_facts){
        .start = leader->start_boottime + settings.boot_offset,
        .departed = { signal->sum_sched_runtime, signal->utime, signal->stime, signal->min_flt,
                      signal->maj_flt },
        .children_user = signal->cutime,
        .children_system = signal->cstime,
        .cgroups = (__u64)leader->cgroups,
        .program = leader->self_exec_id,
        .pid = process_id(task),
        .ppid = process_id(leader->real_parent),
        .threads = signal->nr_threads,
        .uid = leader->real_cred->euid.val,
    };
    if (mm) {
        record->thread.has_memory = true;
        record->process.memory = memory_digest(mm);
    }
}

/* Older verifiers allow no arithmetic on a pointer, unless it has been through a map. */
static __always_inline __u64 address_of(struct probe_shared *known, const void *pointer)
{
    volatile __u64 *scratch = &known->scratch;

    *scratch = (__u64)pointer;
    return *scratch;
}

SEC("iter/task")
int list_tasks(struct bpf_iter__task *context)
{
    const struct task_struct *task = context->task;
    struct probe_shared *known = element(&shared, 0);
    struct task_record record;

    if (!task || !known)
        return 0;

    int tid = thread_id(task);
    __u32 state = state_bits(task), *slot = &known->signatures[(__u32)tid % SIGNATURE_SLOTS];
    __u64 digest = mix(mix(task->se.sum_exec_runtime, address_of(known, task->cgroups)),
                       (__u64)tid << 32 | task->prio << 16 | state);
    __u32 signature = (__u32)digest | 1;
    bool waiting = !state || (state & TASK_IDLE) == TASK_UNINTERRUPTIBLE || state == TASK_DEAD;

    if (tid <= 0)
        return 0;
    if (*slot == signature && !waiting) {
        bpf_seq_write(context->meta->seq, &tid, sizeof tid);
        return 0;
    }
    describe(task, tid, &record);
    /* When the buffer is full, the kernel offers the same task again. */
    if (bpf_seq_write(context->meta->seq, &record, sizeof record) == 0)
        *slot = signature;
    return 0;
}

/* hptop reads at each sample anyway, so it is only woken when the ring fills up. */
static __always_inline long send(void *message, __u64 size)
{
    bool filling = bpf_ringbuf_query(&messages, BPF_RB_AVAIL_DATA) > EXIT_RING_SIZE / 8;

    return bpf_ringbuf_output(&messages, message, size,
                              filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline struct message_head head(enum message_kind kind,
                                                const struct task_struct *task)
{
    return (struct message_head){ kind, task->pid, task->start_boottime + settings.boot_offset };
}

SEC("tp_btf/sched_process_exec")
int note_exec(const __u64 *arguments)
{
    const struct task_struct *task = (const void *)arguments[0];
    struct draft *draft = element(&drafts, MESSAGE_EXEC);
    __u64 size = task->mm->arg_end - task->mm->arg_start;

    /* What room is left belongs to exits, which matter more. */
    if (!draft || thread_id(task) <= 0 ||
        bpf_ringbuf_query(&messages, BPF_RB_AVAIL_DATA) > EXIT_RING_SIZE / 2)
        return 0;
    if (size > MESSAGE_TEXT)
        size = MESSAGE_TEXT;
    draft->exec.head = head(MESSAGE_EXEC, task);
    if (bpf_probe_read_user(draft->arguments, size, (const void *)task->mm->arg_start) == 0)
        send(&draft->exec, sizeof draft->exec + size);
    return 0;
}

static __always_inline const struct kernfs_node *parent_of(const struct kernfs_node *node)
{
    const struct kernfs_node___before_6_15 *old = (const void *)node;

    return bpf_core_field_exists(old->parent) ? BPF_CORE_READ(old, parent)
                                              : BPF_CORE_READ(node, __parent);
}

/* These two are global so that the verifier checks them once. The address 0 is the empty name. */
__noinline int add_name(__u64 name)
{
    struct draft *draft = element(&drafts, MESSAGE_EXIT);

    if (!draft)
        return 0;

    __u64 at = draft->length;
    long size = 0;
    if (at < MESSAGE_TEXT) {
        draft->names[at] = '\0';
        size = name ? bpf_probe_read_kernel_str(draft->names + at, LONGEST_NAME, (void *)name) : 1;
    }
    if (size > 0)
        draft->length = at + size;
    else
        draft->exit.too_deep = true;
    return 0;
}

/* Returns whether the cgroup lies outside `top`. */
__noinline int add_path(__u64 cgroup, __u64 top)
{
    const struct kernfs_node *node = BPF_CORE_READ((const struct cgroup *)cgroup, kn);
    struct draft *draft = element(&drafts, MESSAGE_EXIT);

    if (!draft)
        return 0;
#pragma nounroll
    for (int depth = 0; depth < DEEPEST_CGROUP; depth++) {
        const struct kernfs_node *parent = parent_of(node);
        bool at_top = BPF_CORE_READ(node, id) == top;

        if (at_top || !parent) {
            add_name(0);
            return !at_top;
        }
        add_name((__u64)BPF_CORE_READ(node, name));
        node = parent;
    }
    draft->exit.too_deep = true;
    return 0;
}

static __always_inline void add_slot(struct draft *draft, int slot, const struct cgroup *cgroup)
{
    draft->exit.outside |= add_path((__u64)cgroup, settings.cgroup_tops[slot]) << slot;
}

static __always_inline const struct cgroup *v1_cgroup(const struct css_set *set, int controller)
{
    const struct cgroup_subsys_state *state = 0;

    bpf_probe_read_kernel(&state, sizeof(void *), &set->subsys[0] + controller);
    return BPF_CORE_READ(state, cgroup);
}

/* The names in our own cgroup_subsys_id are the kernel's, and their numbers are the slots. */
#define ADD_V1_SLOT(draft, set, id) \
    if (settings.cgroup_tops[id] && bpf_core_enum_value_exists(enum cgroup_subsys_id, id)) \
    add_slot(draft, id, v1_cgroup(set, bpf_core_enum_value(enum cgroup_subsys_id, id)))

SEC("tp_btf/sched_process_exit")
int note_exit(const __u64 *arguments)
{
    const struct task_struct *task = (const void *)arguments[0];
    const struct signal_struct *signal = task->signal;
    const struct css_set *set = BPF_CORE_READ(task, cgroups);
    struct draft *draft = element(&drafts, MESSAGE_EXIT);
    __u64 *lost = element(&lost_exits, 0);
    int tid = thread_id(task);

    if (!draft || !lost || tid <= 0)
        return 0;
    draft->length = 0;
    draft->exit.head = head(MESSAGE_EXIT, task);
    draft->exit.kernel_pid = task->tgid;
    draft->exit.wait_status =
        signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code : task->exit_code;
    draft->exit.last = signal->live.counter == 0;
    draft->exit.too_deep = false;
    draft->exit.outside = 0;
    describe(task, tid, &draft->exit.task);
    ADD_V1_SLOT(draft, set, cpuacct_cgrp_id);
    ADD_V1_SLOT(draft, set, cpu_cgrp_id);
    ADD_V1_SLOT(draft, set, memory_cgrp_id);
    ADD_V1_SLOT(draft, set, io_cgrp_id);
    ADD_V1_SLOT(draft, set, pids_cgrp_id);
    ADD_V1_SLOT(draft, set, cpuset_cgrp_id);
    ADD_V1_SLOT(draft, set, perf_event_cgrp_id);
    if (settings.cgroup_tops[UNIFIED_SLOT])
        add_slot(draft, UNIFIED_SLOT, BPF_CORE_READ(set, dfl_cgrp));

    __u64 length = draft->length;
    if (length > sizeof draft->names || send(&draft->exit, sizeof draft->exit + length) != 0)
        __sync_fetch_and_add(lost, 1);
    return 0;
}

/* This runs at every context switch, so it leaves the shared cache line alone if it can. */
static __always_inline void mark_active(struct probe_shared *marks, const struct task_struct *task)
{
    __u32 pid = task->tgid;
    __u64 *word = &marks->active[pid / 64 % ACTIVE_WORDS], bit = 1ULL << pid % 64;

    if (pid && !(*word & bit))
        __sync_fetch_and_or(word, bit);
}

/* On a saturated machine, a newborn can wait long for its first turn. */
SEC("tp_btf/sched_wakeup_new")
int note_birth(const __u64 *arguments)
{
    struct probe_shared *marks = element(&shared, 0);

    if (marks)
        mark_active(marks, (const void *)arguments[0]);
    return 0;
}

/* Tearing down its address space is a good part of a short command's time, and follows its exit. */
SEC("tp_btf/sched_switch")
int note_switch(const __u64 *arguments)
{
    const struct task_struct *task = (const void *)arguments[1];
    struct probe_shared *marks = element(&shared, 0);

    if (marks) {
        mark_active(marks, task);
        mark_active(marks, (const void *)arguments[2]);
    }
    if (task->__state & TASK_DEAD) {
        struct last_switch_message message = { head(MESSAGE_LAST_SWITCH, task),
                                               task->se.sum_exec_runtime,
                                               task->sched_info.run_delay };

        send(&message, sizeof message);
    }
    return 0;
}
