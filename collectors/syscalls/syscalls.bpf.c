/* Counts and times system calls for each thread, and sends those that get a line to a ring. */
#include "collectors/bpf/kernel.h"
#include "collectors/syscalls/shared.h"

BPF_LICENSE;

struct super_block___trace {
    unsigned long s_magic;
} RELOCATED;

struct inode___trace {
    unsigned long i_ino;
} RELOCATED;

struct dentry___trace {
    struct dentry___trace *d_parent;
    struct {
        const unsigned char *name;
    } d_name;
    struct inode___trace *d_inode;
    struct super_block___trace *d_sb;
} RELOCATED;

struct vfsmount___trace {
    struct dentry___trace *mnt_root;
} RELOCATED;

struct mount___trace {
    struct mount___trace *mnt_parent;
    struct dentry___trace *mnt_mountpoint;
    struct vfsmount___trace mnt;
} RELOCATED;

struct file___trace {
    struct {
        struct vfsmount___trace *mnt;
        struct dentry___trace *dentry;
    } f_path;
} RELOCATED;

struct fdtable___trace {
    unsigned max_fds;
    struct file___trace **fd;
} RELOCATED;

struct files_struct___trace {
    struct fdtable___trace *fdt;
} RELOCATED;

struct task_struct___trace {
    struct files_struct___trace *files;
} RELOCATED;

struct linux_binprm___trace {
    const char *filename;
} RELOCATED;

/* Which of these shapes the kernel has tells the architecture. */
struct pt_regs___x86 {
    unsigned long di, si, dx, r10, r8, r9, bx, cx, bp;
} RELOCATED;

struct task_struct___x86 {
    struct {
        __u32 status;
    } thread_info;
} RELOCATED;

struct pt_regs___arm64 {
    __u64 regs[31], pstate, orig_x0;
} RELOCATED;

enum {
    X86_TS_COMPAT = 0x2,
    ARM64_PSR_MODE32 = 0x10,
    DEEPEST_CGROUP = 32,
    DEEPEST_PATH = 48,
    LONGEST_NAME = 256,
    LARGEST_ERRNO = 4095,
};

const volatile struct kernel_settings settings;

#define HASH(name, key_type, value_type, size) \
    struct { \
        __uint(type, BPF_MAP_TYPE_HASH); \
        __uint(map_flags, BPF_F_NO_PREALLOC); \
        __uint(max_entries, size); \
        __type(key, key_type); \
        __type(value, value_type); \
    } name SEC(".maps")

#define TABLE(name, map_type, value_type, size) \
    struct { \
        __uint(type, map_type); \
        __uint(max_entries, size); \
        __type(key, __u32); \
        __type(value, value_type); \
    } name SEC(".maps")

union scratch {
    struct record_text record;
    char room[sizeof(struct record_text) + KERNEL_TEXT + LONGEST_NAME];
};

union zeros {
    struct kernel_thread thread;
    struct kernel_row row;
};

/* Threads are keyed by the address of their task, which an exec does not change. */
HASH(threads, __u64, struct kernel_thread, KERNEL_MOST_THREADS);
HASH(rows, struct kernel_row_key, struct kernel_row, KERNEL_MOST_ROWS);
HASH(wishes, __s32, __u32, KERNEL_MOST_THREADS);
TABLE(state, BPF_MAP_TYPE_ARRAY, __u64, STATE_COUNT);
TABLE(zeros, BPF_MAP_TYPE_ARRAY, union zeros, 1);
TABLE(scratch, BPF_MAP_TYPE_PERCPU_ARRAY, union scratch, 1);

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

static __always_inline void *entry_of(void *map, __u32 index)
{
    return bpf_map_lookup_elem(map, &index);
}

static __always_inline bool running(void)
{
    const __u64 *flag = entry_of(&state, STATE_RUNNING);

    return flag && *flag;
}

static __always_inline void count_loss(__u32 which)
{
    __u64 *count = entry_of(&state, which);

    if (count)
        __sync_fetch_and_add(count, 1);
}

/* hptop looks into the ring many times a second, so it is woken only when that fills up. */
static __always_inline bool send(void *record, __u64 size)
{
    bool urgent = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >
                  bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) / 4;

    return !bpf_ringbuf_output(&ring, record, size,
                               urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline bool in_unified(const struct css_set *set)
{
    const struct cgroup *cgroup = set->dfl_cgrp;

    for (int i = 0; i < DEEPEST_CGROUP; i++) {
        const struct cgroup_subsys_state *parent = cgroup->self.parent;

        if (cgroup->kn->id == settings.cgroups[TREE_UNIFIED])
            return true;
        if (!parent)
            break;
        cgroup = parent->cgroup;
    }
    return false;
}

static __noinline bool in_controller(const struct css_set *set, __u32 controller, __u64 wanted)
{
    const struct cgroup_subsys_state *css = NULL;

    bpf_probe_read_kernel(&css, sizeof(void *), &set->subsys[0] + controller);
    for (int i = 0; i < DEEPEST_CGROUP && css; i++) {
        if (BPF_CORE_READ(css, cgroup, kn, id) == wanted)
            return true;
        css = BPF_CORE_READ(css, parent);
    }
    return false;
}

#define IN_CONTROLLER(set, id) \
    (settings.cgroups[id] && bpf_core_enum_value_exists(enum cgroup_subsys_id, id) && \
     in_controller(set, bpf_core_enum_value(enum cgroup_subsys_id, id), settings.cgroups[id]))

static __always_inline bool in_cgroup(const struct task_struct *task)
{
    const struct css_set *set = task->cgroups;

    return (settings.cgroups[TREE_UNIFIED] && in_unified(set)) ||
           IN_CONTROLLER(set, cpuacct_cgrp_id) || IN_CONTROLLER(set, cpu_cgrp_id) ||
           IN_CONTROLLER(set, memory_cgrp_id) || IN_CONTROLLER(set, io_cgrp_id) ||
           IN_CONTROLLER(set, pids_cgrp_id) || IN_CONTROLLER(set, cpuset_cgrp_id) ||
           IN_CONTROLLER(set, perf_event_cgrp_id);
}

/* A pid namespace of 0 is the first one. */
static __noinline int id_of(const struct task_struct *task)
{
    return settings.pid_namespace ? task_id_in(task, settings.pid_namespace) : task->pid;
}

static __always_inline __u32 wish_for(__s32 id)
{
    const __u32 *wish = bpf_map_lookup_elem(&wishes, &id);

    return wish ? *wish : 0;
}

static __always_inline struct kernel_thread *find_thread(const struct task_struct *task)
{
    return bpf_map_lookup_elem(&threads, &task);
}

/* Returns NULL for a task that is not traced. */
static __noinline struct kernel_thread *add_thread(const struct task_struct *task, bool inherited)
{
    __s32 tid = id_of(task), pid = id_of(task->group_leader);
    __u32 wish = (wish_for(pid) & ~WISH_THREAD) | (wish_for(tid) & ~WISH_PROCESS);
    const void *blank = entry_of(&zeros, 0);

    if (!blank || !tid || pid == settings.self ||
        (settings.scope == SCOPE_TASKS && !inherited && !(wish & (WISH_PROCESS | WISH_THREAD))))
        return NULL;
    bpf_map_update_elem(&threads, &task, blank, BPF_ANY);

    struct kernel_thread *thread = find_thread(task);
    if (!thread) {
        count_loss(STATE_LOST_CALLS);
        return NULL;
    }
    thread->who.pid = pid;
    thread->who.tid = tid;
    bpf_probe_read_kernel_str(thread->who.comm, KERNEL_COMM, task->comm);
    thread->serial = bpf_ktime_get_ns();
    thread->left_out = wish & WISH_LEFT_OUT;
    thread->waiting = tid == settings.waiting && !inherited;
    thread->passes_on = inherited || wish & WISH_PROCESS;
    return thread;
}

static __always_inline bool is_narrow(const struct task_struct *task, const void *registers)
{
    const struct pt_regs___x86 *x86 = registers;
    const struct pt_regs___arm64 *arm64 = registers;

    if (bpf_core_field_exists(x86->r10))
        return ((const struct task_struct___x86 *)task)->thread_info.status & X86_TS_COMPAT;
    return arm64->pstate & ARM64_PSR_MODE32;
}

static __always_inline void take_arguments(__u64 *arguments, const void *registers, bool narrow)
{
    const struct pt_regs___x86 *x86 = registers;
    const struct pt_regs___arm64 *arm64 = registers;

    if (!bpf_core_field_exists(x86->r10)) {
        bpf_probe_read_kernel(arguments, KERNEL_ARGUMENTS * sizeof *arguments, arm64->regs);
        arguments[0] = arm64->orig_x0;
        return;
    }

    const __u64 wide[] = { x86->di, x86->si, x86->dx, x86->r10, x86->r8, x86->r9 };
    const __u32 small[] = { x86->bx, x86->cx, x86->dx, x86->si, x86->di, x86->bp };
#pragma unroll
    for (int i = 0; i < KERNEL_ARGUMENTS; i++)
        arguments[i] = narrow ? small[i] : wide[i];
}

static __always_inline struct record_text *begin_text(__u32 type, __u32 argument)
{
    const struct kernel_thread *thread = find_thread(bpf_get_current_task_btf());
    struct record_text *record = entry_of(&scratch, 0);

    if (!record || !thread)
        return NULL;
    record->head = (struct record_head){ type, argument, thread->call.entered, thread->who };
    record->whole = false;
    return record;
}

/* This and the next function are global so that the verifier goes through them only once. */
__noinline int send_string(__u32 argument, __u64 address, bool in_kernel)
{
    struct record_text *record = begin_text(RECORD_STRING, argument);
    const void *string = (const void *)address;

    if (!record)
        return 0;

    long size = in_kernel ? bpf_probe_read_kernel_str(record->text, KERNEL_TEXT, string)
                          : bpf_probe_read_user_str(record->text, KERNEL_TEXT, string);
    record->whole = size < KERNEL_TEXT;
    if (size <= 0)
        return 0;
    /* The compiler would fold both bounds into one test, which older verifiers cannot follow. */
    barrier_var(size);
    return (__u64)size <= KERNEL_TEXT && send(record, sizeof *record + size);
}

static __always_inline const struct file___trace *file_of(__u32 descriptor)
{
    const struct task_struct___trace *task = (const void *)bpf_get_current_task_btf();
    const struct fdtable___trace *table = task->files->fdt;
    const struct file___trace *file = NULL;

    if (descriptor < table->max_fds)
        bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + descriptor);
    return file;
}

__noinline int send_file(__u32 argument, __u32 descriptor)
{
    const struct file___trace *file = file_of(descriptor);
    struct record_text *record = file ? begin_text(RECORD_FILE, argument) : NULL;

    if (!record)
        return 0;

    const struct dentry___trace *dentry = BPF_CORE_READ(file, f_path.dentry);
    const struct mount___trace *mount =
        (const void *)((const char *)BPF_CORE_READ(file, f_path.mnt) -
                       bpf_core_field_offset(struct mount___trace, mnt));
    /* The length goes through the map, where the verifier does not follow it round the loop. */
    volatile __u32 *length = &record->length;

    record->magic = BPF_CORE_READ(dentry, d_sb, s_magic);
    record->inode = BPF_CORE_READ(dentry, d_inode, i_ino);
    *length = 0;
    for (int i = 0; i < DEEPEST_PATH && !record->whole; i++) {
        const struct dentry___trace *parent = BPF_CORE_READ(dentry, d_parent);
        const struct mount___trace *outer = BPF_CORE_READ(mount, mnt_parent);
        __u64 used = *length;

        if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
            record->whole = outer == mount;
            dentry = BPF_CORE_READ(mount, mnt_mountpoint);
            mount = outer;
        } else if (used < KERNEL_TEXT) {
            long size = bpf_probe_read_kernel_str(record->text + used, LONGEST_NAME,
                                                  BPF_CORE_READ(dentry, d_name.name));

            if (size < 0)
                return 0;
            *length += size;
            record->whole = parent == dentry;
            dentry = parent;
        }
    }

    __u64 size = *length;
    return size <= KERNEL_TEXT + LONGEST_NAME && send(record, sizeof *record + size);
}

static __always_inline __u32 plan_of(__u32 slot)
{
    return settings.plans[slot % KERNEL_SLOTS];
}

SEC("tp_btf/sys_enter")
int on_enter(void *const *given)
{
    const void *registers = given[0];
    long number = (long)given[1];
    const struct task_struct *task = bpf_get_current_task_btf();

    if (!running() || (settings.scope == SCOPE_CGROUP && !in_cgroup(task)))
        return 0;

    struct kernel_thread *thread = find_thread(task);
    if (!thread)
        thread = add_thread(task, false);
    if (!thread || thread->left_out)
        return 0;

    bool narrow = is_narrow(task, registers);
    __u32 slot = ((__u64)number < KERNEL_CALLS_PER_ABI ? number : KERNEL_CALLS_PER_ABI - 1) +
                 (narrow ? KERNEL_CALLS_PER_ABI : 0);
    __u32 plan = plan_of(slot);
    if (!(plan & (thread->waiting ? PLAN_EXECS : PLAN_SELECTED)))
        return 0;
    thread->call.slot = slot;
    take_arguments(thread->call.arguments, registers, narrow);
    thread->call.entered = bpf_ktime_get_ns();
    if (settings.lines && plan & PLAN_CLOSES)
        send_file(0, thread->call.arguments[0]);
    return 0;
}

/* As histogram_bucket(), without an instruction that counts leading zeros. */
static __always_inline __u64 bucket_of(__u64 value)
{
    __u64 shift = 0;

#pragma unroll
    for (int step = 32; step; step /= 2)
        shift += value >> (shift + step) >= 1 << KERNEL_STEP_BITS ? step : 0;
    return (shift << KERNEL_STEP_BITS) + (value >> shift);
}

/* Global, or the verifier would follow each of the ways to a bucket to the end of the program. */
__noinline int add_time(struct kernel_row *row, __u64 time)
{
    __u64 high = time >> 32, low = (__u32)time, middle = 2 * high * low;
    __u64 square = low * low + (middle << 32), bucket = bucket_of(time);

    if (!row)
        return 0;
    row->least = row->calls && row->least < time ? row->least : time;
    row->most = row->most > time ? row->most : time;
    row->total += time;
    row->squares_low += square;
    row->squares_high +=
        high * high + (middle >> 32) + (square < low * low) + (row->squares_low < square);
    barrier_var(bucket);
    if (bucket < KERNEL_BUCKETS - 1)
        row->buckets[bucket]++;
    else
        row->buckets[KERNEL_BUCKETS - 1]++;
    row->calls++;
    return 0;
}

/* A row is only ever written by its own thread, so nothing here needs to be atomic. */
static __always_inline void count_call(struct kernel_thread *thread, __u64 time, long result)
{
    __u32 slot = thread->call.slot % KERNEL_SLOTS;
    struct kernel_row_key key = { thread->serial, thread->who.tid, slot };
    struct kernel_row *row = bpf_map_lookup_elem(&rows, &key);
    const void *blank = row ? NULL : entry_of(&zeros, 0);

    if (blank) {
        bpf_map_update_elem(&rows, &key, blank, BPF_NOEXIST);
        thread->used[slot / 64] |= 1ULL << slot % 64;
        if ((row = bpf_map_lookup_elem(&rows, &key)))
            row->who = thread->who;
    }
    if (!row) {
        count_loss(STATE_LOST_CALLS);
        return;
    }
    add_time(row, time);
    row->errors += result < 0 && result >= -LARGEST_ERRNO;
}

/* Strings are read on the way out, when the call has brought their pages in. */
static __always_inline void send_call(struct kernel_thread *thread, __u32 plan, __u64 now,
                                      long result)
{
    bpf_get_current_comm(thread->who.comm, KERNEL_COMM);
    if (!(plan & PLAN_CLOSES) && !(plan & PLAN_EXECS && result == 0)) {
#pragma unroll
        for (int i = 0; i < KERNEL_ARGUMENTS; i++) {
            if (plan >> PLAN_STRINGS_SHIFT & 1 << i)
                send_string(i, thread->call.arguments[i], false);
            else if (plan >> PLAN_FILES_SHIFT & 1 << i)
                send_file(i, thread->call.arguments[i]);
        }
    }

    struct record_call record = { { RECORD_CALL, 0, now, thread->who }, thread->call, result };
    if (!send(&record, sizeof record))
        count_loss(STATE_LOST_LINES);
}

SEC("tp_btf/sys_exit")
int on_return(void *const *given)
{
    long result = (long)given[1];
    struct kernel_thread *thread = running() ? find_thread(bpf_get_current_task_btf()) : NULL;

    if (!thread || !thread->call.entered)
        return 0;

    __u64 now = bpf_ktime_get_ns(), time = now - thread->call.entered;
    __u32 plan = plan_of(thread->call.slot);
    if (!thread->waiting && plan & PLAN_SELECTED) {
        count_call(thread, time, result);
        if (settings.lines && time >= settings.shortest)
            send_call(thread, plan, now, result);
    }
    thread->call.entered = 0;
    return 0;
}

SEC("tp_btf/sched_process_fork")
int on_fork(void *const *given)
{
    const struct task_struct *parent = given[0], *child = given[1];
    const struct kernel_thread *thread = find_thread(parent);

    if (!thread)
        thread = add_thread(parent, false);
    if (thread && thread->passes_on)
        add_thread(child, true);
    return 0;
}

/* Tells hptop to take the thread's rows out of the map. If that fails, they stay to the end. */
static __always_inline void send_exit(struct kernel_thread *thread)
{
    struct record_exit *record = bpf_ringbuf_reserve(&ring, sizeof *record, 0);

    if (!record)
        return;
    record->head = (struct record_head){ RECORD_EXIT, 0, bpf_ktime_get_ns(), thread->who };
    bpf_probe_read_kernel(&record->thread, sizeof record->thread, thread);
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

SEC("tp_btf/sched_process_exec")
int on_exec(void *const *given)
{
    const struct task_struct *task = given[0];
    int old_tid = (int)(long)given[1];
    const struct linux_binprm___trace *program = given[2];
    struct kernel_thread *thread = find_thread(task);

    if (!thread)
        return 0;
    if (old_tid != task->pid) {
        /* It has taken the first thread's tid, and goes on as that one. */
        __u64 entered = thread->call.entered;

        thread->call.entered = 0;
        send_exit(thread);
        thread->call.entered = entered;
        thread->who.tid = thread->who.pid;
    }
    thread->waiting = false;
    bpf_get_current_comm(thread->who.comm, KERNEL_COMM);
    if (settings.lines && thread->call.entered)
        send_string(plan_of(thread->call.slot) >> PLAN_STRINGS_SHIFT & 1 ? 0 : 1,
                    (__u64)BPF_CORE_READ(program, filename), true);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(void *const *given)
{
    const struct task_struct *task = given[0];
    struct kernel_thread *thread = find_thread(task);

    if (!thread)
        return 0;
    bpf_get_current_comm(thread->who.comm, KERNEL_COMM);
    if (thread->waiting || !running())
        thread->call.entered = 0;
    send_exit(thread);
    bpf_map_delete_elem(&threads, &task);
    return 0;
}
