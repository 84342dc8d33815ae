#include "collectors/tasks/walk.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

enum { READ_SIZE = 32 << 10 /* the most that the kernel gives at once */ };

bool walk_list_active(struct walk *walk, pid_list *pids)
{
    __u64 *words = walk->probes->shared->active;

    if (!walk->probes->watches_switches || walk->probes->settings.pid_namespace || walk->only_whole)
        return false;
    for (size_t i = 0; i < ACTIVE_WORDS; i++) {
        if (!words[i])
            continue;
        for (uint64_t bits = __atomic_exchange_n(&words[i], 0, __ATOMIC_SEQ_CST); bits;
             bits &= bits - 1)
            ARRAY_PUSH(pids, (pid_t)(i * 64 + __builtin_ctzll(bits)));
    }
    return true;
}

/* Appends one read's worth. Returns its size, which is 0 at the end, or -1 with errno. */
static ssize_t read_more(struct walk *walk, int descriptor)
{
    ssize_t size;

    do
        size = read(descriptor, buffer_reserve(&walk->input, READ_SIZE), READ_SIZE);
    while (size < 0 && (errno == EAGAIN || errno == EINTR));
    buffer_commit(&walk->input, MAX(size, 0));
    return size;
}

/* The size of the item at an offset, and its first word; 0 if it is not all there. */
static size_t measure(const struct walk *walk, size_t offset, int32_t *word)
{
    size_t left = walk->input.length - offset;

    if (left < sizeof *word)
        return 0;
    memcpy(word, walk->input.data + offset, sizeof *word);
    return *word >= 0                           ? sizeof *word
           : left >= sizeof(struct task_record) ? sizeof(struct task_record)
                                                : 0;
}

static void deliver(const struct walk *walk, size_t offset)
{
    struct task_record record;

    memcpy(&record.negated_tid, walk->input.data + offset, sizeof record.negated_tid);
    if (record.negated_tid < 0)
        memcpy(&record, walk->input.data + offset, sizeof record);
    walk->visit(walk->context, abs(record.negated_tid), record.negated_tid < 0 ? &record : NULL);
}

bool walk_all(struct walk *walk, int64_t deadline, struct error *error)
{
    int descriptor = bpf_iter_create(bpf_link__fd(walk->probes->iterator));
    ssize_t got;
    int32_t word;

    walk->reached_end = false;
    if (descriptor < 0)
        return fail_system(error, errno, "cannot start the BPF iterator");
    buffer_clear(&walk->input);
    while ((got = read_more(walk, descriptor)) > 0) {
        size_t used = 0;

        for (size_t size; (size = measure(walk, used, &word)); used += size)
            deliver(walk, used);
        memmove(walk->input.data, walk->input.data + used, walk->input.length - used);
        buffer_truncate(&walk->input, walk->input.length - used);
        if (deadline && clock_read(CLOCK_BOOTTIME) >= deadline)
            break;
    }
    if (got < 0)
        fail_system(error, errno, "cannot read the BPF iterator");
    /* The kernel may count threads as described whose records never arrived. */
    if (got != 0)
        memset(walk->probes->shared->signatures, 0, sizeof walk->probes->shared->signatures);
    walk->reached_end = got == 0;
    close(descriptor);
    return got >= 0;
}

static int open_process(struct walk *walk, int program, pid_t pid)
{
    /* The kernel's union bpf_iter_link_info, whose headers lack this member before Linux 6.1. */
    struct {
        uint32_t tid, pid, pid_descriptor;
    } task = { .pid = pid };
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = (void *)&task,
                .iter_info_len = sizeof task);
    int link = bpf_link_create(program, 0, BPF_TRACE_ITER, &options);

    if (link < 0) {
        walk->only_whole = errno == E2BIG || errno == EINVAL;
        return -1;
    }

    int descriptor = bpf_iter_create(link);
    close(link);
    return descriptor;
}

/* The walk of one process can break off when a thread ends, which its own count gives away. */
static bool read_process(struct walk *walk, int program, pid_t pid)
{
    size_t offset = walk->input.length, first = walk->items.count;
    int descriptor = open_process(walk, program, pid);
    int32_t word, threads = 0;
    ssize_t got;

    if (descriptor < 0)
        return false;
    walk_ask_for(walk, pid);
    while ((got = read_more(walk, descriptor)) > 0)
        continue;
    close(descriptor);
    for (size_t size; (size = measure(walk, offset, &word)); offset += size) {
        ARRAY_PUSH(&walk->items, (struct walk_item){ abs(word), offset });
        if (word == -pid)
            memcpy(&threads,
                   walk->input.data + offset + offsetof(struct task_record, process.threads),
                   sizeof threads);
    }
    return got == 0 && walk->items.count - first == (size_t)threads;
}

static int compare_items(const void *a, const void *b)
{
    return COMPARE(((const struct walk_item *)a)->tid, ((const struct walk_item *)b)->tid);
}

bool walk_some(struct walk *walk, const pid_list *pids)
{
    int program = bpf_program__fd(
        bpf_object__find_program_by_name(walk->probes->loader.object, "list_tasks"));
    bool sure = true;

    buffer_clear(&walk->input);
    walk->items.count = 0;
    for (size_t i = 0; sure && i < pids->count; i++)
        sure = read_process(walk, program, pids->items[i]);
    ARRAY_SORT(&walk->items, compare_items);
    ARRAY_EACH(item, &walk->items) {
        if (sure)
            deliver(walk, item->offset);
        else
            walk_ask_for(walk, item->tid);
    }
    return sure;
}

void walk_free(struct walk *walk)
{
    buffer_free(&walk->input);
    ARRAY_FREE(&walk->items);
}
