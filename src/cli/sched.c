/* hptop sched: where each thread's time went. */
#include "cli/sched.h"

#include <string.h>
#include <sys/stat.h>

#include "cli/output.h"
#include "collectors/ftrace/tracer.h"
#include "export/sheets.h"
#include "store/events.h"
#include "store/extra.h"
#include "store/recording.h"

enum { USUAL_TOP = 20 };

/* Sets a bit for each name in a list. */
static bool parse_set(const char *text, const char *const *names, const char *what, unsigned *set,
                      struct error *error)
{
    struct words words = { 0 };

    words_split(&words, text, ',');

    bool good = words.count || fail_usage(error, "the list is empty");
    for (size_t i = 0; good && i < words.count; i++) {
        int index;

        good = parse_choice(words.items[i], names, what, &index, error);
        *set |= good ? 1U << index : 0;
    }
    words_free(&words);
    return good;
}

static bool option_track(void *field, const char *text, struct error *error)
{
    static const char *const names[] = { "block", "mem", "futex", NULL };
    static const unsigned features[] = { FEATURE_BLOCK, FEATURES_MEMORY, FEATURE_FUTEX };
    unsigned chosen = 0;
    bool good = parse_set(text, names, "subject", &chosen, error);

    for (size_t i = 0; i < COUNT_OF(features); i++)
        *(unsigned *)field |= chosen >> i & 1 ? features[i] : 0;
    return good;
}

static bool option_tables(void *field, const char *text, struct error *error)
{
    return parse_set(text, sched_table_names, "table", field, error);
}

static bool option_buffer(void *field, const char *text, struct error *error)
{
    return parse_size_between(text, SMALLEST_BUFFER, LARGEST_BUFFER, field, error);
}

static bool check_usage(const struct options *options, const struct sched_settings *settings,
                        struct error *error)
{
    bool live = options->command || options->all || options->cgroup || options->time ||
                scope_names_tasks(&options->scope) || settings->tracked || settings->buffer ||
                settings->save;

    if (options->arguments.count && live)
        return fail_usage(error,
                          "'%.100s' is taken for a saved trace, whose target and events are fixed; "
                          "a command goes after '--'",
                          options->arguments.items[0]);
    if ((settings->tables & 1U << SCHED_TIMELINE) && !options->delay)
        return fail_usage(error, "the timeline needs an interval; give -d TIME");
    if (!settings->save)
        return true;

    struct stat status;
    if (strcmp(settings->save, "-") == 0 && !options->output)
        return fail_usage(error, "--save - takes standard output; give -o FILE for the tables");
    if (options->output && strcmp(settings->save, options->output) == 0)
        return fail_usage(error, "--save and -o name the same file");
    /* Rotation would drop the events that name the threads. */
    if (!*settings->save || settings->save[strlen(settings->save) - 1] == '/' ||
        (stat(settings->save, &status) == 0 && S_ISDIR(status.st_mode)))
        return fail_usage(error, "--save takes a file, not a folder");
    return true;
}

static bool read_saved(const struct options *options, struct sched *analysis, struct error *error)
{
    struct recording *recording = recording_open(options->arguments.items[0], 0, error);
    if (!recording)
        return false;

    struct extras extras = { .tape = recording_tape(recording), .type = RECORD_TRACE };
    const char *name = recording_name(recording);
    uint64_t malformed = 0;
    do {
        while (extras_next(&extras))
            malformed += !event_batch_read(bytes_of(extras.plain.data, extras.plain.length),
                                           (struct event_sink){ sched_feed, analysis });
    } while (recording_more(recording));

    struct sched_summary summary = sched_summarize(analysis);
    uint64_t damaged = extras.damaged_places + malformed;
    if (!summary.started && damaged)
        fail(error, "the start of the trace in %s is damaged, and the rest depends on it", name);
    else if (!summary.started)
        fail(error, "%s holds no scheduler trace; make one with 'hptop sched --save'", name);
    else if (!summary.ended)
        say_warning(options, "%s is cut short; the tables cover what it holds", name);
    else if (damaged)
        say_warning(options, "%s is damaged; the events of %llu places are missing", name,
                    (unsigned long long)damaged);
    extras_free(&extras);
    recording_close(recording);
    return summary.started;
}

static void warn_of_gaps(const struct options *options, struct sched_summary summary)
{
    static const struct {
        unsigned feature;
        const char *what;
    } subjects[] = {
        { FEATURE_WAKES, "wake-ups" },
        { FEATURE_MIGRATIONS, "migrations" },
        { FEATURE_FORKS, "forks" },
        { FEATURE_EXITS, "execs and exits" },
        { FEATURE_IRQS, "interrupts" },
        { FEATURE_DISKS, "disk requests" },
        { FEATURE_BLOCK, "queued block I/O" },
        { FEATURE_PAGES, "page allocations" },
        { FEATURE_KMALLOC, "kmalloc" },
        { FEATURE_RECLAIM, "direct reclaim" },
        { FEATURE_FUTEX, "futex calls" },
    };

    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        if (summary.wanted & ~summary.features & subjects[i].feature)
            say_warning(options, "the kernel has no tracepoints for %s, so those are unknown",
                        subjects[i].what);
    if (summary.lost)
        say_warning(options, "%llu events were lost, so counts are too low; give a larger --buffer",
                    (unsigned long long)summary.lost);
    if (summary.unlisted)
        say_warning(options, "a table in time order ends after %d rows; trace for a shorter time",
                    MOST_LISTED);
}

static void print_tables(const struct options *options, const struct sched_settings *settings,
                         struct sched *analysis, FILE *stream)
{
    enum format format = output_format(options);
    struct sched_layout layout = {
        .tables = settings->tables ? settings->tables : ~0U,
        .for_people = format == FORMAT_TEXT,
        .top = settings->top           ? (size_t)settings->top
               : format == FORMAT_TEXT ? USUAL_TOP
                                       : 0,
    };
    sheet_list sheets = { 0 };

    /* A build's forks and execs would push all else off the terminal. */
    if (layout.for_people && !settings->tables)
        layout.first_events = layout.top;
    sched_report(analysis, &layout, &sheets);
    sheets_print(stream, format, &sheets, true);
    sheets_free(&sheets);
    warn_of_gaps(options, sched_summarize(analysis));
}

static bool run_sched(struct options *options, void *context, struct error *error)
{
    struct sched_settings *settings = context;

    if (!check_usage(options, settings, error))
        return false;

    struct sched *analysis = sched_create(&(struct sched_setup){
        .per_process = settings->per_process,
        .list_wakeups = settings->tables & 1U << SCHED_WAKEUP_LIST,
        .interval = options->delay,
    });
    FILE *stream = NULL;
    bool good;

    if (options->delay)
        settings->tracked |= FEATURE_BLOCK | FEATURES_MEMORY;
    if (options->arguments.count)
        good = read_saved(options, analysis, error) && (stream = output_open(options, error));
    else
        good = sched_trace(options, settings, analysis, &stream, error);
    /* A full disk under --save is no reason to hold back the tables. */
    if (stream && (good || sched_summarize(analysis).ended))
        print_tables(options, settings, analysis, stream);
    sched_free(analysis);
    return output_close(options, stream, good, error);
}

#define FIELD(name) offsetof(struct sched_settings, name)

static const struct option_spec sched_options[] = {
    { 0, "track", "LIST", "also trace each thread's block, mem or futex", option_track,
      FIELD(tracked) },
    { 0, "tables", "LIST", "only these tables, such as threads,preemptors or wakeup_list",
      option_tables, FIELD(tables) },
    { 0, "top", "N", "the most rows in a ranked table (default 20 in text, else all)", option_count,
      FIELD(top) },
    { 0, "per-process", NULL, "sum the threads of each process", option_flag, FIELD(per_process) },
    { 0, "buffer", "SIZE", "the kernel's buffer for each CPU; the remedy for lost events",
      option_buffer, FIELD(buffer) },
    { 0, "save", "PATH", "also keep the events in a new recording", option_text, FIELD(save) },
    { 0 },
};

const struct command sched_command = {
    .name = "sched",
    .synopsis = "[PATH | -- COMMAND...]",
    .summary = "Say where each thread's time went, and who made it wait",
    .examples = "hptop sched -- make -j8\ta command and its children\n"
                "hptop sched -G web-1 -t 10 --track block,futex\twhy a container is slow\n"
                "hptop sched -a -t 5 --save trace.hptop\tthe whole machine, kept for later\n"
                "hptop sched trace.hptop -d 100ms --tables timeline\ta saved trace, step by step",
    .shared = TARGET_OPTIONS OUTPUT_OPTIONS "all,time,delay",
    .options = sched_options,
    .settings_size = sizeof(struct sched_settings),
    .most_arguments = 1,
    .runs_command = true,
    .run = run_sched,
};
