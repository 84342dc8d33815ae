#include "collectors/syscalls/counter.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bitmap.h"
#include "base/quantity.h"
#include "collectors/bpf/loader.h"
#include "collectors/syscalls/peek.h"
#include "collectors/syscalls/records.h"

/* Without lines, the ring holds only exits. */
#define SUMMARY_RING MIB
#define LARGEST_DEFAULT_RING (64 * MIB)
#define LARGEST_RING GIB

_Static_assert((int)TREE_UNIFIED == CONTROLLER_COUNT, "each controller has a tree");

static const unsigned char image[] = {
#include "collectors/syscalls/syscalls.bpf.inc"
};

struct call_counter {
    struct loader loader;
    struct ring_buffer *ring;
    int rows, threads, state;
    struct syscall_log *log;
    counter_hook *hook;
    void *context;
    int64_t until;
};

static unsigned plan_of(const struct syscall *syscall)
{
    unsigned plan = (syscall->selected ? PLAN_SELECTED : 0) | (syscall->execs ? PLAN_EXECS : 0) |
                    (strcmp(syscall->name, "close") == 0 ? PLAN_CLOSES : 0);

    for (unsigned i = 0; i < CALL_ARGUMENTS; i++) {
        enum referent referent = syscall_referent(syscall, i);

        if (referent != REFERS_TO_NOTHING)
            plan |=
                1U << (i + (referent == REFERS_TO_FILE ? PLAN_FILES_SHIFT : PLAN_STRINGS_SHIFT));
    }
    return plan;
}

/* A task belongs to the cgroup if it is at or below that path in any hierarchy. */
static bool find_cgroup(const struct target *target, struct kernel_settings *settings,
                        struct error *error)
{
    bool found = false;

    ARRAY_EACH(tree, &target->layout->hierarchies) {
        int folder =
            host_open_path(target->host, O_PATH | O_DIRECTORY, "%s%s", tree->point, target->cgroup);
        struct stat status;

        if (folder >= 0 && fstat(folder, &status) == 0) {
            settings->cgroups[tree->unified ? TREE_UNIFIED : __builtin_ctz(tree->controllers)] =
                status.st_ino;
            found = true;
        }
        if (folder >= 0)
            close(folder);
    }
    return found || fail(error, "the cgroup %s is gone", target->cgroup);
}

static bool settle(const struct trace_request *request, struct kernel_settings *settings,
                   struct error *error)
{
    const struct target *target = request->target;

    settings->scope = target->kind == TARGET_MACHINE  ? SCOPE_MACHINE
                      : target->kind == TARGET_CGROUP ? SCOPE_CGROUP
                                                      : SCOPE_TASKS;
    settings->pid_namespace = pid_namespace();
    settings->lines = request->print != NULL;
    settings->shortest = (uint64_t)request->shortest;
    settings->self = getpid();
    settings->waiting = target->kind == TARGET_COMMAND ? target->pids.items[0] : 0;
    for (unsigned slot = 0; slot < CALL_SLOTS; slot++)
        settings->plans[slot] = plan_of(&request->table->calls[slot]);
    return target->kind != TARGET_CGROUP || find_cgroup(target, settings, error);
}

/* All CPUs share the one ring. */
static unsigned ring_size(const struct trace_request *request)
{
    int64_t cpus = sysconf(_SC_NPROCESSORS_ONLN), size = sysconf(_SC_PAGESIZE);
    int64_t wanted = request->buffer  ? request->buffer * cpus
                     : request->print ? MIN(DEFAULT_TRACE_BUFFER * cpus, LARGEST_DEFAULT_RING)
                                      : SUMMARY_RING;

    while (size < MIN(wanted, LARGEST_RING))
        size *= 2;
    return (unsigned)size;
}

static bool wish(const struct call_counter *counter, const pid_list *ids, uint32_t flag,
                 struct error *error)
{
    int wishes = loader_map(&counter->loader, "wishes");

    ARRAY_EACH(id, ids) {
        uint32_t flags = 0;

        bpf_map_lookup_elem(wishes, id, &flags);
        flags |= flag;
        if (bpf_map_update_elem(wishes, id, &flags, BPF_ANY) != 0)
            return fail_system(error, errno, "cannot name more than %d tasks to the BPF program",
                               KERNEL_MOST_THREADS);
    }
    return true;
}

static void harvest(struct call_counter *counter, const struct record_exit *exit)
{
    const struct kernel_thread *dead = &exit->thread;
    struct traced_thread *thread = threads_find(&counter->log->threads, exit->head.who.tid);
    struct kernel_row row;

    for (size_t slot = 0;
         (slot = bitmap_next((const uint64_t *)dead->used, slot, CALL_SLOTS)) < CALL_SLOTS;
         slot++) {
        struct kernel_row_key key = { dead->serial, (uint32_t)dead->who.tid, (uint32_t)slot };

        if (bpf_map_lookup_elem(counter->rows, &key, &row) == 0 &&
            bpf_map_delete_elem(counter->rows, &key) == 0)
            records_take_row(counter->log, thread, slot, &row, false);
    }
}

static int take_record(void *context, void *data, size_t size)
{
    struct call_counter *counter = context;
    int64_t time = (int64_t)((const struct record_head *)data)->time;

    counter->hook(counter->context, MIN(time, counter->until));

    const struct record_exit *exit = records_take_bpf(counter->log, data, size);
    if (exit)
        harvest(counter, exit);
    return time > counter->until ? -EAGAIN : 0;
}

/* Exits are watched first, so that no thread is left in the map for another to inherit. */
static bool attach(struct call_counter *counter, const struct trace_request *request,
                   struct error *error)
{
    struct loader *loader = &counter->loader;
    const struct target *target = request->target;
    bool follows = target->kind == TARGET_COMMAND || target->kind == TARGET_TASKS;

    counter->rows = loader_map(loader, "rows");
    counter->threads = loader_map(loader, "threads");
    counter->state = loader_map(loader, "state");
    counter->ring = ring_buffer__new(loader_map(loader, "ring"), take_record, counter, NULL);
    return (counter->ring || fail_system(error, errno, "cannot map the BPF ring")) &&
           wish(counter, &target->pids, WISH_PROCESS, error) &&
           wish(counter, &target->tids, WISH_THREAD, error) &&
           wish(counter, &request->left_out, WISH_LEFT_OUT, error) &&
           loader_attach(loader, "on_exit", error) && loader_attach(loader, "on_exec", error) &&
           (!follows || loader_attach(loader, "on_fork", error)) &&
           loader_attach(loader, "on_return", error) && loader_attach(loader, "on_enter", error);
}

struct call_counter *counter_open(const struct trace_request *request, struct syscall_log *log,
                                  counter_hook *hook, void *context, struct error *error)
{
    struct call_counter *counter = NEW(struct call_counter);
    struct kernel_settings *settings = NEW(struct kernel_settings);
    struct loader *loader = &counter->loader;

    *counter = (struct call_counter){ .log = log, .hook = hook, .context = context };

    bool good = settle(request, settings, error) &&
                loader_open(loader, image, sizeof image, settings, sizeof *settings, error);
    free(settings);
    if (good)
        bpf_map__set_max_entries(bpf_object__find_map_by_name(loader->object, "ring"),
                                 ring_size(request));
    if (good && loader_load(loader, error) && attach(counter, request, error))
        return counter;
    counter_close(counter);
    return NULL;
}

void counter_close(struct call_counter *counter)
{
    if (!counter)
        return;
    ring_buffer__free(counter->ring);
    loader_close(&counter->loader);
    free(counter);
}

void counter_switch(struct call_counter *counter, bool on)
{
    bpf_map_update_elem(counter->state, &(uint32_t){ STATE_RUNNING }, &(uint64_t){ on }, BPF_ANY);
    if (!on)
        loader_detach(&counter->loader);
}

int counter_descriptor(const struct call_counter *counter)
{
    return ring_buffer__epoll_fd(counter->ring);
}

void counter_drain(struct call_counter *counter, int64_t until)
{
    counter->until = until;
    ring_buffer__consume(counter->ring);
}

static void copy_rows(struct call_counter *counter, int64_t now)
{
    struct kernel_row_key key;
    struct kernel_row row;

    threads_drop_provisional(&counter->log->threads);
    for (const void *last = NULL; bpf_map_get_next_key(counter->rows, last, &key) == 0;
         last = &key) {
        if (bpf_map_lookup_elem(counter->rows, &key, &row) != 0 || !row.calls)
            continue;

        struct traced_thread *thread =
            threads_at(&counter->log->threads, row.who.pid, row.who.tid, now);
        if (!*thread->comm)
            thread_set_comm(thread, row.who.comm, sizeof row.who.comm);
        records_take_row(counter->log, thread, key.slot, &row, true);
    }
}

void counter_snapshot(struct call_counter *counter, int64_t now)
{
    struct kernel_thread thread;
    uint64_t task;
    /* The walk starts over whenever the thread that it stands on exits. */
    size_t steps = 4 * KERNEL_MOST_THREADS;

    for (const void *last = NULL;
         steps-- && bpf_map_get_next_key(counter->threads, last, &task) == 0; last = &task)
        if (bpf_map_lookup_elem(counter->threads, &task, &thread) == 0 && thread.who.tid &&
            !thread.left_out && !thread.waiting)
            records_take_call(records_thread(counter->log, &thread.who, now), &thread.call);
    copy_rows(counter, now);
}

uint64_t counter_lost(const struct call_counter *counter, unsigned which)
{
    uint64_t count = 0;

    bpf_map_lookup_elem(counter->state, &which, &count);
    return count;
}
