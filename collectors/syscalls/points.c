#include "collectors/syscalls/points.h"

#include <errno.h>
#include <event-parse.h>
#include <string.h>
#include <unistd.h>

#include "base/quantity.h"
#include "collectors/ftrace/format.h"
#include "collectors/syscalls/peek.h"
#include "collectors/syscalls/probes.h"
#include "collectors/syscalls/records.h"

/* The kernel takes about 70 ms to let go of each. */
enum { MOST_POINTS = 256 };
/* With more calls selected than this, a filter costs the kernel more than it saves. */
enum { LONGEST_FILTER = 64 };

enum role { SYSCALL_ENTRY, SYSCALL_RETURN, TRACEPOINT, PROBE_ENTRY, PROBE_RETURN };

struct source {
    enum role role;
    unsigned point;
    struct tep_event *format;
    struct trace_field number, arguments, result;
};

struct points {
    const struct trace_request *request;
    struct syscall_log *log;
    struct host *host;
    struct tracing *tracing;
    struct probes probes;
    struct taps *taps;
    ARRAY(struct source) sources;
    struct target waiting; /* the command, as a target that does not wait for its exec */
    pid_t self;
    struct trace_seq fields;
};

static const char *describe(struct points *points, const struct source *source,
                            const struct perf_record *sample)
{
    struct tep_record record = { .data = (void *)sample->raw, .size = (int)sample->raw_size };
    struct trace_seq *text = &points->fields;

    trace_seq_reset(text);
    if (source->format->flags & TEP_EVENT_FL_FAILED)
        tep_record_print_fields(text, &record, source->format);
    else
        tep_print_event(points->tracing->tep, text, &record, "%s", TEP_PRINT_INFO);
    trace_seq_terminate(text);
    return text->buffer + strspn(text->buffer, " ");
}

static void take_sample(struct points *points, const struct source *source,
                        struct traced_thread *thread, const struct perf_record *sample)
{
    struct syscall_log *log = points->log;
    int64_t result = trace_field_number(source->result, sample->raw, sample->raw_size);
    bool narrow =
        sample->registers_abi == PERF_SAMPLE_REGS_ABI_32 && sizeof(long) > sizeof(int32_t);
    struct call call = {
        .slot =
            syscall_slot(trace_field_number(source->number, sample->raw, sample->raw_size), narrow),
        .entered = sample->time,
    };
    struct trace_field argument = { .offset = source->arguments.offset,
                                    .size = source->arguments.size / CALL_ARGUMENTS };

    switch (source->role) {
    case SYSCALL_ENTRY:
        for (unsigned i = 0; i < CALL_ARGUMENTS; i++, argument.offset += argument.size)
            call.arguments[i] =
                (uint64_t)trace_field_number(argument, sample->raw, sample->raw_size);
        log_enter(thread, &call);
        break;
    case SYSCALL_RETURN:
        log_return(log, thread, call.slot, sample->time, result);
        break;
    case TRACEPOINT:
        log_hit(log, thread, source->point, sample->time,
                log->print ? describe(points, source, sample) : NULL);
        break;
    case PROBE_ENTRY:
        log_probe_enter(thread, source->point, sample->time);
        break;
    case PROBE_RETURN:
        log_probe_return(log, thread, source->point, sample->time, result);
        break;
    }
}

static void take_record(void *context, int tag, const struct perf_record *record)
{
    struct points *points = context;
    const pid_list *left_out = &points->request->left_out;

    if (tag == TAG_NEWS) {
        records_take_news(points->log, record);
        return;
    }

    /* An idle CPU has tid 0, as has a task outside this PID namespace; one being reaped has -1. */
    const struct source *source = &points->sources.items[tag];
    if (record->pid == points->self || pids_have(left_out, record->pid) ||
        pids_have(left_out, record->tid) || (record->tid <= 0 && source->role != TRACEPOINT))
        return;

    bool known = record->tid > 0;
    struct traced_thread *thread = threads_at(&points->log->threads, known ? record->pid : 0,
                                              known ? record->tid : 0, record->time);
    if (!*thread->comm && !thread->comm_sought)
        peek_comm(points->host, thread);
    take_sample(points, source, thread, record);
}

/* hptop's output would otherwise feed its input. Filters know only the first namespace's ids. */
static char *without_self(const struct target *target, const char *filter)
{
    if (perf_follows_tasks(target) || pid_namespace())
        return filter ? copy_text(filter) : NULL;
    return filter ? format_text("common_pid != %d && (%s)", gettid(), filter)
                  : format_text("common_pid != %d", gettid());
}

static bool add_source(struct points *points, const char *event, struct source source,
                       const char *filter, const struct target *target, struct error *error)
{
    bool is_syscall = source.role == SYSCALL_ENTRY || source.role == SYSCALL_RETURN;

    if (!(source.format = tracing_event_format(points->tracing, event, error)))
        return false;
    source.number = trace_field_find(source.format, "id");
    source.arguments = trace_field_find(source.format, "args");
    source.result = trace_field_find(source.format, is_syscall ? "ret" : "result");
    ARRAY_PUSH(&points->sources, source);

    /*
     * Without PERF_SAMPLE_PERIOD, a tracepoint that counts nanoseconds would repeat its sample for
     * each. One register is asked for because it comes with the task's ABI.
     */
    struct perf_event_attr attr = {
        .type = PERF_TYPE_TRACEPOINT,
        .config = (uint64_t)source.format->id,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_RAW | (is_syscall ? PERF_SAMPLE_REGS_USER : PERF_SAMPLE_PERIOD),
        .sample_regs_user = is_syscall,
    };
    char *whole = without_self(target, filter);
    bool good = taps_add(points->taps, &attr, whole, target, (int)points->sources.count - 1, error);
    free(whole);
    return good;
}

/* The number of a call in either ABI lets it through; the log then tells them apart. */
static char *selection_filter(const struct syscall_table *table)
{
    struct buffer filter = { 0 };
    unsigned count = 0;

    buffer_printf(&filter, "id < 0");
    for (unsigned number = 0; number < CALLS_PER_ABI; number++) {
        const struct syscall *wide = &table->calls[syscall_slot(number, false)],
                             *narrow = &table->calls[syscall_slot(number, true)];

        if (wide->selected || narrow->selected || wide->execs || narrow->execs) {
            buffer_printf(&filter, " || id %s %u",
                          number + 1 < CALLS_PER_ABI ? "==" : ">=", number);
            count++;
        }
    }
    if (count <= LONGEST_FILTER)
        return buffer_take(&filter);
    buffer_free(&filter);
    return NULL;
}

static bool add_syscalls(struct points *points, struct error *error)
{
    const struct target *target = points->request->target;
    char *filter = selection_filter(points->request->table);

    /* So that the exec of a command is seen from its start. */
    if (target->kind == TARGET_COMMAND) {
        points->waiting = *target;
        points->waiting.kind = TARGET_TASKS;
        points->log->waiting = target->pids.items[0];
        target = &points->waiting;
    }

    bool good = add_source(points, "raw_syscalls:sys_exit",
                           (struct source){ .role = SYSCALL_RETURN }, filter, target, error) &&
                add_source(points, "raw_syscalls:sys_enter",
                           (struct source){ .role = SYSCALL_ENTRY }, filter, target, error);
    free(filter);
    return good;
}

static bool add_probe(struct points *points, const struct point_request *wanted,
                      struct error *error)
{
    const char *colon = strrchr(wanted->name, ':');
    const struct words *defined = &points->probes.defined;
    unsigned point = log_add_point(points->log, colon ? colon + 1 : wanted->name, true);

    return probes_define(&points->probes, wanted->name, error) &&
           add_source(points, defined->items[defined->count - 1],
                      (struct source){ .role = PROBE_RETURN, .point = point }, NULL, wanted->target,
                      error) &&
           add_source(points, defined->items[defined->count - 2],
                      (struct source){ .role = PROBE_ENTRY, .point = point }, NULL, wanted->target,
                      error);
}

static bool add_tracepoint(struct points *points, const struct point_request *wanted,
                           const char *name, struct error *error)
{
    struct source source = { .role = TRACEPOINT, .point = log_add_point(points->log, name, false) };

    if (add_source(points, name, source, wanted->filter, wanted->target, error))
        return true;
    if (wanted->filter && error->number == EINVAL)
        return fail_usage(error,
                          "the kernel refuses the filter '%.200s' for %s; its fields are in "
                          "the event's format file in tracefs",
                          wanted->filter, name);
    return fail_within(error, "%s", name);
}

/* What an earlier pattern named for the same target is not added again. */
static bool expand(struct points *points, size_t index, struct words *names, size_t *first,
                   struct error *error)
{
    const struct point_request *all = points->request->points;

    for (size_t i = 0; i <= index; i++) {
        *first = names->count;
        if (!all[i].is_probe && all[i].target == all[index].target &&
            (i == index || (!all[i].filter && !all[index].filter)) &&
            !tracing_glob(points->tracing, all[i].name, names, error))
            return false;
    }
    return points->log->points.count + names->count - *first <= MOST_POINTS ||
           fail_usage(error, "'%.60s' makes more than %d tracepoints; name fewer", all[index].name,
                      MOST_POINTS);
}

static bool add_point(struct points *points, size_t index, struct error *error)
{
    const struct point_request *wanted = &points->request->points[index];
    struct words names = { 0 };
    size_t next = 0;

    if (wanted->is_probe)
        return add_probe(points, wanted, error);

    bool good = expand(points, index, &names, &next, error);
    for (; good && next < names.count; next++)
        good = add_tracepoint(points, wanted, names.items[next], error);
    words_free(&names);
    return good;
}

struct points *points_open(const struct trace_request *request, bool with_syscalls,
                           struct syscall_log *log, struct host *host, struct error *error)
{
    struct points *points = NEW(struct points);
    size_t size = request->buffer ? request->buffer : DEFAULT_TRACE_BUFFER;

    *points = (struct points){ .request = request, .log = log, .host = host, .self = getpid() };
    trace_seq_init(&points->fields);

    bool good = (points->probes.tracing = points->tracing = tracing_open(error)) &&
                (points->taps = taps_create(size, take_record, points, error));
    for (size_t i = 0; good && i < request->point_count; i++)
        good = add_point(points, i, error);
    if (good && (!with_syscalls || add_syscalls(points, error)))
        return points;
    points_close(points);
    return NULL;
}

void points_close(struct points *points)
{
    if (!points)
        return;
    taps_free(points->taps);
    probes_remove(&points->probes);
    tracing_close(points->tracing);
    trace_seq_destroy(&points->fields);
    ARRAY_FREE(&points->sources);
    free(points);
}

struct taps *points_taps(const struct points *points)
{
    return points->taps;
}
