/* hptop profile: samples call stacks, or converts a file of `perf record`. */
#include "config.h"

#include "cli/profile.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/naming.h"
#include "cli/output.h"
#include "cli/run.h"
#include "collectors/stacks/convert.h"

enum { HIGHEST_FREQUENCY = 100000, SMALLEST_STACK = 256, LARGEST_STACK = 65528 };

#define SMALLEST_BUFFER (128 * KIB)
#define PROGRESS_PACE (250 * MILLISECOND)

struct profile_settings {
    struct profile_request request;
    const char *input;
    enum profile_format format;
    bool format_given, call_graph_given, by_name, web;
};

static bool option_frequency(void *whole, const char *text, struct error *error)
{
    struct profile_settings *settings = whole;

    return parse_integer(text, 1, HIGHEST_FREQUENCY, &settings->request.frequency, error);
}

static bool option_weight(void *whole, const char *text, struct error *error)
{
    ((struct profile_settings *)whole)->request.weight = text;
    return *text || fail_usage(error, "the name is empty");
}

static bool option_call_graph(void *whole, const char *text, struct error *error)
{
    static const char *const methods[] = { "dwarf", "fp", NULL };
    struct profile_settings *settings = whole;
    int index;

    settings->call_graph_given = parse_choice(text, methods, "method", &index, error);
    settings->request.frame_pointers = index == 1;
    return settings->call_graph_given;
}

static bool option_stack_size(void *field, const char *text, struct error *error)
{
    int64_t *size = field;

    if (!parse_size(text, size, error))
        return false;
    if (*size < SMALLEST_STACK || *size > 64 * KIB)
        return fail_usage(error, "the size must be from 256 to 64K");
    *size = MIN(*size, LARGEST_STACK) / 8 * 8;
    return true;
}

static bool option_buffer(void *field, const char *text, struct error *error)
{
    return parse_size(text, field, error) && (*(int64_t *)field >= SMALLEST_BUFFER ||
                                              fail_usage(error, "the smallest buffer is 128K"));
}

static bool option_profile_format(void *whole, const char *text, struct error *error)
{
    struct profile_settings *settings = whole;
    int index;

    settings->format_given = parse_choice(text, profile_format_names, "format", &index, error);
    if (settings->format_given)
        settings->format = (enum profile_format)index;
    return settings->format_given;
}

#ifdef HAVE_DW

static bool check_settings(const struct options *options, const struct profile_settings *settings,
                           struct error *error)
{
    const struct profile_request *request = &settings->request;

    if (settings->format == PROFILE_GPERFTOOLS && !output_is_file(options))
        return fail_usage(error,
                          "the gperftools format takes a file for each process; give -o FILE");
    if (settings->format == PROFILE_PPROF && !output_is_file(options) && isatty(STDOUT_FILENO))
        return fail_usage(error, "the pprof format is not for a terminal; give -o FILE");
    if (!settings->input)
        return true;
    if (options->command || options->all || options->cgroup || options->time ||
        scope_names_tasks(&options->scope) || request->frequency || request->buffer ||
        request->stack_size || settings->call_graph_given)
        return fail_usage(error, "-i converts a whole file; leave out what to sample, and how");
    return output_spares(options, settings->input, error);
}

static void report_progress(const char *what, double percent)
{
    say_progress("%s: %d%%", what, (int)percent);
}

static void warn_of_gaps(const struct options *options, const struct profile_settings *settings,
                         const struct profile *profile)
{
    ARRAY_EACH(note, &profile->notes)
        say_warning(options, "%s", *note);
    if (profile->lost)
        say_warning(options, "%lld events were lost, so the weights are not exact%s",
                    (long long)profile->lost,
                    settings->input ? "" : "; try a larger --buffer, or --call-graph fp");
    if (profile->incomplete * 10 > profile->samples && !settings->input &&
        !settings->request.frame_pointers)
        say_warning(options,
                    "%lld stacks could not be unwound to their end; try a larger --stack-size",
                    (long long)profile->incomplete);
    if (settings->format == PROFILE_GPERFTOOLS && profile->unit != PROFILE_NANOSECONDS)
        say_warning(
            options,
            "the gperftools format knows only time, so each unit of %s reads as a microsecond",
            profile->weight_name);
}

static bool deliver(const struct options *options, const struct profile_settings *settings,
                    struct profile *profile, struct error *error)
{
    bool saving = !settings->web || options->output || settings->format_given;
    struct buffer summary = { 0 };
    size_t others = 0;

    say_progress_done();
    profile->by_name = settings->by_name;
    warn_of_gaps(options, settings, profile);
    if (saving && !profile_save(options, profile, settings->format, &others, error))
        return false;
    if (others)
        say_warning(options, "%s holds the heaviest process, and %s.PID each of %zu more",
                    options->output, options->output, others);
    profile_summarize(&summary, profile);
    if (settings->format != PROFILE_TEXT || output_is_file(options) || !saving)
        say_warning(options, "%s", summary.data);
    buffer_free(&summary);
    return !settings->web || profile_show(options, profile, error);
}

static bool convert(const struct options *options, const struct profile_settings *settings,
                    struct error *error)
{
    bool piped = strcmp(settings->input, "-") == 0;
    int file = piped ? STDIN_FILENO : file_open_any(settings->input, error);
    struct profile profile = { 0 };

    if (file < 0)
        return false;

    FILE *stream = piped ? stdin : fdopen(file, "r");
    if (!stream) {
        fail_system(error, errno, "cannot read %s", settings->input);
        close(file);
        return false;
    }

    bool good = (convert_perf_data(stream, &settings->request, report_progress, &profile, error) ||
                 fail_within(error, "%s", piped ? "standard input" : settings->input)) &&
                deliver(options, settings, &profile, error);
    if (!piped)
        fclose(stream);
    profile_free(&profile);
    return good;
}

static bool sample(struct run *run, struct profiler *profiler, struct error *error)
{
    struct pollfd ready = { profiler_descriptor(profiler), POLLIN, 0 };
    const struct profile *counts = profiler_counts(profiler);
    int64_t reported = 0;

    run_watch_pids(run);
    profiler_start(profiler);
    if (!run_start(run, error))
        return false;
    while (run_wait(run, &ready, 1, clock_read(CLOCK_MONOTONIC) + PROFILER_PACE)) {
        profiler_drain(profiler);
        /* A command has the terminal to itself. */
        if (run->options->command || counts->duration - reported < PROGRESS_PACE)
            continue;
        say_progress("%lld samples in %d s; Ctrl-C ends the profile", (long long)counts->samples,
                     (int)(counts->duration / SECOND));
        reported = counts->duration;
    }
    profiler_stop(profiler);
    return true;
}

/* An output that cannot be written is refused before the work, and an old one is kept until after.
 */
static bool measure(struct options *options, const struct profile_settings *settings,
                    struct error *error)
{
    struct profiler *profiler = NULL;
    struct target target = { 0 };
    struct run run;
    int output = -1;
    bool good = run_prepare(&run, options, error) &&
                name_target(options, run.command, &target, error) &&
                (profiler = profiler_open(&target, &settings->request, error)) &&
                (!output_is_file(options) ||
                 (output = file_create(options->output, O_WRONLY, error)) >= 0) &&
                sample(&run, profiler, error);

    run_finish(&run);
    good = good && deliver(options, settings, profiler_result(profiler, report_progress), error);
    if (output >= 0)
        close(output);
    profiler_close(profiler);
    target_free(&target);
    return good;
}

static bool run_profile(struct options *options, void *whole, struct error *error)
{
    struct profile_settings *settings = whole;

    if (!settings->format_given)
        settings->format = profile_format_of(options->output);
    return check_settings(options, settings, error) &&
           (settings->input ? convert(options, settings, error)
                            : measure(options, settings, error));
}

#else

static bool run_profile(struct options *options UNUSED, void *whole UNUSED, struct error *error)
{
    return fail(error, "profile needs libdw, which this hptop was built without");
}

#endif

#define FIELD(name) offsetof(struct profile_settings, name)

static const struct option_spec profile_options[] = {
    { 0, "weight", "WHAT", "cpu (default), offcpu, mem, heap, block or SUBSYSTEM:EVENT",
      option_weight, 0 },
    { 'F', "frequency", "HZ", "samples for each second of CPU time (default 499)", option_frequency,
      0 },
    { 0, "call-graph", "METHOD",
      "dwarf (default), or fp, which is cheaper but needs frame pointers", option_call_graph, 0 },
    { 0, "stack-size", "SIZE", "stack to copy for dwarf, up to 64K (default 32K for cpu, else 16K)",
      option_stack_size, FIELD(request.stack_size) },
    { 0, "buffer", "SIZE", "kernel buffer for each CPU (default 4M for cpu, else 32M)",
      option_buffer, FIELD(request.buffer) },
    { 0, "symfs", "DIR", "look for binaries and debug files below this root first", option_text,
      FIELD(request.symfs) },
    { 'i', "input", "FILE", "convert this file of 'perf record' instead of sampling", option_text,
      FIELD(input) },
    { 0, "format", "FORMAT", "text, pprof, gperftools, folded or svg (default: as -o ends)",
      option_profile_format, 0 },
    { 0, "by-name", NULL, "in folded and svg, sum the processes that share a name", option_flag,
      FIELD(by_name) },
    { 0, "web", NULL, "open the result in pprof, or else in a browser", option_flag, FIELD(web) },
    { 0 },
};

const struct command profile_command = {
    .name = "profile",
    .synopsis = "[-- COMMAND...]",
    .summary = "Sample call stacks, for a flame graph or pprof",
    .examples = "hptop profile -- ls -lR /usr/include\twhere a command spends its CPU time\n"
                "hptop profile -G web-1 -t 10 -o web.svg\ta container's flame graph\n"
                "hptop profile -p 4242 --weight offcpu -t 5\twhere a process blocks\n"
                "hptop profile -i perf.data -o cpu.pb.gz\ta file of perf's, for pprof",
    .shared = TARGET_OPTIONS "all,time,output",
    .options = profile_options,
    .settings_size = sizeof(struct profile_settings),
    .runs_command = true,
    .run = run_profile,
};
