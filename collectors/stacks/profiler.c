#include "config.h"

#include "collectors/stacks/profiler.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "collectors/stacks/weights.h"

/* Events come in bursts, where samples of time come evenly. */
#define CPU_STACK (32 * KIB)
#define CPU_BUFFER (4 * MIB)
#define EVENT_STACK (16 * KIB)
#define EVENT_BUFFER (32 * MIB)
#define ALL_BUFFERS (256 * MIB)

struct profiler {
    const struct weight *weight;
    struct weigher weigher;
    int64_t started, drained;
};

static const struct weight *find_weight(const char *name, struct error *error)
{
    static const char *const names[] = { "cpu", "offcpu", "mem", "heap", "block", NULL };
    static const struct weight *const weights[] = {
        &cpu_weight, &offcpu_weight,
#ifdef HAVE_TRACEFS
        &mem_weight, &heap_weight,   &block_weight,
#endif
    };
    int index = 0;

    if (name && strchr(name, ':'))
        return &hits_weight;
    if (name && !parse_choice(name, names, "weight", &index, error))
        return NULL;
    if (index < (int)COUNT_OF(weights))
        return weights[index];
    fail(error, "--weight %s needs libtracefs, which this hptop was built without", name);
    return NULL;
}

static void fill_in_sizes(struct profile_request *request, bool timed)
{
    long cpus = MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);

    if (!request->stack_size)
        request->stack_size = timed ? CPU_STACK : EVENT_STACK;
    if (request->buffer)
        return;
    request->buffer = timed ? CPU_BUFFER : EVENT_BUFFER;
    while (request->buffer > MIB && request->buffer * cpus > ALL_BUFFERS)
        request->buffer /= 2;
}

struct profiler *profiler_open(const struct target *target, const struct profile_request *request,
                               struct error *error)
{
    const struct weight *weight = find_weight(request->weight, error);

    if (!weight)
        return NULL;

    struct profiler *profiler = NEW(struct profiler);
    struct weigher *weigher = &profiler->weigher;

    profiler->weight = weight;
    weigher->request = *request;
    weigher->target = target;
    weigher->profile.weight_name = weight->name;
    weigher->profile.unit = weight->unit;
    fill_in_sizes(&weigher->request, weight == &cpu_weight);
    if ((!request->frequency || weight == &cpu_weight ||
         fail_usage(error, "--frequency is for --weight cpu; other weights count every event")) &&
        tracker_open(&weigher->tracker, target->host, target->layout, &weigher->profile,
                     request->symfs, error) &&
        (weigher->rings = perf_rings_create(weigher->request.buffer, error)) &&
        weight->open(weigher, error))
        return profiler;
    profiler_close(profiler);
    return NULL;
}

void profiler_close(struct profiler *profiler)
{
    if (!profiler)
        return;

    struct weigher *weigher = &profiler->weigher;
    perf_rings_free(weigher->rings);
    tracing_close(weigher->tracing);
    tracker_close(&weigher->tracker);
    target_free(&weigher->machine);
    map_free(&weigher->remembered);
    profile_free(&weigher->profile);
    free(profiler);
}

static void take_record(void *context, const struct perf_record *record)
{
    struct profiler *profiler = context;
    uint32_t type = record->header->type;

    if (type == PERF_RECORD_SAMPLE || type == PERF_RECORD_SWITCH ||
        type == PERF_RECORD_SWITCH_CPU_WIDE)
        profiler->weight->take(&profiler->weigher, record);
    else
        tracker_follow(&profiler->weigher.tracker, record->header, record->time);
}

/* Processes are read after the events start, so that no mapping can fall in between. */
void profiler_start(struct profiler *profiler)
{
    struct weigher *weigher = &profiler->weigher;
    pid_list processes = { 0 };

    perf_rings_enable(weigher->rings);
    profiler->started = profiler->drained = clock_read(CLOCK_MONOTONIC);
    weigher->profile.start = clock_read(CLOCK_REALTIME);
    /* Most of a whole machine's processes never run, so those are read when they do. */
    if (weigher->target->kind != TARGET_MACHINE)
        target_list_processes(weigher->target, &processes);
    ARRAY_EACH(pid, &processes)
        tracker_process(&weigher->tracker, *pid, *pid);
    ARRAY_FREE(&processes);
    if (profiler->weight->start)
        profiler->weight->start(weigher, profiler->started);
}

int profiler_descriptor(const struct profiler *profiler)
{
    return perf_rings_descriptor(profiler->weigher.rings);
}

void profiler_drain(struct profiler *profiler)
{
    profiler->drained = clock_read(CLOCK_MONOTONIC);
    perf_rings_drain(profiler->weigher.rings, profiler->drained, take_record, profiler);
    tracker_prune(&profiler->weigher.tracker, profiler->drained);
    profiler->weigher.profile.duration = profiler->drained - profiler->started;
}

void profiler_stop(struct profiler *profiler)
{
    perf_rings_disable(profiler->weigher.rings);
    profiler_drain(profiler);
}

const struct profile *profiler_counts(const struct profiler *profiler)
{
    return &profiler->weigher.profile;
}

struct profile *profiler_result(struct profiler *profiler, progress_report *report)
{
    struct weigher *weigher = &profiler->weigher;

    if (profiler->weight->settle)
        profiler->weight->settle(weigher, profiler->drained);
    weigher->profile.lost = (int64_t)perf_rings_lost(weigher->rings);
    code_name_locations(&weigher->tracker.code, report);
    return &weigher->profile;
}
