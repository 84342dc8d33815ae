#include "analysis/syscall_log.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"

/* The kernel follows no more nested returns than this. */
enum { DEEPEST_PROBES = 64 };

unsigned log_add_point(struct syscall_log *log, const char *name, bool is_probe)
{
    ARRAY_PUSH(&log->points, (struct trace_point){ .name = copy_text(name), .is_probe = is_probe });
    return (unsigned)log->points.count - 1;
}

void log_free(struct syscall_log *log)
{
    threads_free(&log->threads);
    ARRAY_EACH(point, &log->points)
        free(point->name);
    ARRAY_FREE(&log->points);
    buffer_free(&log->arguments);
    buffer_free(&log->outcome);
    buffer_free(&log->error);
}

static struct trace_line line_of(const struct traced_thread *thread, enum line_kind kind,
                                 const char *name, int64_t time)
{
    return (struct trace_line){ .kind = kind,
                                .time = time,
                                .duration = value_unknown(NOT_APPLICABLE),
                                .pid = thread->pid,
                                .tid = thread->tid,
                                .comm = *thread->comm ? thread->comm : NULL,
                                .name = name };
}

/* Negative if lost events may hide a return and another entry in between. */
static int64_t duration_of(const struct syscall_log *log, int64_t entered, int64_t time)
{
    return entered < log->last_gap || time < entered ? -1 : time - entered;
}

static bool deserves_line(const struct syscall_log *log, int64_t duration)
{
    return log->print && MAX(duration, 0) >= log->shortest;
}

static struct value duration_value(int64_t duration)
{
    return duration < 0 ? value_unknown(EVENTS_LOST) : value_number(clock_seconds(duration));
}

const char *log_arguments(struct syscall_log *log, struct traced_thread *thread, int64_t result)
{
    if (log->peek)
        log->peek(log->peek_context, thread, result);
    buffer_clear(&log->arguments);
    syscall_format_arguments(&log->arguments, &log->table->calls[thread->call.slot], &thread->call,
                             &thread->texts);
    call_texts_clear(&thread->texts);
    return buffer_text(&log->arguments);
}

static void print_call(struct syscall_log *log, struct traced_thread *thread, int64_t duration,
                       int64_t result)
{
    const struct syscall *syscall = &log->table->calls[thread->call.slot];
    struct trace_line line = line_of(thread, LINE_SYSCALL, syscall->name, thread->call.entered);

    if (!deserves_line(log, duration))
        return;
    buffer_clear(&log->outcome);
    syscall_format_result(&log->outcome, syscall, result);
    if (syscall_failed(result)) {
        buffer_clear(&log->error);
        syscall_format_error(&log->error, result);
        line.error = buffer_text(&log->error);
    }
    line.duration = duration_value(duration);
    line.arguments = log_arguments(log, thread, result);
    line.outcome = buffer_text(&log->outcome);
    line.result = result;
    log->print(log->print_context, &line);
}

void log_print_call(struct syscall_log *log, struct traced_thread *thread, int64_t time,
                    int64_t result)
{
    thread->in_call = false;
    print_call(log, thread, time - thread->call.entered, result);
}

void log_enter(struct traced_thread *thread, const struct call *call)
{
    thread->in_call = true;
    thread->exited = 0;
    thread->call = *call;
}

/* When another thread than the first executes a program, it returns with the first one's tid. */
static void adopt_exec(struct syscall_log *log, struct traced_thread *leader, int64_t time)
{
    for (size_t i = 0; i < log->threads.all.count; i++) {
        struct traced_thread *thread = log->threads.all.items[i];

        if (thread->pid == leader->pid && thread->in_call &&
            log->table->calls[thread->call.slot].execs) {
            thread->in_call = false;
            thread->exited = time;
            log_enter(leader, &thread->call);
            return;
        }
    }
}

void log_return(struct syscall_log *log, struct traced_thread *thread, unsigned slot, int64_t time,
                int64_t result)
{
    bool executed = log->table->calls[slot].execs && result == 0;

    if (executed && !thread->in_call && thread->exited)
        adopt_exec(log, thread, time);
    if (!thread->in_call)
        return;
    thread->in_call = false;

    /* An exec may return in another ABI, and a return from a signal handler has no number. */
    const struct syscall *syscall = &log->table->calls[thread->call.slot];
    if (slot != thread->call.slot && !(executed && syscall->execs) &&
        !strstr(syscall->name, "sigreturn"))
        return;
    if (thread->pid == log->waiting && executed)
        log->waiting = 0;
    if (thread->pid == log->waiting || !syscall->selected)
        return;

    int64_t duration = duration_of(log, thread->call.entered, time);
    tally_add(thread_tally(&log->threads, thread, thread->call.slot, false), duration,
              syscall_failed(result));
    print_call(log, thread, duration, result);
}

void log_exit(struct syscall_log *log, struct traced_thread *thread, int64_t time)
{
    const struct syscall *syscall = &log->table->calls[thread->call.slot];

    if (thread->in_call && syscall->selected && thread->pid != log->waiting &&
        thread->call.entered > log->last_gap && deserves_line(log, 0)) {
        struct trace_line line = line_of(thread, LINE_SYSCALL, syscall->name, thread->call.entered);

        line.arguments = log_arguments(log, thread, NO_RESULT);
        log->print(log->print_context, &line);
    }
    thread->in_call = false;
    thread->exited = time;
    ARRAY_FREE(&thread->frames);
}

void log_gap(struct syscall_log *log, int64_t time)
{
    log->last_gap = time;
}

void log_hit(struct syscall_log *log, struct traced_thread *thread, unsigned point, int64_t time,
             const char *fields)
{
    struct trace_point *hit = &log->points.items[point];
    struct trace_line line = line_of(thread, LINE_TRACEPOINT, hit->name, time);
    int64_t gap = MAX(time - hit->last, 0);

    if (hit->hits) {
        hit->shortest_gap = hit->hits == 1 ? gap : MIN(hit->shortest_gap, gap);
        hit->longest_gap = MAX(hit->longest_gap, gap);
    }
    hit->hits++;
    hit->last = time;
    thread->hits++;
    line.arguments = fields;
    if (log->print)
        log->print(log->print_context, &line);
}

void log_probe_enter(struct traced_thread *thread, unsigned point, int64_t time)
{
    if (thread->frames.count < DEEPEST_PROBES)
        ARRAY_PUSH(&thread->frames, (struct probe_frame){ point, time });
}

void log_probe_return(struct syscall_log *log, struct traced_thread *thread, unsigned point,
                      int64_t time, int64_t result)
{
    size_t depth = thread->frames.count;

    /* Frames that were left by longjmp(3) or an exception never return. */
    while (depth && thread->frames.items[depth - 1].probe != point)
        depth--;
    if (!depth)
        return;
    thread->frames.count = depth - 1;

    struct trace_line line = line_of(thread, LINE_PROBE, log->points.items[point].name,
                                     thread->frames.items[depth - 1].entered);
    int64_t duration = duration_of(log, line.time, time);
    tally_add(thread_tally(&log->threads, thread, CALL_SLOTS + point, false), duration, false);
    if (!deserves_line(log, duration))
        return;
    buffer_clear(&log->outcome);
    buffer_printf(&log->outcome, result == (int32_t)result ? "%" PRId64 : "%#" PRIx64, result);
    line.duration = duration_value(duration);
    line.outcome = buffer_text(&log->outcome);
    line.result = result;
    log->print(log->print_context, &line);
}
