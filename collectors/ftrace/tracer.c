#include "collectors/ftrace/tracer.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "collectors/ftrace/buffers.h"
#include "collectors/ftrace/probes.h"
#include "collectors/ftrace/subjects.h"
#include "model/format.h"

/* An event is stamped a moment before it can be read. */
#define SETTLING_TIME (200 * MICROSECOND)
#define SHORTEST_PAUSE (2 * MILLISECOND)
#define USUAL_TOTAL (64 * MIB)

struct tracer {
    struct tracer_setup setup;
    struct tracing *tracing;
    struct instance *wide, *narrow; /* `narrow` has a pid filter, and may be NULL */
    struct decoder *decoder;
    struct buffers *buffers;
    struct subjects subjects;
    unsigned features;
    int64_t horizon;
};

static bool check_namespace(const struct host *host, struct error *error)
{
    if (host->snapshots)
        return fail(error, "snapshots cannot be traced");
    return (host->own_pids && !pid_namespace()) ||
           fail(error,
                "trace events carry the pids of the host, and this is another PID namespace; "
                "run on the host, or in a container with --pid=host");
}

/* The kernel would take what it can get, and leave the machine short. */
static bool choose_size(const struct tracer *tracer, int64_t *size, struct error *error)
{
    int64_t cpus = MAX(sysconf(_SC_NPROCESSORS_ONLN), 1), buffers = cpus * (tracer->narrow ? 2 : 1);
    int64_t memory = (int64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();

    *size = tracer->setup.buffer;
    if (!*size)
        *size = CLAMP(MIN(USUAL_TOTAL, memory / 64) / cpus, MIB / 2, 8 * MIB);
    return *size * buffers <= memory / 4 ||
           fail_usage(error,
                      "%d trace buffers of %s would take over a quarter of the memory; "
                      "give a smaller --buffer",
                      (int)buffers, brief((double)*size, BYTES).text);
}

/*
 * An empty filter would let every task through, so it starts with hptop's own thread. A command is
 * put there at once instead, since adding to the filter later would keep it waiting.
 */
static bool create_narrow(struct tracer *tracer, struct error *error)
{
    const struct target *target = tracer->setup.target;

    if (!(tracer->setup.features & FEATURES_NARROW) || !target || target->kind == TARGET_MACHINE)
        return true;

    char *first =
        format_text("%d", target->kind == TARGET_COMMAND ? target->pids.items[0] : gettid());
    bool good = (tracer->narrow = instance_create(tracer->tracing, error)) &&
                instance_write(tracer->narrow, "options/event-fork", "1", error) &&
                instance_write(tracer->narrow, "set_event_pid", first, error);
    free(first);
    return good;
}

static bool add_buffers(struct tracer *tracer, struct instance *instance, int64_t size,
                        struct error *error)
{
    char *kibibytes = format_text("%lld", (long long)(size / KIB));
    bool good = instance_write(instance, "buffer_size_kb", kibibytes, error) ||
                fail_remedy(error, "try a smaller --buffer");
    struct error ignored;

    instance_write(instance, "buffer_percent", "25", &ignored);
    buffers_add(tracer->buffers, instance);
    free(kibibytes);
    return good;
}

static bool set_up(struct tracer *tracer, struct error *error)
{
    const struct tracer_setup *setup = &tracer->setup;
    struct event_sink sink =
        setup->target ? (struct event_sink){ subjects_take, &tracer->subjects } : setup->sink;
    bool in_cgroup = setup->target && setup->target->kind == TARGET_CGROUP;
    int64_t size;

    tracer->subjects = (struct subjects){ .target = setup->target, .sink = setup->sink };
    tracer->decoder = decoder_create(sink);

    struct record_sink records = { decoder_take, tracer->decoder };
    if (!check_namespace(setup->host, error) || !(tracer->tracing = tracing_open(error)) ||
        !(tracer->wide = instance_create(tracer->tracing, error)) ||
        !create_narrow(tracer, error) ||
        !(tracer->buffers = buffers_create(setup->host, records, sink, error)) ||
        !choose_size(tracer, &size, error) || !add_buffers(tracer, tracer->wide, size, error) ||
        (tracer->narrow && !add_buffers(tracer, tracer->narrow, size, error)))
        return false;
    tracer->features = decoder_attach(tracer->decoder, tracer->wide,
                                      tracer->narrow ? tracer->narrow : tracer->wide,
                                      setup->features | (in_cgroup ? FEATURE_CGROUPS : 0));
    return (tracer->features & FEATURE_SWITCHES) ||
           fail(error, "the tracepoint sched:sched_switch cannot be enabled; it needs a kernel "
                       "with CONFIG_EVENT_TRACING that is not locked down");
}

struct tracer *tracer_open(const struct tracer_setup *setup, struct error *error)
{
    struct tracer *tracer = NEW(struct tracer);

    tracer->setup = *setup;
    if (set_up(tracer, error))
        return tracer;
    tracer_close(tracer);
    return NULL;
}

void tracer_close(struct tracer *tracer)
{
    if (!tracer)
        return;
    buffers_free(tracer->buffers);
    instance_remove(tracer->narrow);
    instance_remove(tracer->wide);
    decoder_free(tracer->decoder);
    subjects_free(&tracer->subjects);
    tracing_close(tracer->tracing);
    free(tracer);
}

unsigned tracer_features(const struct tracer *tracer)
{
    return tracer->features;
}

/* Adds the threads that were found in the target to the pid filter, which follows their forks. */
static bool widen_filter(struct tracer *tracer, struct error *error)
{
    pid_list *joined = &tracer->subjects.joined;
    struct buffer list = { 0 };
    int cause = 0;

    if (tracer->narrow && joined->count && tracer->setup.target->kind != TARGET_COMMAND) {
        ARRAY_EACH(tid, joined)
            buffer_printf(&list, "%d ", *tid);
        cause = tracing_write(tracer->narrow->folder, "set_event_pid", O_APPEND, list.data);
    }
    joined->count = 0;
    buffer_free(&list);
    return !cause || fail_system(error, cause, "cannot set the trace instance's pid filter");
}

static bool set_tracing(struct tracer *tracer, const char *on, struct error *error)
{
    return instance_write(tracer->wide, "tracing_on", on, error) &&
           (!tracer->narrow || instance_write(tracer->narrow, "tracing_on", on, error));
}

/* The survey comes after the start, so that no fork can fall between the two. */
bool tracer_start(struct tracer *tracer, struct error *error)
{
    struct host *host = tracer->setup.host;

    if (!set_tracing(tracer, "1", error))
        return false;
    tracer->horizon = host_now(host);
    event_send(
        tracer->setup.sink,
        &(struct event){ tracer->horizon, EVENT_START, .tid = NO_TASK, .other = getpagesize(),
                         .start = { host_wall(host), tracer->features, tracer->setup.features } });
    if (!buffers_follow_cpus(tracer->buffers, tracer->horizon, error))
        return false;
    if (tracer->setup.target)
        subjects_survey(&tracer->subjects, tracer->horizon);
    return widen_filter(tracer, error);
}

int tracer_descriptor(const struct tracer *tracer)
{
    return buffers_descriptor(tracer->buffers);
}

static bool needs_survey(const struct tracer *tracer)
{
    const struct target *target = tracer->setup.target;

    return target && (tracer->subjects.unsure ||
                      (target->kind == TARGET_CGROUP && !(tracer->features & FEATURE_CGROUPS)));
}

bool tracer_drain(struct tracer *tracer, struct error *error)
{
    enum { FEW_RECORDS = 16 };
    int64_t before = tracer->horizon;

    tracer->horizon = MAX(host_now(tracer->setup.host) - SETTLING_TIME, before);

    bool good = buffers_follow_cpus(tracer->buffers, before, error);
    size_t records = buffers_drain(tracer->buffers, tracer->horizon);
    if (needs_survey(tracer) && tracer->setup.target->kind != TARGET_MACHINE)
        subjects_survey(&tracer->subjects, tracer->horizon);
    /* Before Linux 6.1 any record wakes the reader, and waking the reader makes a record. */
    if (records < FEW_RECORDS && tracer->horizon - before < SHORTEST_PAUSE)
        nanosleep(&(struct timespec){ .tv_nsec = SHORTEST_PAUSE }, NULL);
    return widen_filter(tracer, error) && good;
}

int64_t tracer_horizon(const struct tracer *tracer)
{
    return tracer->horizon;
}

void tracer_stop(struct tracer *tracer)
{
    struct error ignored;

    tracer->horizon = host_now(tracer->setup.host);
    set_tracing(tracer, "0", &ignored);
    buffers_drain(tracer->buffers, tracer->horizon);
    buffers_finish(tracer->buffers, tracer->horizon);
    event_send(tracer->setup.sink, &(struct event){ tracer->horizon, EVENT_END, .tid = NO_TASK });
}

void tracer_mark(struct tracer *tracer, const char *text)
{
    struct error ignored;

    instance_write(tracer->wide, "trace_marker", text, &ignored);
}
