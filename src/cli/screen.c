/* hptop without a command: the live screen. */
#include <unistd.h>

#include "base/thread.h"
#include "cli/inspect.h"
#include "cli/naming.h"
#include "cli/preferences.h"
#include "cli/recorder.h"
#include "cli/run.h"
#include "cli/task_control.h"
#include "collectors/perf/tally.h"
#include "ui/ui.h"

extern const struct command dump_command;

struct screen_settings {
    bool read_only;
};

struct live {
    struct run run;
    struct sampler *sampler;
    struct recorder *recorder; /* NULL without --record */
    struct inspections inspections;
};

static bool wait_for(void *context, struct pollfd *descriptors, size_t count, int64_t until)
{
    struct live *live = context;
    struct pollfd *all = allocate(count + 1, sizeof *all);

    for (size_t i = 0; i < count; i++)
        all[i] = descriptors[i];
    all[count] = (struct pollfd){ live->inspections.bell, POLLIN, 0 };

    bool go_on = run_wait(&live->run, all, count + 1, until);
    for (size_t i = 0; i < count; i++)
        descriptors[i] = all[i];
    if (all[count].revents)
        bell_silence(live->inspections.bell);
    free(all);
    return go_on;
}

static void set_focus(void *context, struct focus *focus)
{
    sampler_focus(((struct live *)context)->sampler, focus);
}

static void set_mark(void *context, int64_t wall, const char *text)
{
    sampler_note(((struct live *)context)->sampler, &(struct note){ NOTE_MARK, wall, text });
}

static bool check_recording(void *context, struct error *error)
{
    return recorder_check(((struct live *)context)->recorder, error);
}

static struct inspection *inspect(void *context, enum inspection_kind kind, const struct pick *pick,
                                  struct error *error)
{
    return inspections_start(&((struct live *)context)->inspections, kind, pick, error);
}

static bool show(struct live *live, const struct options *options, const struct settings *settings,
                 bool read_only, struct error *error)
{
    bool real = !options->snapshots, in_charge = real && !read_only;
    const struct services services = {
        .context = live,
        .wait = wait_for,
        .save_settings = preferences_save,
        .focus = set_focus,
        .mark = set_mark,
        .check_recording = live->recorder ? check_recording : NULL,
        .check_events = real && words_find(&options->without, "perf") < 0 ? tally_check : NULL,
        .signal = in_charge ? task_signal : NULL,
        .renice = in_charge ? task_renice : NULL,
        .inspect = real ? inspect : NULL,
        .take_insight = inspection_take,
        .end_inspection = inspection_end,
    };
    const struct ui_start start = {
        .tape = sampler_tape(live->sampler),
        .exit_at_end = options->count,
        .settings = settings,
        .scope = &options->scope,
        .cgroup = options->cgroup,
        .services = &services,
    };

    return ui_run(&start, error);
}

static bool print_instead(struct options *options, struct error *error)
{
    void *settings = allocate(1, MAX(dump_command.settings_size, 1));

    options->count = options->count || options->time ? options->count : 1;

    bool good = dump_command.run(options, settings, error);
    free(settings);
    return good;
}

static bool run_screen(struct options *options, void *own, struct error *error)
{
    if (!isatty(STDOUT_FILENO) || options->format_given || options->output)
        return print_instead(options, error);

    struct live live = { .inspections.bell = bell_create(error) };
    struct settings settings = { 0 };
    bool good = run_prepare(&live.run, options, error) && live.inspections.bell >= 0 &&
                preferences_load(options, &settings, error) && name_check_tasks(options, error) &&
                (live.sampler = sampler_create(options, error)) &&
                sampler_judge(live.sampler, options, error) &&
                recorder_accompany(live.sampler, options->record, &live.recorder, error) &&
                sampler_start(live.sampler, PACE_EAGER, error) && run_start(&live.run, error) &&
                show(&live, options, &settings, ((struct screen_settings *)own)->read_only, error);

    inspections_finish(&live.inspections);
    good = recorder_close(live.recorder, good, error);
    sampler_free(live.sampler);
    settings_free(&settings);
    run_finish(&live.run);
    return good;
}

static const struct option_spec own_options[] = {
    { 0, "read-only", NULL, "no signals and no renicing from the screen", option_flag,
      offsetof(struct screen_settings, read_only) },
    { 0 },
};

const struct command screen_command = {
    .name = "",
    .synopsis = "",
    .summary = "Show which cgroup, thread or disk is at fault, now or a while ago",
    .examples = "hptop\twatch the machine; press ? for the keys\n"
                "hptop -v threads -s block\tthreads, by their disk traffic\n"
                "hptop -G web-1\tone container, against its own limits\n"
                "hptop -f 'mem_rss > 1G'\tonly the large processes",
    .shared = TARGET_OPTIONS VIEW_OPTIONS SAMPLING_OPTIONS OUTPUT_OPTIONS
    "all,count,time,history,record,rules",
    .options = own_options,
    .settings_size = sizeof(struct screen_settings),
    .run = run_screen,
};
