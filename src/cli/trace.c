/* hptop trace: system calls, tracepoints and functions, one by one or summarised. */
#include "base/clock.h"
#include "cli/output.h"
#include "cli/run.h"
#include "cli/trace_lines.h"
#include "cli/trace_options.h"
#include "collectors/syscalls/graph.h"
#include "collectors/syscalls/leftovers.h"
#include "collectors/syscalls/observer.h"
#include "config.h"

#ifdef HAVE_TRACEFS

enum { DEFAULT_DEPTH = 3 };

struct trace {
    struct options *options;
    const struct trace_settings *settings;
    struct run run;
    struct trace_plan plan;
    struct observer *observer;
    struct grapher *grapher;
    struct trace_output output;
    sheet_list shapes; /* an empty summary, for its columns */
};

static bool open_source(struct trace *trace, struct error *error)
{
    const struct trace_settings *settings = trace->settings;
    struct trace_request *request = &trace->plan.request;

    if (settings->with_summary || !settings->summary)
        request->print = trace_output_line;
    request->print_context = &trace->output;
    leftovers_remove();
    if (settings->graph)
        trace->grapher = grapher_open(request, settings->graph,
                                      settings->depth ? settings->depth : DEFAULT_DEPTH, error);
    else
        trace->observer = observer_open(request, error);
    return trace->grapher || trace->observer;
}

static void add_results(const struct trace *trace, sheet_list *sheets)
{
    const struct trace_settings *settings = trace->settings;
    struct summary_style style = { settings->per_process ? BY_PROCESS : BY_THREAD,
                                   .headings = trace->output.format == FORMAT_TEXT };

    if (settings->summary || settings->with_summary)
        observer_summarize(trace->observer, style, sheets);
}

/* Nothing is opened for writing until every name is known to be good. */
static bool open_output(struct trace *trace, struct error *error)
{
    struct trace_output *output = &trace->output;

    output->format = output_format(trace->options);
    output->stream = output_open(trace->options, error);
    if (!output->stream || !trace->plan.request.print)
        return output->stream;
    if (output->format == FORMAT_CSV) {
        add_results(trace, &trace->shapes);
        losses_add_sheet(&(struct trace_losses){ 0 }, &trace->shapes);
    }
    trace_output_begin_lines(output, &trace->shapes);
    return true;
}

static void announce(const struct trace *trace)
{
    const struct trace_request *request = &trace->plan.request;
    const char *excuse = trace->observer ? observer_why_not_bpf(trace->observer) : NULL;

    if (excuse)
        say_warning(trace->options, "using perf events, which cost more than BPF: %s", excuse);
    say_detail(trace->options, "tracing with %s",
               trace->grapher                                              ? "function_graph"
               : request->target && !excuse && request->bpf != BPF_AVOIDED ? "BPF"
                                                                           : "perf events");
}

static bool follow(struct trace *trace, struct error *error)
{
    struct pollfd descriptors[OBSERVER_DESCRIPTORS];
    size_t count = trace->observer ? OBSERVER_DESCRIPTORS : 0;
    struct error problem;

    trace->output.start = clock_read(CLOCK_MONOTONIC);
    if (trace->observer) {
        observer_descriptors(trace->observer, descriptors);
        observer_start(trace->observer);
    }
    announce(trace);
    run_watch_pids(&trace->run);
    if (!run_start(&trace->run, error))
        return false;
    while (
        run_wait(&trace->run, descriptors, count, clock_read(CLOCK_MONOTONIC) + OBSERVER_PERIOD)) {
        if (trace->observer)
            observer_drain(trace->observer);
        else if (!grapher_drain(trace->grapher, &problem))
            say_warning(trace->options, "%s", problem.message);
        if (!output_check(trace->options, trace->output.stream, error))
            return false;
    }
    return true;
}

static void conclude(struct trace *trace)
{
    sheet_list sheets = { 0 }, notes = { 0 };
    struct trace_losses losses = { 0 };

    if (trace->observer) {
        observer_stop(trace->observer);
        add_results(trace, &sheets);
        losses = observer_losses(trace->observer);
    } else {
        losses.events = grapher_stop(trace->grapher);
    }
    if (trace->output.format != FORMAT_TEXT)
        losses_add_sheet(&losses, &sheets);
    trace_output_sheets(&trace->output, &sheets);
    fflush(trace->output.stream);
    losses_add_notes(&losses, &notes);
    ARRAY_EACH(note, &notes)
        say_warning(trace->options, "%s", (*note)->title);
    sheets_free(&sheets);
    sheets_free(&notes);
}

static bool run_trace(struct options *options, void *settings, struct error *error)
{
    struct trace trace = { .options = options, .settings = settings };
    bool good = run_prepare(&trace.run, options, error) &&
                trace_plan_make(&trace.plan, options, settings, trace.run.command, error) &&
                open_source(&trace, error) && open_output(&trace, error) && follow(&trace, error);

    if (good)
        conclude(&trace);
    observer_close(trace.observer);
    grapher_close(trace.grapher);
    run_finish(&trace.run);
    trace_output_free(&trace.output);
    good = output_close(options, trace.output.stream, good, error);
    sheets_free(&trace.shapes);
    trace_plan_free(&trace.plan);
    return good;
}

#else

static bool run_trace(struct options *options UNUSED, void *settings UNUSED, struct error *error)
{
    return fail(error, TRACE_LEFT_OUT);
}

#endif

const struct command trace_command = {
    .name = "trace",
    .synopsis = "[-- COMMAND...]",
    .summary = "Trace system calls, tracepoints and functions, one by one or summarised",
    .examples =
        "hptop trace -e openat -- ls\tthe files that a command opens\n"
        "hptop trace -G web-1 --summary -t 10\ta container's system calls, counted in the kernel\n"
        "hptop trace -p 1234 --duration 5\tthe calls of a process that take 5 ms or more\n"
        "hptop trace -G web-1 -e 'sched:*switch'\tits calls and its context switches\n"
        "hptop trace --probe ./server:parse --summary -- ./server\thow long a function takes",
    .shared = "pid,tid,comm,user,all,time," OUTPUT_OPTIONS,
    .options = trace_options,
    .settings_size = sizeof(struct trace_settings),
    .free_settings = trace_settings_free,
    .runs_command = true,
    .run = run_trace,
};
