#include "collectors/syscalls/graph.h"

#include <errno.h>
#include <event-parse.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "analysis/kallsyms.h"
#include "analysis/syscall_graph.h"
#include "base/clock.h"
#include "base/scan.h"
#include "collectors/ftrace/buffers.h"
#include "collectors/ftrace/format.h"
#include "collectors/syscalls/function.h"
#include "collectors/syscalls/loan.h"
#include "collectors/syscalls/peek.h"

struct step_format {
    int id;
    struct trace_field type, tid, function, depth;
};

struct grapher {
    const struct trace_request *request;
    struct host *host;
    struct tracing *tracing;
    struct loan loan;
    bool lent;
    pid_t self;
    struct kallsyms *symbols;
    struct step_format formats[2]; /* of an entry, and of a return */
    struct buffers *buffers;
    uint64_t lost;
    pid_list named; /* the tids that the kernel was told to trace, sorted */
    struct traced_thread who;
    struct call_graphs graphs;
};

static void identify(struct grapher *grapher, pid_t tid)
{
    struct traced_thread *who = &grapher->who;
    char key[16];

    *who = (struct traced_thread){ .pid = pid_of_thread(grapher->host, tid), .tid = tid };
    peek_comm(grapher->host, who);
    snprintf(key, sizeof key, "%d", tid);

    const char *saved = *who->comm ? NULL : tracing_read(grapher->tracing, "saved_cmdlines");
    if (saved && (saved = scan_find(saved, key)))
        thread_set_comm(who, saved, strcspn(saved, "\n"));
}

static void print_call(void *context, struct trace_line *line, uint64_t function)
{
    struct grapher *grapher = context;
    const struct trace_request *request = grapher->request;
    char address[24];

    if (grapher->who.tid != line->tid)
        identify(grapher, line->tid);
    if (pids_have(&request->left_out, line->tid) || pids_have(&request->left_out, grapher->who.pid))
        return;
    snprintf(address, sizeof address, "%#llx", (unsigned long long)function);
    line->name = kallsyms_find(grapher->symbols, function);
    line->name = line->name ? line->name : address;
    line->pid = grapher->who.pid;
    line->comm = *grapher->who.comm ? grapher->who.comm : NULL;
    request->print(request->print_context, line);
}

static bool load_formats(struct grapher *grapher, struct error *error)
{
    static const char *const names[] = { "ftrace:funcgraph_entry", "ftrace:funcgraph_exit" };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct tep_event *event = tracing_event_format(grapher->tracing, names[i], error);

        if (!event)
            return false;
        grapher->formats[i] =
            (struct step_format){ event->id, trace_field_find(event, "common_type"),
                                  trace_field_find(event, "common_pid"),
                                  trace_field_find(event, "func"),
                                  trace_field_find(event, "depth") };
    }
    return true;
}

static bool check_kernel(struct grapher *grapher, const char *function, struct error *error)
{
    const char *tracers = tracing_read(grapher->tracing, "available_tracers");

    if (!function_is_plain(function))
        return fail_usage(error, "'%.100s' is not the name of a kernel function", function);
    if (!tracers)
        return tracing_fail(error, errno, "list the tracers");
    if (!strstr(tracers, "function_graph"))
        return fail(error, "--graph needs a kernel with CONFIG_FUNCTION_GRAPH_TRACER");
    return !pid_namespace() ||
           fail(error,
                "--graph needs the first PID namespace, whose ids are all that ftrace knows");
}

/* Appending never leaves the list empty, which would mean every task. */
static bool name_threads(struct grapher *grapher, struct error *error)
{
    pid_list threads = { 0 };
    struct buffer news = { 0 };

    target_list_threads(grapher->request->target, &threads);
    ARRAY_EACH(tid, &threads)
        if (!pids_have_sorted(&grapher->named, *tid))
            buffer_printf(&news, "%d ", *tid);

    int cause = news.length
                    ? tracing_write(grapher->tracing->root, "set_ftrace_pid", O_APPEND, news.data)
                    : 0;
    buffer_free(&news);
    ARRAY_FREE(&grapher->named);
    grapher->named = threads;
    return !cause || fail_system(error, cause, "cannot add to tracefs's set_ftrace_pid");
}

static bool set_number(struct loan *loan, const char *file, int64_t number, struct error *error)
{
    char text[24];

    snprintf(text, sizeof text, "%lld", (long long)number);
    return loan_set(loan, file, text, error);
}

static bool configure(struct grapher *grapher, const char *function, int64_t depth,
                      struct error *error)
{
    const struct trace_request *request = grapher->request;
    struct loan *loan = &grapher->loan;

    if (!loan_set(loan, "set_graph_function", function, error))
        return error->number == EINVAL &&
               fail_usage(error,
                          "the kernel cannot trace a function %.100s; tracefs lists those that "
                          "it can in available_filter_functions",
                          function);
    if (request->target->kind != TARGET_MACHINE) {
        if (!set_number(loan, "set_ftrace_pid", grapher->self, error) ||
            !set_number(loan, "options/function-fork", !request->target->tids.count, error) ||
            !name_threads(grapher, error))
            return false;
    }
    return (!request->buffer ||
            set_number(loan, "buffer_size_kb", MAX(request->buffer / KIB, 1), error)) &&
           set_number(loan, "max_graph_depth", depth, error) &&
           loan_set(loan, "trace_clock", "mono", error) &&
           loan_set(loan, "tracing_on", "0", error) &&
           loan_set(loan, "current_tracer", "function_graph", error) &&
           loan_set(loan, "options/funcgraph-irqs", "0", error);
}

static void take_record(void *context, int cpu UNUSED, int64_t time, const void *record,
                        size_t size)
{
    struct grapher *grapher = context;

    for (size_t i = 0; i < COUNT_OF(grapher->formats); i++) {
        const struct step_format *format = &grapher->formats[i];
        struct graph_step step = { time, (pid_t)trace_field_number(format->tid, record, size),
                                   (unsigned)trace_field_number(format->depth, record, size),
                                   (uint64_t)trace_field_number(format->function, record, size),
                                   .returns = i };

        if (trace_field_number(format->type, record, size) == format->id && step.tid > 0 &&
            step.tid != grapher->self && step.depth <= DEEPEST_GRAPH)
            graphs_add(&grapher->graphs, &step);
    }
}

static void take_loss(void *context, const struct event *event)
{
    if (event->type == EVENT_LOST)
        ((struct grapher *)context)->lost += (uint64_t)event->lost.count;
}

static bool open_buffers(struct grapher *grapher, struct error *error)
{
    grapher->buffers = buffers_create(grapher->host, (struct record_sink){ take_record, grapher },
                                      (struct event_sink){ take_loss, grapher }, error);
    if (!grapher->buffers)
        return false;
    buffers_add(grapher->buffers, &grapher->loan.top);
    return buffers_follow_cpus(grapher->buffers, 0, error);
}

struct grapher *grapher_open(const struct trace_request *request, const char *function,
                             int64_t depth, struct error *error)
{
    struct grapher *grapher = NEW(struct grapher);
    struct error hidden; /* without names, addresses are printed */

    grapher->request = request;
    grapher->self = getpid();
    grapher->graphs = (struct call_graphs){ print_call, grapher, request->shortest, { 0 } };
    if ((grapher->host = host_open(error)) && (grapher->tracing = tracing_open(error)) &&
        check_kernel(grapher, function, error) && load_formats(grapher, error) &&
        (grapher->lent = loan_begin(&grapher->loan, grapher->tracing, error)))
        grapher->symbols = kallsyms_open(grapher->host, &hidden);
    if (grapher->lent && configure(grapher, function, depth, error) &&
        open_buffers(grapher, error) &&
        instance_write(&grapher->loan.top, "tracing_on", "1", error))
        return grapher;
    grapher_close(grapher);
    return NULL;
}

static void drain(struct grapher *grapher)
{
    /* A name is looked up afresh in each round, as an exec may have changed it. */
    grapher->who.tid = 0;
    buffers_drain(grapher->buffers, clock_read(CLOCK_MONOTONIC));
}

bool grapher_drain(struct grapher *grapher, struct error *error)
{
    bool good = (grapher->request->target->kind != TARGET_CGROUP || name_threads(grapher, error)) &&
                buffers_follow_cpus(grapher->buffers, 0, error);

    drain(grapher);
    return good;
}

uint64_t grapher_stop(struct grapher *grapher)
{
    struct error ignored;

    instance_write(&grapher->loan.top, "tracing_on", "0", &ignored);
    drain(grapher);
    buffers_finish(grapher->buffers, 0);
    graphs_flush(&grapher->graphs);
    return grapher->lost;
}

void grapher_close(struct grapher *grapher)
{
    if (!grapher)
        return;
    buffers_free(grapher->buffers);
    if (grapher->lent)
        loan_end(&grapher->loan);
    ARRAY_FREE(&grapher->named);
    kallsyms_free(grapher->symbols);
    tracing_close(grapher->tracing);
    host_close(grapher->host);
    free(grapher);
}
