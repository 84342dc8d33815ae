/* The weights that count time or hits. */
#include "collectors/stacks/weights.h"

#include <errno.h>

#include "base/scan.h"

/* A prime, so that sampling does not fall into step with a timer. */
enum { DEFAULT_FREQUENCY = 499 };

bool weigher_add_stacks(struct weigher *weigher, struct perf_event_attr attr, const char *filter,
                        struct error *error)
{
    attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_PERIOD;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
    if (!weigher->request.frame_pointers && UNWIND_SAMPLED != 0) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr.sample_regs_user = UNWIND_SAMPLED;
        attr.sample_stack_user = weigher->request.stack_size;
        attr.exclude_callchain_user = 1;
    }
    return perf_rings_add(weigher->rings, &attr, filter, weigher->target, error) >= 0;
}

bool weigher_tracepoint(struct weigher *weigher, const char *name, struct perf_event_attr *attr,
                        struct error *error)
{
    if (!weigher->tracing && !(weigher->tracing = tracing_open(error)))
        return false;

    int id = tracing_event_id(weigher->tracing, name, error);
    *attr = (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT,
                                      .config = id,
                                      .sample_period = 1,
                                      .sample_type = PERF_SAMPLE_RAW };
    return id >= 0;
}

static bool add_with_or_without_kernel(struct weigher *weigher, struct perf_event_attr attr,
                                       struct error *error)
{
    if (weigher_add_stacks(weigher, attr, NULL, error))
        return true;
    attr.exclude_kernel = attr.exclude_callchain_kernel = attr.exclude_hv = 1;
    if ((error->number != EACCES && error->number != EPERM) ||
        !weigher_add_stacks(weigher, attr, NULL, error))
        return false;
    profile_note(&weigher->profile, "time in the kernel is left out; it needs CAP_PERFMON, or "
                                    "kernel.perf_event_paranoid at 1");
    return true;
}

static bool open_cpu(struct weigher *weigher, struct error *error)
{
    int64_t frequency = weigher->request.frequency, highest;

    if (!host_read_number(weigher->target->host, &highest,
                          "/proc/sys/kernel/perf_event_max_sample_rate"))
        highest = INT64_MAX;
    if (frequency > highest)
        return fail_usage(error,
                          "--frequency: kernel.perf_event_max_sample_rate allows at most %lld",
                          (long long)highest);
    if (!frequency)
        frequency = CLAMP(highest, 1, DEFAULT_FREQUENCY);
    weigher->profile.period = SECOND / frequency;

    struct perf_event_attr cycles = { .type = PERF_TYPE_HARDWARE,
                                      .config = PERF_COUNT_HW_CPU_CYCLES,
                                      .sample_freq = frequency,
                                      .freq = 1 };
    struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE,
                                     .config = PERF_COUNT_SW_CPU_CLOCK,
                                     .sample_period = weigher->profile.period,
                                     .exclude_idle = 1 };
    weigher->counts_cycles = add_with_or_without_kernel(weigher, cycles, error);
    return weigher->counts_cycles || add_with_or_without_kernel(weigher, clock, error);
}

static void take_cpu(struct weigher *weigher, const struct perf_record *record)
{
    int64_t period = weigher->profile.period;

    if (record->tid)
        walk_count(&weigher->tracker, weigher_stack(weigher, record),
                   weigher->counts_cycles ? time_of_cycles(record->period, period) : period);
}

const struct weight cpu_weight = {
    .name = "cpu", .unit = PROFILE_NANOSECONDS, .open = open_cpu, .take = take_cpu
};

static bool open_offcpu(struct weigher *weigher, struct error *error)
{
    struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
                                    .sample_period = 1,
                                    .context_switch = 1 };

    return weigher_add_stacks(weigher, attr, NULL, error);
}

/* A thread that sleeps already gives no stack until it next blocks, but its time must not vanish.
 */
static void start_offcpu(struct weigher *weigher, int64_t now)
{
    pid_list threads = { 0 };

    if (weigher->target->kind == TARGET_TASKS || weigher->target->kind == TARGET_CGROUP)
        target_list_threads(weigher->target, &threads);
    ARRAY_EACH(tid, &threads) {
        const char *status = host_read(weigher->target->host, "/proc/%d/status", *tid);
        const char *state = status ? scan_find(status, "State") : NULL;
        int64_t pid;

        if (!state || (*state != 'S' && *state != 'D') || !scan_keyed(status, "Tgid", &pid))
            continue;

        struct tracked_thread *thread = tracker_thread(&weigher->tracker, (pid_t)pid, *tid);
        thread->last_stack =
            walk_label(&weigher->tracker, (pid_t)pid, *tid, "[blocked from the start]");
        thread->blocked_since = now;
        walk_count(&weigher->tracker, thread->last_stack, 0);
    }
    ARRAY_FREE(&threads);
}

static void credit_blocked(struct weigher *weigher, struct tracked_thread *thread, int64_t now)
{
    if (!thread->blocked_since || now <= thread->blocked_since)
        return;
    profile_weigh(&weigher->profile, thread->last_stack, 0, now - thread->blocked_since);
    thread->blocked_since = now;
}

/* The kernel gives the stack first, and then says whether the thread blocked or was preempted. */
static void take_offcpu(struct weigher *weigher, const struct perf_record *record)
{
    if (record->tid <= 0 || record->pid <= 0)
        return;

    struct tracked_thread *thread = tracker_thread(&weigher->tracker, record->pid, record->tid);
    uint16_t misc = record->header->misc;

    if (thread->exited)
        return;
    if (record->header->type == PERF_RECORD_SAMPLE) {
        thread->last_stack = weigher_stack(weigher, record);
        thread->blocked_since = 0;
    } else if (!(misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        credit_blocked(weigher, thread, record->time);
        thread->last_stack = UNASSIGNED;
        thread->blocked_since = 0;
    } else if (!(misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) && thread->last_stack != UNASSIGNED) {
        walk_count(&weigher->tracker, thread->last_stack, 0);
        thread->blocked_since = record->time;
    }
}

static void settle_offcpu(struct weigher *weigher, int64_t now)
{
    MAP_EACH(thread, &weigher->tracker.threads)
        credit_blocked(weigher, thread->pointer, now);
}

const struct weight offcpu_weight = { .name = "offcpu",
                                      .unit = PROFILE_NANOSECONDS,
                                      .open = open_offcpu,
                                      .take = take_offcpu,
                                      .start = start_offcpu,
                                      .settle = settle_offcpu };

static bool open_hits(struct weigher *weigher, struct error *error)
{
    struct words names = { 0 };
    struct perf_event_attr attr;
    bool good = (weigher->tracing = tracing_open(error)) &&
                tracing_glob(weigher->tracing, weigher->request.weight, &names, error) &&
                (names.count == 1 ||
                 fail_usage(error, "--weight: '%.60s' matches %zu tracepoints; name one",
                            weigher->request.weight, names.count)) &&
                weigher_tracepoint(weigher, names.items[0], &attr, error);

    if (good) {
        attr.sample_type = 0;
        weigher->profile.weight_name = profile_text(&weigher->profile, names.items[0]);
        weigher->profile.period = 1;
    }
    words_free(&names);
    return good && weigher_add_stacks(weigher, attr, NULL, error);
}

static void take_hit(struct weigher *weigher, const struct perf_record *record)
{
    walk_count(&weigher->tracker, weigher_stack(weigher, record), 1);
}

const struct weight hits_weight = {
    .name = "hits", .unit = PROFILE_COUNT, .open = open_hits, .take = take_hit
};
