#include "cli/trace_options.h"

#include <string.h>

#include "cli/naming.h"
#include "collectors/syscalls/graph.h"

#define SMALLEST_BUFFER (4 * KIB)
#define LARGEST_BUFFER GIB

/* An exclamation mark holds for the rest of its list, as in strace and perf. */
static bool option_events(void *whole, const char *text, struct error *error)
{
    struct trace_settings *settings = whole;
    struct words names = { 0 };
    bool good = option_words(&names, text, error), excluding = false;

    for (size_t i = 0; good && i < names.count; i++) {
        const char *name = names.items[i];

        excluding |= *name == '!';
        name += strspn(name, "! ");
        if (!strchr(name, ':'))
            words_add(excluding ? &settings->excluded : &settings->selected, name);
        else if (excluding)
            good = fail_usage(error,
                              "only system calls can be excluded, and '%.60s' is a tracepoint; "
                              "give it an -e of its own",
                              name);
        else
            ARRAY_PUSH(&settings->points, (struct typed_point){ .name = copy_text(name) });
    }
    words_free(&names);
    return good;
}

static bool option_cgroup(void *whole, const char *text, struct error *error)
{
    struct trace_settings *settings = whole;
    bool bound = false;

    ARRAY_EACH(point, &settings->points) {
        bound |= !point->cgroup;
        point->cgroup = point->cgroup ? point->cgroup : text;
    }
    if (!bound && settings->cgroup)
        return fail_usage(error,
                          "the system calls are already bound to '%.60s'; a further one must "
                          "follow a tracepoint",
                          settings->cgroup);
    if (!bound)
        settings->cgroup = text;
    return true;
}

static bool option_event_filter(void *whole, const char *text, struct error *error)
{
    struct trace_settings *settings = whole;
    struct typed_point *last =
        settings->points.count ? &settings->points.items[settings->points.count - 1] : NULL;

    if (!last || last->is_probe)
        return fail_usage(error, "it must follow -e subsystem:event");
    if (last->filter)
        return fail_usage(error, "%.60s has one already; join them with &&", last->name);
    last->filter = text;
    return true;
}

static bool option_probe(void *whole, const char *text, struct error *error UNUSED)
{
    struct trace_settings *settings = whole;

    ARRAY_PUSH(&settings->points,
               (struct typed_point){ .name = copy_text(text), .is_probe = true });
    return true;
}

static bool option_milliseconds(void *field, const char *text, struct error *error)
{
    return parse_duration(text, MILLISECOND, field, error);
}

static bool option_buffer(void *field, const char *text, struct error *error)
{
    return parse_size_between(text, SMALLEST_BUFFER, LARGEST_BUFFER, field, error);
}

static bool option_depth(void *field, const char *text, struct error *error)
{
    return parse_integer(text, 1, DEEPEST_GRAPH, field, error);
}

static bool choose_bpf(enum bpf_use *field, enum bpf_use use, const char *text, struct error *error)
{
    static const char *const sources[] = { "bpf", NULL };
    int index;

    *field = use;
    return parse_choice(text, sources, "source", &index, error);
}

static bool option_with(void *field, const char *text, struct error *error)
{
    return choose_bpf(field, BPF_REQUIRED, text, error);
}

static bool option_without(void *field, const char *text, struct error *error)
{
    return choose_bpf(field, BPF_AVOIDED, text, error);
}

#define FIELD(name) offsetof(struct trace_settings, name)

const struct option_spec trace_options[] = {
    { 'e', "events", "LIST", "these system calls, all but !these, and subsystem:event tracepoints",
      option_events, 0 },
    { 'G', "cgroup", "NAME", "a cgroup, for the tracepoints before it, or else for everything",
      option_cgroup, 0 },
    { 0, "summary", NULL, "print only the summary", option_flag, FIELD(summary) },
    { 0, "with-summary", NULL, "print the lines, and then the summary", option_flag,
      FIELD(with_summary) },
    { 0, "per-process", NULL, "sum the threads of each process", option_flag, FIELD(per_process) },
    { 0, "duration", "TIME", "no lines for shorter calls; a bare number is milliseconds",
      option_milliseconds, FIELD(shortest) },
    { 0, "event-filter", "EXPR", "a kernel filter for the last tracepoint", option_event_filter,
      0 },
    { 0, "filter-pids", "LIST", "leave these processes or threads out", option_pids,
      FIELD(left_out) },
    { 0, "no-syscalls", NULL, "trace only the tracepoints", option_flag, FIELD(no_syscalls) },
    { 0, "probe", "[FILE:]FUNCTION", "time a function of a program, a library or the kernel",
      option_probe, 0 },
    { 0, "graph", "FUNCTION", "print the calls below a kernel function", option_text,
      FIELD(graph) },
    { 0, "depth", "N", "the levels of that graph (default 3)", option_depth, FIELD(depth) },
    { 0, "buffer", "SIZE", "the buffer for each CPU (default 4M)", option_buffer, FIELD(buffer) },
    { 0, "with", "bpf", "fail rather than fall back on perf events", option_with, FIELD(bpf) },
    { 0, "without", "bpf", "take system calls from perf events", option_without, FIELD(bpf) },
    { 0 },
};

void trace_settings_free(void *whole)
{
    struct trace_settings *settings = whole;

    ARRAY_EACH(point, &settings->points)
        free(point->name);
    ARRAY_FREE(&settings->points);
    ARRAY_FREE(&settings->left_out);
    words_free(&settings->selected);
    words_free(&settings->excluded);
}

static bool names_calls(const struct trace_settings *settings)
{
    return settings->selected.count || settings->excluded.count;
}

static bool check_combination(const struct trace_settings *settings, struct error *error)
{
    bool summarizes = settings->summary || settings->with_summary;

    if (settings->graph && (settings->points.count || names_calls(settings) || summarizes))
        return fail_usage(error, "--graph cannot be combined with -e, --probe or a summary");
    if (settings->depth && !settings->graph)
        return fail_usage(error, "--depth needs --graph FUNCTION");
    if (settings->per_process && !summarizes)
        return fail_usage(error, "--per-process needs --summary or --with-summary");
    if (settings->no_syscalls && names_calls(settings))
        return fail_usage(error, "-e names system calls, but --no-syscalls rules them out");
    return !settings->no_syscalls || settings->points.count || settings->graph ||
           fail_usage(error, "nothing to trace; --no-syscalls needs -e subsystem:event");
}

static bool select_calls(struct syscall_table *table, const struct trace_settings *settings,
                         struct error *error)
{
    bool good = !settings->selected.count || syscall_table_mark(table, "*", false, error);

    ARRAY_EACH(name, &settings->selected)
        good = good && syscall_table_mark(table, *name, true, error);
    ARRAY_EACH(name, &settings->excluded)
        good = good && syscall_table_mark(table, *name, false, error);
    return good;
}

/* Tracing its system calls would slow the function that a probe is timing. */
static bool wants_syscalls(const struct trace_settings *settings)
{
    ARRAY_EACH(point, &settings->points)
        if (point->is_probe)
            return names_calls(settings);
    return !settings->no_syscalls;
}

static const struct target *add_target(struct trace_plan *plan, const struct options *options,
                                       pid_t command, struct error *error)
{
    struct target *target = NEW(struct target);

    ARRAY_PUSH(&plan->targets, target);
    if (!name_target(options, command, target, error))
        return NULL;
    ARRAY_EACH(known, &plan->targets)
        if (target->cgroup && (*known)->cgroup && strcmp((*known)->cgroup, target->cgroup) == 0)
            return *known;
    return target;
}

bool trace_plan_make(struct trace_plan *plan, const struct options *options,
                     const struct trace_settings *settings, pid_t command, struct error *error)
{
    struct options general = *options;

    plan->table = syscall_table_create();
    general.cgroup = settings->cgroup;
    ARRAY_EACH(point, &settings->points)
        general.all |= point->cgroup != NULL;
    if (!check_combination(settings, error) || !select_calls(plan->table, settings, error) ||
        !add_target(plan, &general, command, error))
        return false;
    ARRAY_EACH(point, &settings->points) {
        const struct target *target =
            point->cgroup ? add_target(plan, &(struct options){ .cgroup = point->cgroup }, 0, error)
                          : plan->targets.items[0];

        if (!target)
            return false;
        ARRAY_PUSH(&plan->points,
                   (struct point_request){ point->name, point->is_probe, point->filter, target });
    }
    plan->request = (struct trace_request){
        .table = plan->table,
        .target = settings->graph || wants_syscalls(settings) ? plan->targets.items[0] : NULL,
        .points = plan->points.items,
        .point_count = plan->points.count,
        .left_out = settings->left_out,
        .bpf = settings->bpf,
        .buffer = settings->buffer,
        .shortest = settings->shortest,
    };
    return true;
}

void trace_plan_free(struct trace_plan *plan)
{
    ARRAY_EACH(target, &plan->targets) {
        target_free(*target);
        free(*target);
    }
    ARRAY_FREE(&plan->targets);
    ARRAY_FREE(&plan->points);
    free(plan->table);
}
