#include "collectors/syscalls/observer.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "collectors/syscalls/counter.h"
#include "collectors/syscalls/peek.h"
#include "collectors/syscalls/points.h"
#include "collectors/syscalls/shared.h"
#include "config.h"

#ifdef HAVE_BPF
#define WITH_COUNTER(observer, call, otherwise) ((observer)->counter ? (call) : (otherwise))
#else
#define WITH_COUNTER(observer, call, otherwise) (otherwise)
#endif

#define NOTHING ((void)0)

struct observer {
    const struct trace_request *request;
    struct host *host;
    struct syscall_log log;
    struct call_counter *counter;
    struct points *points;
    struct opened_files opened;
    struct error why_not_bpf;
    int64_t watched, stopped;
};

static void drain_points(void *context, int64_t until)
{
    struct observer *observer = context;

    if (observer->points)
        taps_drain(points_taps(observer->points), until);
}

/* BPF sends the texts of the calls that returned. */
static void peek(void *context, struct traced_thread *thread, int64_t result)
{
    struct observer *observer = context;

    if (observer->counter && !thread->in_call)
        return;
    peek_texts(observer->host, observer->log.table, &observer->opened, thread);
    if (!observer->log.shortest && observer->log.table->calls[SYS_close].selected)
        opened_files_follow(&observer->opened, observer->log.table, thread, result);
}

static bool open_counter(struct observer *observer, struct error *error)
{
    const struct trace_request *request = observer->request;

    if (!request->target || request->bpf == BPF_AVOIDED)
        return true;
#ifdef HAVE_BPF
    observer->counter =
        counter_open(request, &observer->log, drain_points, observer, &observer->why_not_bpf);
#else
    fail(&observer->why_not_bpf, "this hptop was built without libbpf");
#endif
    *error = observer->why_not_bpf;
    return observer->counter || request->bpf != BPF_REQUIRED;
}

static bool open_points(struct observer *observer, struct error *error)
{
    const struct trace_request *request = observer->request;
    bool with_syscalls = request->target && !observer->counter;

    if (!with_syscalls && !request->point_count)
        return true;
    observer->points = points_open(request, with_syscalls, &observer->log, observer->host, error);
    return observer->points;
}

struct observer *observer_open(const struct trace_request *request, struct error *error)
{
    struct observer *observer = NEW(struct observer);

    observer->request = request;
    observer->log = (struct syscall_log){ .table = request->table,
                                          .print = request->print,
                                          .print_context = request->print_context,
                                          .shortest = request->shortest,
                                          .peek = peek,
                                          .peek_context = observer };
    if ((observer->host = host_open(error)) && open_counter(observer, error) &&
        open_points(observer, error))
        return observer;
    observer_close(observer);
    return NULL;
}

void observer_close(struct observer *observer)
{
    if (!observer)
        return;
    WITH_COUNTER(observer, counter_close(observer->counter), NOTHING);
    points_close(observer->points);
    opened_files_free(&observer->opened);
    log_free(&observer->log);
    host_close(observer->host);
    free(observer);
}

const char *observer_why_not_bpf(const struct observer *observer)
{
    return *observer->why_not_bpf.message ? observer->why_not_bpf.message : NULL;
}

void observer_start(struct observer *observer)
{
    if (observer->points)
        perf_rings_enable(taps_rings(points_taps(observer->points)));
    WITH_COUNTER(observer, counter_switch(observer->counter, true), NOTHING);
}

void observer_stop(struct observer *observer)
{
    observer->stopped = clock_read(CLOCK_MONOTONIC);
    WITH_COUNTER(observer, counter_switch(observer->counter, false), NOTHING);
    if (observer->points)
        perf_rings_disable(taps_rings(points_taps(observer->points)));
    WITH_COUNTER(observer, counter_drain(observer->counter, INT64_MAX), NOTHING);
    /* The events stop one by one, so later records may lack their other half. */
    drain_points(observer, observer->stopped);
}

void observer_descriptors(const struct observer *observer,
                          struct pollfd descriptors[OBSERVER_DESCRIPTORS])
{
    int rings =
        observer->points ? perf_rings_descriptor(taps_rings(points_taps(observer->points))) : -1;

    descriptors[0] = (struct pollfd){ .fd = rings, .events = POLLIN };
    descriptors[1] =
        (struct pollfd){ .fd = WITH_COUNTER(observer, counter_descriptor(observer->counter), -1),
                         .events = POLLIN };
}

void observer_drain(struct observer *observer)
{
    int64_t now = clock_read(CLOCK_MONOTONIC);

    WITH_COUNTER(observer, counter_drain(observer->counter, now), NOTHING);
    drain_points(observer, now);
    if (observer->points && now - observer->watched >= OBSERVER_PERIOD) {
        taps_watch(points_taps(observer->points));
        observer->watched = now;
    }
    threads_sweep(&observer->log.threads);
}

/* A thread that has no event may have been in one call all the while. */
static void find_old_calls(struct observer *observer, int64_t now)
{
    const struct target *target = observer->request->target;
    const pid_list *left_out = &observer->request->left_out;
    pid_list processes = { 0 }, threads = { 0 };

    if (target && (target->kind == TARGET_TASKS || target->kind == TARGET_CGROUP))
        target_list_processes(target, &processes);
    ARRAY_EACH(pid, &processes) {
        bool whole = target->kind == TARGET_CGROUP || pids_have(&target->pids, *pid);

        threads.count = 0;
        if (*pid != getpid() && !pids_have(left_out, *pid))
            pids_from_folder(&threads, host_open_folder(observer->host, "/proc/%d/task", *pid));
        ARRAY_EACH(tid, &threads) {
            const struct traced_thread *known = threads_find(&observer->log.threads, *tid);

            if ((whole || pids_have(&target->tids, *tid)) && !pids_have(left_out, *tid) &&
                (!known || (!known->in_call && !known->tallies.count)))
                peek_old_call(observer->host, &observer->log, *pid, *tid, now);
        }
    }
    ARRAY_FREE(&processes);
    ARRAY_FREE(&threads);
}

void observer_summarize(struct observer *observer, struct summary_style style, sheet_list *sheets)
{
    int64_t now = observer->stopped ? observer->stopped : clock_read(CLOCK_MONOTONIC);
    const struct traced_threads *threads = &observer->log.threads;

    WITH_COUNTER(observer, counter_snapshot(observer->counter, now), NOTHING);
    find_old_calls(observer, now);
    ARRAY_EACH(thread, &threads->all)
        if (!(*thread)->exited)
            peek_comm(observer->host, *thread);
    summary_add_sheets(&observer->log, style, now, sheets);
    /* No event will say when such a call ends, so it is looked for anew each time. */
    ARRAY_EACH(thread, &threads->all)
        (*thread)->in_call &= (*thread)->call.entered != 0;
}

struct trace_losses observer_losses(struct observer *observer)
{
    struct taps *taps = observer->points ? points_taps(observer->points) : NULL;

    return (struct trace_losses){
        .events = taps ? perf_rings_lost(taps_rings(taps)) : 0,
        .lines = WITH_COUNTER(observer, counter_lost(observer->counter, STATE_LOST_LINES), 0),
        .calls = WITH_COUNTER(observer, counter_lost(observer->counter, STATE_LOST_CALLS), 0),
        .caveat = taps ? taps_caveat(taps) : NULL,
    };
}
