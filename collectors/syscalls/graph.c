#include "collectors/syscalls/graph.h"

#include <errno.h>
#include <event-parse.h>
#include <fcntl.h>
#include <kbuffer.h>
#include <string.h>
#include <unistd.h>

#include "analysis/kallsyms.h"
#include "analysis/syscall_graph.h"
#include "base/clock.h"
#include "base/scan.h"
#include "collectors/ftrace/format.h"
#include "collectors/syscalls/function.h"
#include "collectors/syscalls/loan.h"
#include "collectors/syscalls/peek.h"

/* Room for the largest page that a buffer can be set to have. */
#define LARGEST_PAGE MIB

struct step_format {
    int id;
    struct trace_field type, tid, function, depth;
};

struct queued {
    struct graph_step step;
    uint64_t order;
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
    cpu_list cpus;
    ARRAY(int) pipes;
    struct kbuffer *reader;
    void *page;
    ARRAY(struct queued) queue;
    uint64_t queued;
    struct map named; /* the tids that the kernel was told to trace */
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
static void name_threads(struct grapher *grapher)
{
    pid_list threads = { 0 };
    struct map named = { 0 };
    int file = -1;

    target_list_threads(grapher->request->target, &threads);
    ARRAY_EACH(tid, &threads) {
        map_put(&named, KEY(*tid, 0));
        if (map_find(&grapher->named, KEY(*tid, 0)))
            continue;
        if (file < 0)
            file =
                openat(grapher->tracing->root, "set_ftrace_pid", O_WRONLY | O_APPEND | O_CLOEXEC);
        dprintf(file, "%d\n", *tid);
    }
    if (file >= 0)
        close(file);
    map_free(&grapher->named);
    grapher->named = named;
    ARRAY_FREE(&threads);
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
            !set_number(loan, "options/function-fork", !request->target->tids.count, error))
            return false;
        name_threads(grapher);
    }
    return (!request->buffer ||
            set_number(loan, "buffer_size_kb", MAX(request->buffer / KIB, 1), error)) &&
           set_number(loan, "max_graph_depth", depth, error) &&
           loan_set(loan, "trace_clock", "mono", error) &&
           loan_set(loan, "tracing_on", "0", error) &&
           loan_set(loan, "current_tracer", "function_graph", error) &&
           loan_set(loan, "options/funcgraph-irqs", "0", error);
}

static bool open_pipes(struct grapher *grapher, struct error *error)
{
    target_list_cpus(grapher->request->target, &grapher->cpus);
    ARRAY_EACH(cpu, &grapher->cpus) {
        char *path = format_text("per_cpu/cpu%d/trace_pipe_raw", *cpu);
        int pipe = openat(grapher->tracing->root, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        int cause = errno;

        free(path);
        if (pipe < 0)
            return tracing_fail(error, cause, "open a trace buffer");
        ARRAY_PUSH(&grapher->pipes, pipe);
    }
    return true;
}

struct grapher *grapher_open(const struct trace_request *request, const char *function,
                             int64_t depth, struct error *error)
{
    struct grapher *grapher = NEW(struct grapher);
    struct error hidden; /* without names, addresses are printed */

    grapher->request = request;
    grapher->self = getpid();
    grapher->graphs = (struct call_graphs){ print_call, grapher, request->shortest, { 0 } };
    grapher->page = allocate(1, LARGEST_PAGE);
    grapher->reader =
        kbuffer_alloc(sizeof(long) == 8 ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4,
                      tep_is_bigendian() ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE);
    if ((grapher->host = host_open(error)) && (grapher->tracing = tracing_open(error)) &&
        check_kernel(grapher, function, error) && load_formats(grapher, error) &&
        (grapher->lent = loan_begin(&grapher->loan, grapher->tracing, error)))
        grapher->symbols = kallsyms_open(grapher->host, &hidden);
    if (grapher->lent && configure(grapher, function, depth, error) && open_pipes(grapher, error) &&
        instance_write(&grapher->loan.top, "tracing_on", "1", error))
        return grapher;
    grapher_close(grapher);
    return NULL;
}

static void queue_step(struct grapher *grapher, const void *record, size_t size, int64_t time)
{
    for (size_t i = 0; i < COUNT_OF(grapher->formats); i++) {
        const struct step_format *format = &grapher->formats[i];
        struct graph_step step = { time, (pid_t)trace_field_number(format->tid, record, size),
                                   (unsigned)trace_field_number(format->depth, record, size),
                                   (uint64_t)trace_field_number(format->function, record, size),
                                   .returns = i };

        if (trace_field_number(format->type, record, size) == format->id && step.tid > 0 &&
            step.tid != grapher->self && step.depth <= DEEPEST_GRAPH)
            ARRAY_PUSH(&grapher->queue, (struct queued){ step, grapher->queued++ });
    }
}

static void read_pipe(struct grapher *grapher, int pipe, int64_t until)
{
    unsigned long long time = 0;

    while ((int64_t)time <= until && read(pipe, grapher->page, LARGEST_PAGE) > 0 &&
           kbuffer_load_subbuffer(grapher->reader, grapher->page) == 0)
        for (const void *record = kbuffer_read_event(grapher->reader, &time); record;
             record = kbuffer_next_event(grapher->reader, &time))
            queue_step(grapher, record, kbuffer_event_size(grapher->reader), (int64_t)time);
}

static int compare_queued(const void *a, const void *b)
{
    const struct queued *first = a, *second = b;

    return first->step.time != second->step.time ? COMPARE(first->step.time, second->step.time)
                                                 : COMPARE(first->order, second->order);
}

/* Later steps wait, since an earlier one of their thread may not have been read yet. */
static void drain(struct grapher *grapher, int64_t until)
{
    size_t kept = 0;

    ARRAY_EACH(pipe, &grapher->pipes)
        read_pipe(grapher, *pipe, until);
    ARRAY_SORT(&grapher->queue, compare_queued);
    grapher->who.tid = 0;
    ARRAY_EACH(queued, &grapher->queue) {
        if (queued->step.time <= until)
            graphs_add(&grapher->graphs, &queued->step);
        else
            grapher->queue.items[kept++] = *queued;
    }
    grapher->queue.count = kept;
}

void grapher_drain(struct grapher *grapher)
{
    if (grapher->request->target->kind == TARGET_CGROUP)
        name_threads(grapher);
    drain(grapher, clock_read(CLOCK_MONOTONIC));
}

uint64_t grapher_stop(struct grapher *grapher)
{
    static const char *const kinds[] = { "overrun", "commit overrun", "dropped events" };
    struct error ignored;
    uint64_t lost = 0;

    instance_write(&grapher->loan.top, "tracing_on", "0", &ignored);
    drain(grapher, clock_read(CLOCK_MONOTONIC));
    graphs_flush(&grapher->graphs);
    ARRAY_EACH(cpu, &grapher->cpus) {
        const char *text = tracing_read(grapher->tracing, "per_cpu/cpu%d/stats", *cpu);
        int64_t count;

        for (size_t i = 0; text && i < COUNT_OF(kinds); i++)
            lost += scan_keyed(text, kinds[i], &count) ? count : 0;
    }
    return lost;
}

void grapher_close(struct grapher *grapher)
{
    if (!grapher)
        return;
    ARRAY_EACH(pipe, &grapher->pipes)
        close(*pipe);
    if (grapher->lent)
        loan_end(&grapher->loan);
    ARRAY_FREE(&grapher->pipes);
    ARRAY_FREE(&grapher->cpus);
    ARRAY_FREE(&grapher->queue);
    map_free(&grapher->named);
    kallsyms_free(grapher->symbols);
    kbuffer_free(grapher->reader);
    free(grapher->page);
    tracing_close(grapher->tracing);
    host_close(grapher->host);
    free(grapher);
}
