/* hptop mica: characterises a workload by its instruction stream. */
#include "cli/mica.h"

#include "base/quantity.h"
#include "cli/output.h"
#include "config.h"

enum { DEFAULT_DUTY = 5, DEFAULT_BURST = 512, LONGEST_BURST = 100000 };
#define LEAST_DUTY 0.01

static bool option_duty(void *field, const char *text, struct error *error)
{
    double *duty = field;

    return parse_decimal(text, duty, error) &&
           ((*duty >= LEAST_DUTY && *duty <= 100) ||
            fail_usage(error, "give a percentage from %g to 100", LEAST_DUTY));
}

static bool option_burst(void *field, const char *text, struct error *error)
{
    return parse_integer(text, 1, LONGEST_BURST, field, error);
}

#define FIELD(name) offsetof(struct mica_settings, name)

static const struct option_spec mica_options[] = {
    { 0, "exact", NULL, "Step through every instruction of the command and its children",
      option_flag, FIELD(exact) },
    { 0, "duty", "PERCENT", "Hold the target for at most this share of the time (default 5)",
      option_duty, FIELD(duty) },
    { 0, "burst", "N", "Step at most N instructions in a row when sampling (default 512)",
      option_burst, FIELD(burst) },
    { 0, "every", "N", "With --exact, print a row for every N instructions of a process",
      option_count, FIELD(every) },
    { 0, "enter", "CONTAINER", "Run the command in this container's namespaces and cgroup",
      option_text, FIELD(enter) },
    { 0, "name", "NAME", "What to put in the container column", option_text, FIELD(name) },
    { 0, "normalize", NULL, "In JSON and CSV, divide each count by its total", option_flag,
      FIELD(normalize) },
    { 0 },
};

static bool check_usage(const struct options *options, const struct mica_settings *settings,
                        struct error *error)
{
    bool attaches = options->cgroup || scope_names_tasks(&options->scope);

    if (!attaches && !options->command)
        return fail_usage(error, "nothing to measure; give -p PID, -G NAME or '-- COMMAND'");
    if (settings->exact && attaches)
        return fail_usage(error, "--exact takes only '-- COMMAND'; leave it out to sample what "
                                 "is already running");
    if (settings->enter && attaches)
        return fail_usage(error, "--enter takes only '-- COMMAND'; use -G alone to sample a "
                                 "whole container");
    if (settings->exact && (settings->duty != 0 || settings->burst))
        return fail_usage(error, "--duty and --burst are for sampling; leave out --exact");
    if (!settings->exact && settings->every)
        return fail_usage(error, "--every needs --exact");
    if (!settings->exact && output_format(options) == FORMAT_CSV)
        return fail_usage(error, "CSV cannot mark a row as sampled; add --exact, or use JSON");
    return true;
}

static bool run_mica(struct options *options, void *given, struct error *error)
{
    struct mica_settings *settings = given;

    if (!check_usage(options, settings, error))
        return false;
    settings->duty = settings->duty != 0 ? settings->duty : DEFAULT_DUTY;
    settings->burst = settings->burst ? settings->burst : DEFAULT_BURST;
#if !defined(__x86_64__)
    return fail(error, "mica decodes x86-64 instructions only; use 'hptop stat' on this machine");
#elif !defined(HAVE_ZYDIS)
    return fail(error, "this hptop was built without Zydis, which mica needs; install it and "
                       "build again");
#else
    return mica_measure(options, settings, error);
#endif
}

const struct command mica_command = {
    .name = "mica",
    .synopsis = "[-- COMMAND...]",
    .summary = "Characterise a workload by its instruction stream",
    .examples = "hptop mica -G web-1 -t 30\tsample a container for half a minute\n"
                "hptop mica --exact -- /bin/true\tevery instruction of a short command\n"
                "hptop mica --exact --enter db --name db -o runs.csv -- ls\tappend a row for a "
                "command run in a container",
    .shared = TARGET_OPTIONS OUTPUT_OPTIONS "time",
    .options = mica_options,
    .settings_size = sizeof(struct mica_settings),
    .runs_command = true,
    .run = run_mica,
};
