/* hptop stat: counts perf events for a command, tasks, a cgroup or the machine. */
#include <errno.h>

#include "base/clock.h"
#include "cli/collection.h"
#include "cli/naming.h"
#include "cli/output.h"
#include "cli/run.h"
#include "cli/stat_report.h"
#include "collectors/perf/tally.h"

#define HOTPLUG_PATIENCE (200 * MILLISECOND)

struct settings {
    int64_t repeat;
};

struct counting {
    struct options *options;
    enum stat_layout layout;
    struct hptop_plan *plan;
    FILE *stream;
    struct stat_report *report;
};

/* One run. */
struct pass {
    struct run run;
    struct target target;
    struct cpu_watch cpus;
    struct hptop_set *set;
    int64_t marked;
};

/* Events that the machine lacks are results like any other, but a target out of reach is not. */
static bool check_reach(const struct hptop_plan *plan, const struct hptop_set *set,
                        struct error *error)
{
    char reason[HPTOP_REASON_SIZE];
    int culprit = -1;

    for (int event = plan->event_count; event--;) {
        int problem = hptop_set_count(set, event).problem;

        if (!problem)
            return true;
        if (!plan->events[event].problem || problem == EACCES || problem == EPERM)
            culprit = event;
    }
    if (culprit < 0)
        return true;
    hptop_set_explain(set, culprit, reason, sizeof reason);
    return fail(error, "cannot count %s: %s", plan->events[culprit].name, reason);
}

static void warn_of_user_side(const struct counting *counting)
{
    for (int event = 0; event < counting->plan->event_count; event++) {
        if (counting->plan->events[event].user_only) {
            say_warning(counting->options,
                        "only the user side is counted; for the kernel's too, set "
                        "kernel.perf_event_paranoid to 1 or run with CAP_PERFMON");
            return;
        }
    }
}

/* Nothing is opened for writing until there is something to count. */
static bool begin(struct counting *counting, struct pass *pass, struct error *error)
{
    if (!run_prepare(&pass->run, counting->options, error) ||
        !name_target(counting->options, pass->run.command, &pass->target, error))
        return false;
    run_watch_pids(&pass->run);
    cpu_watch_look(&pass->cpus, pass->target.host);
    pass->set = hptop_set_create(counting->plan);
    if (!pass->set)
        return fail(error, "out of memory");
    if (!tally_open(pass->set, &pass->target, &pass->cpus.online, error) ||
        !check_reach(counting->plan, pass->set, error))
        return false;
    if (!counting->stream) {
        if (!(counting->stream = output_open(counting->options, error)))
            return false;
        counting->report = stat_report_create(counting->stream, output_format(counting->options),
                                              counting->layout, counting->plan);
        warn_of_user_side(counting);
    }
    pass->marked = clock_read(CLOCK_MONOTONIC);
    hptop_set_start(pass->set);
    return run_start(&pass->run, error);
}

static void follow_cpus(const struct counting *counting, struct pass *pass)
{
    struct error problem;

    cpu_watch_look(&pass->cpus, pass->target.host);
    ARRAY_EACH(cpu, &pass->cpus.gone)
        hptop_set_close_cpu(pass->set, *cpu);
    if (pass->cpus.come.count && !tally_open(pass->set, &pass->target, &pass->cpus.come, &problem))
        say_warning(counting->options, "CPU %d is not counted: %s", pass->cpus.come.items[0],
                    problem.message);
}

/* False once the run is over. */
static bool wait_until(const struct counting *counting, struct pass *pass, int64_t due)
{
    bool on_cpus = !perf_follows_tasks(&pass->target);

    for (int64_t now; (now = clock_read(CLOCK_MONOTONIC)) < due;) {
        if (!run_wait(&pass->run, NULL, 0, on_cpus ? MIN(due, now + HOTPLUG_PATIENCE) : due))
            return false;
        if (on_cpus)
            follow_cpus(counting, pass);
    }
    return run_wait(&pass->run, NULL, 0, due);
}

static void take_counts(struct counting *counting, struct pass *pass)
{
    hptop_set_read(pass->set);

    int64_t now = clock_read(CLOCK_MONOTONIC);
    stat_report_add(counting->report, pass->set, now - pass->marked);
    hptop_set_mark(pass->set);
    pass->marked = now;
}

static bool count_intervals(struct counting *counting, struct pass *pass, struct error *error)
{
    const struct options *options = counting->options;
    int64_t delay = options->delay ? options->delay : DEFAULT_DELAY, due = pass->run.started;
    bool going = true;

    for (int64_t left = options->count ? options->count : INT64_MAX; going && left; left--) {
        due += delay;
        /* After a stall the beat starts anew, instead of catching up in a burst. */
        if (due - pass->marked < delay / 2)
            due = pass->marked + delay;
        going = wait_until(counting, pass, due);
        take_counts(counting, pass);
        stat_report_print(counting->report);
        if (!output_check(options, counting->stream, error))
            return false;
    }
    return true;
}

static bool count_once(struct counting *counting, bool first, bool *interrupted,
                       struct error *error)
{
    struct pass pass = { 0 };
    bool good = begin(counting, &pass, error);

    if (good && counting->layout == STAT_INTERVALS) {
        good = count_intervals(counting, &pass, error);
    } else if (good) {
        wait_until(counting, &pass, NEVER);
        /* A run that was cut short would spoil the mean of the whole ones. */
        if (first || !pass.run.interrupted)
            take_counts(counting, &pass);
    }
    *interrupted = pass.run.interrupted;
    run_finish(&pass.run);
    hptop_set_free(pass.set);
    cpu_watch_free(&pass.cpus);
    target_free(&pass.target);
    return good;
}

static bool count_runs(struct counting *counting, int64_t runs, struct error *error)
{
    struct options *options = counting->options;
    bool good = true, interrupted = false;
    int status = 0;

    for (int64_t done = 0; good && !interrupted && done < runs; done++) {
        good = count_once(counting, done == 0, &interrupted, error);
        if (good && runs > 1 && options->status && !status)
            say_warning(options, "run %lld ended with status %d", (long long)done + 1,
                        options->status);
        status = status ? status : options->status;
    }
    options->status = status;
    if (counting->report)
        stat_report_print(counting->report);
    return good;
}

static bool run_stat(struct options *options, void *own, struct error *error)
{
    const struct settings *settings = own;
    bool intervals = options->delay || options->count;
    struct counting counting = { options, .layout = intervals          ? STAT_INTERVALS
                                                    : settings->repeat ? STAT_REPEATS
                                                                       : STAT_ONCE };

    if (settings->repeat && intervals)
        return fail_usage(error, "--repeat gives one mean of whole runs; leave out -d and -n");
    if (settings->repeat && !options->command && !options->time)
        return fail_usage(error, "--repeat needs runs that end; give '-- COMMAND' or -t TIME");
    counting.plan = tally_plan(options->events.data ? options->events.data : "default", error);

    bool good = counting.plan && count_runs(&counting, MAX(settings->repeat, 1), error);
    stat_report_free(counting.report);
    free(counting.plan);
    return output_close(options, counting.stream, good, error);
}

static const struct option_spec stat_options[] = {
    { 'r', "repeat", "N", "measure N times, and print the mean and its spread", option_count,
      offsetof(struct settings, repeat) },
    { 0 },
};

const struct command stat_command = {
    .name = "stat",
    .synopsis = "[-- COMMAND...]",
    .summary = "Count perf events",
    .examples =
        "hptop stat -- ls /\tthe default events for a command and its children\n"
        "hptop stat --repeat 5 -e task-clock,page-faults -- true\ta mean, with its spread\n"
        "hptop stat -a -d 500ms -n 2 --format json\tthe whole machine, interval by interval",
    .shared = TARGET_OPTIONS OUTPUT_OPTIONS "all,events,delay,count,time",
    .options = stat_options,
    .settings_size = sizeof(struct settings),
    .runs_command = true,
    .run = run_stat,
};
